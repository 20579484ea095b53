// Whether a commit or a push would run something that an agent wrote.

import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, join, relative, resolve } from 'node:path'
import type { HookQuestion } from '../../protocol/branches'
import { listPaths } from '../../protocol/text'
import { isWithin } from '../../system/paths'
import { isSecretFile } from '../../system/sensitive-paths'
import { runnerIn } from '../../system/tools'
import { entryAt, hashOf } from '../snapshots/files'
import { changesBetween } from '../snapshots/git'
import { withStaged } from '../snapshots/snapshots'
import type { Guard, Site } from './methods'
import { Person } from './person'

const HOOKS = {
  commit: [
    'pre-commit',
    'prepare-commit-msg',
    'commit-msg',
    'post-commit',
    'post-index-change',
    'reference-transaction',
    'pre-auto-gc',
  ],
  push: ['pre-push', 'reference-transaction'],
}
/** Settings whose values are programs, which may be the project's own scripts. */
const PROGRAMS =
  '^(filter\\..*\\.(clean|process)|gpg\\.(.*\\.)?program|credential\\.(.*\\.)?helper|core\\.(sshcommand|askpass))$'
/** The times of files lag behind the clock by up to this. */
const CLOCK_TICK_MS = 10
const MAX_READ_BYTES = 1_000_000
const SHOWN_CHARACTERS = 4000

function textOf(path: string): string | undefined {
  const stats = entryAt(path) && existsSync(path) ? statSync(path) : undefined
  if (!stats?.isFile()) return undefined
  return stats.size > MAX_READ_BYTES ? `(${stats.size} bytes, changed ${stats.ctimeMs})` : readFileSync(path, 'utf8')
}

/** The scripts that would run, by path, with all the files of the checkout that they name. */
function scriptsOf(top: string, hooks: string[], commands: string): Map<string, string> {
  const scripts = new Map<string, string>()
  const named = (text: string, folders: string[]) =>
    [...new Set(text.match(/[\p{L}\p{N}_.@/-]+/gu))]
      .flatMap((word) => folders.map((folder) => join(folder, word)))
      .filter((path) => isWithin(top, path) && !isWithin(join(top, '.git'), path))
  const queue = [...hooks, ...named(commands, [top])]
  for (const path of queue) {
    const text = scripts.has(path) ? undefined : textOf(path)
    if (text === undefined) continue
    scripts.set(path, text)
    queue.push(realpathSync(path))
    if (hooks.includes(path) || text.startsWith('#!') || path.endsWith('sh'))
      queue.push(...named(text, [top, dirname(path), join(top, 'node_modules/.bin')]))
  }
  return scripts
}

/** Undefined if there is nothing to ask, or the person has agreed to just this. */
export async function hookQuestion(
  site: Site,
  guard: Guard,
  action: keyof typeof HOOKS,
): Promise<HookQuestion | undefined> {
  const { location, own } = site
  const [top, person] = [location.path, Person.at(site)]
  const folder = resolve(top, await person.git(['rev-parse', '--git-path', 'hooks'], 'The hooks could not be found.'))
  // Husky's hooks in `_` hand over to those of the same name above it.
  const folders = basename(folder) === '_' ? [folder, dirname(folder)] : [folder]
  const parts = (path: string) =>
    entryAt(path)?.isDirectory() ? readdirSync(path).map((name) => join(path, name)) : []
  const hooks = folders.flatMap((one) =>
    HOOKS[action].flatMap((name) => [join(one, name), ...parts(join(one, `${name}.d`))]),
  )
  const scripts = scriptsOf(top, hooks, await person.ask('config', '--get-regexp', PROGRAMS))
  const isWritable = (path: string) => isWithin(top, path) && !isWithin(location.gitDir, path)
  const isExposed = guard.hasJobs && [folder, ...scripts.keys()].some(isWritable)
  if (!scripts.size && !isExposed) return undefined

  const changes = await withStaged(site, location, async ({ git, tree }) => {
    const base = own?.baseCommit ?? (await git.text(['rev-parse', '--quiet', '--verify', 'HEAD'], { accept: [0, 1] }))
    return base ? changesBetween(git, base, tree) : []
  })
  const changed = new Set([...changes.map(({ path }) => join(top, path)), ...guard.written])
  // Git does not see ignored files or its own folder, but no program can set the time at which a file last changed.
  const isTouched = (path: string) => {
    const at = entryAt(path)?.ctimeMs ?? 0
    if (own && isWithin(top, path)) return at > (own.readyAt ?? 0)
    return guard.busy.some(([from, to]) => at >= from && at < to - CLOCK_TICK_MS)
  }
  const shown = (path: string) => (isWithin(top, path) ? relative(top, path) : path)
  const files = [...scripts].flatMap(([path, text]) => {
    const file = { path: shown(path), text: isSecretFile(path) ? '' : text.slice(0, SHOWN_CHARACTERS) }
    if (changed.has(path) || isTouched(path)) return { ...file, why: 'was changed in this conversation' }
    const runner = changed.size > 0 && (hooks.includes(path) || path.endsWith('sh')) && runnerIn(text)
    return runner ? { ...file, why: `runs ${runner} on changed files: ${listPaths([...changed].map(shown))}` } : []
  })
  if (isExposed) files.push({ path: shown(folder), text: '', why: 'can be changed by a job that is still running' })
  const digest = hashOf(JSON.stringify([files, [...scripts], changes]))
  return files.length && digest !== guard.approved ? { digest, files } : undefined
}
