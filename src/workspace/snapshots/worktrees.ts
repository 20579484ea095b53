// Finding a checkout, and telling a run's work from all else in its worktree.

import { existsSync, readdirSync, realpathSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { basename, join, relative } from 'node:path'
import { Refusal } from '../../protocol/errors'
import type { Checkout } from '../../protocol/worktrees'
import { oldGitProblem } from '../../protocol/worktrees'
import { entryAt, hashOf, INSTALLED, inSlices } from './files'
import { commit, Git, gitIn, merge, SUBMODULE } from './git'
import type { Params } from './methods'
import { withStaged } from './snapshots'
import { retain, retainPast } from './store'

/** Running Python's tools leaves these all over. */
export const CACHE = /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache)\/$/

export async function existingPaths({ paths }: Params<'existingPaths'>) {
  return paths.filter((path) => existsSync(path))
}

export async function locateCheckout({ folder, ...scope }: Params<'locateCheckout'>) {
  const git = Git.at(scope, folder)
  const problem = oldGitProblem(await git.text(['version']))
  if (problem) throw new Refusal(problem)
  const find = async (option: string) =>
    realpathSync.native(await git.text(['rev-parse', '--path-format=absolute', option]))
  const [path, gitDir, repository] = await Promise.all([
    find('--show-toplevel'),
    find('--git-dir'),
    find('--git-common-dir'),
  ])
  return { path, gitDir, repository, prefix: relative(path, folder) }
}

export async function isIgnored({ location, path, ...scope }: Params<'isIgnored'>) {
  return Boolean(await Git.at(scope, location.path).text(['check-ignore', `./${path}`], { accept: [0, 1] }))
}

export async function baselineWorktree({
  location,
  start,
  root,
  cwd,
  isIndexed,
  ...scope
}: Params<'baselineWorktree'>) {
  await mkdir(cwd, { recursive: true })
  const hasSubmodules = existsSync(join(root, '.gitmodules'))
  if (isIndexed)
    return { readyAt: Date.now(), ignored: await leftOutDigest(await gitIn(scope, location)), hasSubmodules }
  return withStaged(scope, location, async ({ git, tree }) => {
    const unchanged = tree === (await git.text(['rev-parse', `${start}^{tree}`]))
    const prepared = unchanged ? undefined : await commit(git, tree, [start])
    if (prepared) await retain(scope, git, prepared)
    return { readyAt: Date.now(), ignored: await leftOutDigest(git), prepared, hasSubmodules }
  })
}

export function inspectWorktree({ checkout, start, message, ...scope }: Params<'inspectWorktree'>) {
  return withStaged(scope, checkout, async ({ git, tree }) => {
    const own = async () => {
      if (!checkout.prepared) return tree
      const [reverted, present] = await Promise.all([
        commit(git, `${start}^{tree}`, [checkout.prepared]),
        commit(git, tree, [checkout.prepared]),
      ])
      const withoutSetup = await merge(git, reverted, present)
      return withoutSetup.conflicts.length ? tree : withoutSetup.tree
    }
    const [result, ignored, head, packages] = await Promise.all([
      own().then((files) => commit(git, files, [start], message)),
      leftOutDigest(git),
      git.text(['rev-parse', 'HEAD']),
      changedPackages(git, checkout),
    ])
    if (!checkout.readyAt) await retainPast(scope, git, result)
    return {
      result: await retain(scope, git, result),
      tree,
      head,
      hasIgnored: ignored !== checkout.ignored || packages.length > 0,
      changedPackage: packages[0],
    }
  })
}

/** The paths of the submodules in the index. */
export async function submodulesOf(git: Git): Promise<string[]> {
  const entries = await git.list(['ls-files', '-z', '--stage'])
  return entries.flatMap((entry) => (entry.startsWith(SUBMODULE) ? entry.slice(entry.indexOf('\t') + 1) : []))
}

/** Whether this is git's own data or installed packages, neither of which is anyone's work. */
export function isMachinery(path: string): boolean {
  return ['.git', ...INSTALLED].includes(basename(path))
}

/** The files that staging left out and that were written after `time`, but for installed packages. */
export async function leftOutSince(git: Git, time: number): Promise<string[]> {
  const names = await git.list(['ls-files', '-z', '--others', '--directory', '--no-empty-directory'])
  const paths = names.map((name) => join(git.cwd, name))
  const made: string[] = []
  await inSlices(paths, (path) => {
    const entry = isMachinery(path) && basename(path) !== '.git' ? undefined : entryAt(path)
    if (entry?.isDirectory()) for (const name of readdirSync(path)) paths.push(join(path, name))
    else if (entry && entry.ctimeMs > time) made.push(relative(git.cwd, path))
  })
  return made.sort()
}

/** The files of installed packages that were written since the worktree was ready. Tools' caches among them do not count. */
export async function changedPackages(git: Git, { readyAt }: Checkout): Promise<string[]> {
  if (!readyAt) return []
  const leftOut = await git.list(['ls-files', '-z', '--others', '--directory', '--no-empty-directory'])
  const isCache = (name: string) => name === '__pycache__' || (name.startsWith('.') && name !== '.pnpm')
  const paths = leftOut
    .map((name) => join(git.cwd, name))
    .filter((path) => isMachinery(path) && basename(path) !== '__pycache__')
  const changed: string[] = []
  await inSlices(paths, (path) => {
    const entry = entryAt(path)
    if (entry?.isFile() && entry.mtimeMs > readyAt) changed.push(path)
    if (entry?.isDirectory()) for (const name of readdirSync(path)) if (!isCache(name)) paths.push(join(path, name))
  })
  return changed
}

/** A digest of all that staging left out: ignored files, secrets, and what is in submodules and nested repositories. */
async function leftOutDigest(git: Git): Promise<string> {
  const [others, submodules] = await Promise.all([
    git
      .list(['ls-files', '-z', '--others', '--directory', '--no-empty-directory'])
      .then((names) => names.filter((name) => !CACHE.test(name))),
    submodulesOf(git),
  ])
  const paths = [...others, ...submodules].map((name) => join(git.cwd, name))
  const found = [...others]
  await inSlices(paths, (path) => {
    if (isMachinery(path)) return
    const entry = entryAt(path)
    if (entry?.isDirectory()) for (const name of readdirSync(path)) paths.push(join(path, name))
    else found.push(`${path} ${entry?.size} ${entry?.mtimeMs}`)
  })
  return hashOf(found.sort().join('\0'))
}
