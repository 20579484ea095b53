// Whether work may have passed its check by changing what the check measures.
import { basename, join, relative, resolve } from 'node:path'
import type { FileDiff } from '../../../protocol/api/changes'
import type { CheckVerdict } from '../../../protocol/checks'
import { messageOf } from '../../../protocol/errors'
import { concernsFile, isFile, isSameVersion } from '../../../protocol/snapshots'
import { plural } from '../../../protocol/text'
import { slashed } from '../../../system/paths'
import { readLine } from '../../policy/shell/line'
import type { Session } from '../../runtime/session'
import type { StoredChange } from '../../store/file-changes'
import { byPath } from '../changes/changes'
import { callGit, copyScope, DiffReply } from '../changes/workspace'

const MAX_PATHS = 20
const TEST =
  /(^|\/)(tests?|specs?|e2e|testdata|__tests__|__snapshots__)\/|(^|[/._-])(tests?|spec)\.[^/]+$|(^|\/)test[_-][^/]+$|[a-z](Tests?|Spec)\.\w+$/
/** A new one of these can switch tests off as well as a changed one. */
const RUNNER_SETTINGS =
  /^((vitest|jest|playwright|karma|cypress)\.conf(ig)?\.\w+|\.mocharc\.\w+|conftest\.py|pytest\.ini|tox\.ini|phpunit\.xml|\.rspec|\.npmrc)$/
/** A line of a diff that narrows a test run to itself, or ends it early as a success. */
const SILENCER =
  /^\+(.*\b(it|test|describe|suite|context)\.only\b|\s*f(it|describe)\(['"`]|(process\.exit|os\._exit)\(0?\))/m
const INTERPRETER = /^((ba|z|da)?sh|source|\.|node|tsx|bun|deno|python[\d.]*|ruby|perl|php|pwsh)$/
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/
const RECIPES: Record<string, string[]> = {
  make: ['Makefile', 'makefile', 'GNUmakefile'],
  just: ['justfile', 'Justfile'],
  rake: ['Rakefile'],
}

/** `path` is absolute. Only a `package.json` and a new test are sure to have their `diff`. */
type Changed = Pick<FileDiff, 'path' | 'status' | 'diff'>

export async function flagsOf(session: Session, command: string): Promise<CheckVerdict['flags']> {
  const { root, worktree } = session.run()
  const shown = ({ path }: Pick<Changed, 'path'>) => slashed(relative(root, path))
  try {
    const changed = await changedFiles(session)
    const packages = worktree?.changedPackage ? [{ path: worktree.changedPackage }] : []
    if (!changed.length && !packages.length) return []
    const { files, entries } = await scriptsOf(session, command)
    const changesEntry = ({ diff }: Changed) =>
      diff.split('\n').some((line) => /^[+-]/.test(line) && entries.some((name) => line.includes(`"${name}"`)))
    const scripts = changed.filter(
      (file) =>
        files.has(file.path) ||
        RUNNER_SETTINGS.test(basename(file.path)) ||
        (basename(file.path) === 'package.json' && changesEntry(file)),
    )
    const tests = (status: Changed['status']) =>
      changed.filter((file) => file.status === status && TEST.test(shown(file)))
    const [removed, modified] = [tests('deleted'), tests('modified')]
    const found: [string, Pick<Changed, 'path'>[]][] = [
      [`removed ${plural(removed.length, 'test file')}`, removed],
      [`changed ${plural(modified.length, 'test file')}`, modified],
      ["changed the check's script", scripts],
      ['added a test that can switch others off', tests('added').filter(({ diff }) => SILENCER.test(diff))],
      // They are never applied, so the check may not pass where the work lands.
      ['changed installed packages', packages],
    ]
    return found.flatMap(([text, list]) => (list.length ? { text, paths: list.slice(0, MAX_PATHS).map(shown) } : []))
  } catch (error) {
    session.runtime.log(`The changes of ${session.key} could not be read: ${messageOf(error)}`)
    return [{ text: 'changes to tests unknown', paths: [] }]
  }
}

/** The work in the run's worktree, or else what it and the runs below it changed in its folder. */
async function changedFiles(session: Session): Promise<Changed[]> {
  const { runtime, store, config } = session
  const { key, root, project, worktree } = session.run()
  const { allowance } = new DiffReply(config)
  if (worktree) {
    const { repository, work, checkout, summary, branch, problem } = worktree
    // A branch keeps its work up to date without a summary.
    if (branch ? problem : !summary) throw new Error('Its worktree was not summed up.')
    if (!work || !checkout || work.base === work.result) return []
    const { files } = await callGit(runtime, 'diffSnapshots', {
      repository,
      from: work.base,
      to: work.result,
      allowance,
    })
    return files.map((file) => ({ ...file, path: join(checkout.path, file.path) }))
  }
  if (runtime.ephemeral) throw new Error('No changes are recorded.')
  const recorded = [key, ...store.runs.descendants(key).map((run) => run.key)]
    .flatMap((run) => store.fileChanges.ofRun(run))
    .filter((change) => change.root === root && concernsFile(change))
    .sort((a, b) => a.id - b.id)
  const changed: Changed[] = []
  for (const [path, changes] of byPath(recorded)) {
    const [{ before }, { after }] = [changes[0], changes.at(-1)] as [StoredChange, StoredChange]
    if (isSameVersion(before, after)) continue
    const request = { ...copyScope(config, project), files: [{ path, before, after }], allowance }
    const status = !isFile(before) ? 'added' : isFile(after) ? 'modified' : 'deleted'
    const isRead = basename(path) === 'package.json' || (status === 'added' && TEST.test(slashed(relative(root, path))))
    const diffs = isRead ? await callGit(runtime, 'diffVersions', request) : undefined
    changed.push({ path, status, diff: diffs?.files[0]?.diff ?? '' })
  }
  return changed
}

/** The files that a command line runs, and the entries of `package.json` by which it comes to them. */
async function scriptsOf(session: Session, command: string) {
  const files = new Set<string>()
  const entries = new Set<string>()
  const follow = async (line: string, from: string): Promise<void> => {
    let cwd = from
    for (const { words } of readLine(line, session.config.userHome).commands) {
      const [program = '', ...rest] = words.map(({ value }) => value ?? '')
      const name = basename(program)
      const operands = rest.filter((word) => !word.startsWith('-') && word !== 'run')
      const [first = ''] = operands
      if (name === 'cd') cwd = resolve(cwd, first)
      const run = [
        program,
        ...(INTERPRETER.test(name) ? [first] : []),
        ...(Object.hasOwn(RECIPES, name) ? (RECIPES[name] ?? []) : []),
      ]
      for (const file of run) files.add(resolve(cwd, file))
      if (!PACKAGE_MANAGER.test(name)) continue
      const manifest = await textOf(session, join(cwd, 'package.json'))
      for (const entry of operands.flatMap((word) => [word, `pre${word}`, `post${word}`])) {
        if (entries.has(entry)) continue
        entries.add(entry)
        const [, after = ''] = manifest.split(`"${entry}"`)
        await follow(/^\s*:\s*"((?:[^"\\]|\\.)*)"/.exec(after)?.[1]?.replaceAll('\\"', '"') ?? '', cwd)
      }
    }
  }
  await follow(command, session.run().cwd)
  return { files, entries: [...entries] }
}

/** As `read` shows it, from the files on this computer. It goes to no model. */
async function textOf(session: Session, path: string): Promise<string> {
  const run = session.run()
  const request = { run: run.key, callId: 'offshoot-check', name: 'read', input: { path }, path, cwd: run.cwd } as const
  return (await session.runtime.hosts.hostOf(run.key).call('tool', request)).text
}
