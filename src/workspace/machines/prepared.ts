// Dependencies on another machine. The set-up command runs once for each set of lock files, in a checkout of its own, and
// what it made there is copied to each run.
import { existsSync } from 'node:fs'
import { mkdir, readFile, utimes } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import type { RunKey } from '../../protocol/ids'
import type { CallContext } from '../../protocol/peer'
import { writeAtomic } from '../../system/atomic-write'
import { statOf } from '../../system/files'
import { hashOf, removeAll } from '../snapshots/files'
import type { Git } from '../snapshots/git'
import { survey } from '../worktrees/copy-tree'
import { carry } from '../worktrees/dependencies'
import type { Setup } from './methods'

const MANIFEST =
  /[\t/](package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|[^/]*\.lockb?|requirements[^/]*\.txt|pyproject\.toml|setup\.(py|cfg)|environment\.ya?ml|go\.(mod|sum)|Cargo\.toml|Gemfile|composer\.json|pom\.xml|[^/]*\.gradle(\.kts)?)$/
const POLL_MS = 250
/** A claim that has not been renewed for this long is that of a server which died. */
const STALE_MS = 30_000

/** Rejects with the command's output if it fails. */
export type RunSetup = (setup: Setup, where: { run: RunKey; cwd: string }, signal: AbortSignal) => Promise<void>

interface Source {
  base: string
  project: string
  git: Git
  tree: string
  prefix: string
  run: RunKey
  runSetup: RunSetup
}

export function touch(path: string): Promise<void> {
  return utimes(path, new Date(), new Date()).catch(() => {})
}

/** Resolves with the paths that it put into `copy`. */
export async function bringPrepared(source: Source, setup: Setup, copy: string, context: CallContext<string>) {
  const { base, project, git, tree, prefix } = source
  // A script that the command names decides what it makes, just as a lock file does.
  const words = new Set(setup.command.split(/[\s;&|'"]+/).map((word) => join(prefix, word)))
  const inputs = (await git.list(['ls-tree', '-r', '-z', tree])).filter(
    (entry) => MANIFEST.test(entry) || words.has(entry.slice(entry.indexOf('\t') + 1)),
  )
  const folder = join(base, 'prepared', hashOf(JSON.stringify([project, prefix, setup.command, inputs])).slice(0, 16))
  const [files, list] = [join(folder, 'files'), join(folder, 'made.json')]
  await mkdir(folder, { recursive: true })
  await touch(folder)
  if (!existsSync(list)) context.progress('Running the set-up command')
  while (!existsSync(list)) {
    if (await claim(folder)) await prepare(source, setup, folder, context.signal)
    else await delay(POLL_MS, undefined, { signal: context.signal })
  }
  const made: string[] = JSON.parse(await readFile(list, 'utf8'))
  const wanted = made.filter((name) => !existsSync(join(copy, name)))
  for (const name of wanted) {
    context.progress(`Copying ${name}`)
    await mkdir(dirname(join(copy, name)), { recursive: true })
    await carry(await survey(join(files, name)), join(copy, name), { from: files, to: copy }, undefined, context.signal)
  }
  return wanted
}

async function claim(folder: string): Promise<boolean> {
  const path = join(folder, 'claim')
  const held = statOf(path)
  if (held && Date.now() - Number(held.mtimeMs) > STALE_MS) await removeAll(path)
  return mkdir(path).then(
    () => true,
    (error) => (error.code === 'EEXIST' ? false : Promise.reject(error)),
  )
}

async function prepare(source: Source, setup: Setup, folder: string, signal: AbortSignal): Promise<void> {
  const { tree, prefix, run } = source
  const [files, index, list] = [join(folder, 'files'), join(folder, 'index'), join(folder, 'made.json')]
  const renewal = setInterval(() => touch(join(folder, 'claim')), STALE_MS / 6)
  try {
    if (existsSync(list)) return
    await Promise.all([files, index, `${index}.lock`].map((path) => removeAll(path)))
    await mkdir(join(files, prefix), { recursive: true })
    const git = source.git.with({ GIT_WORK_TREE: files, GIT_INDEX_FILE: index })
    await git.run(['-C', files, 'read-tree', '--reset', '-u', tree])
    await source.runSetup(setup, { run, cwd: join(files, prefix) }, signal)
    const made = await git.list(['-C', files, 'ls-files', '-z', '--others', '--directory'])
    writeAtomic(list, JSON.stringify(made.map((name) => name.replace(/\/$/, ''))))
  } finally {
    clearInterval(renewal)
    await removeAll(join(folder, 'claim'))
  }
}
