// Snapshots: commits of our own that hold a checkout's files, uncommitted ones included. Taking and merging them.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { copyFile, stat, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { isWithin } from '../../system/paths'
import { isSecretFile } from '../../system/sensitive-paths'
import { withheldPaths } from './copies'
import { entryAt, MAX_SAVED_BYTES } from './files'
import {
  asInput,
  changesBetween,
  commit,
  fieldsOf,
  filteredEntries,
  type Git,
  gitOn,
  knownObjects,
  merge,
  putEntries,
  withScratch,
} from './git'
import type { Ancestry, Location, Params, Staging } from './methods'
import { retain, type StoreScope, storeGit, storeGitIn, storeOf } from './store'

const SIDES = { '<': 'your work', '>': 'changes outside your worktree' }
const MARKER = new RegExp(`^(<{7}|>{7}) ([0-9a-f]{40}|${Object.values(SIDES).join('|')})`, 'm')

/** A checkout's files as they are now, in an index of their own. */
interface Staged {
  /** Works on that index. */
  git: Git
  tree: string
}

/** Stages every unignored file in a copy of the checkout's index, which lasts as long as `use`. */
export function withStaged<T>(
  scope: StoreScope & Staging,
  location: Location,
  use: (staged: Staged) => Promise<T>,
): Promise<T> {
  return withScratch(async (scratch) => {
    const index = join(scratch, 'index')
    await copyIndex(join(location.gitDir, 'index'), index)
    const git = (await storeGitIn(scope, location)).with({ GIT_INDEX_FILE: index })
    if (scope.asOnDisk && git.skipsFilter()) await rereadFiltered(git, scope)
    await stageAll(git, scope)
    return use({ git, tree: await git.text(['write-tree']) })
  })
}

/**
 * The index holds what the repository's filters made of a file, such as its ciphertext, and we may not run them to get the
 * file back. A secret or large file is not worth a copy, unless the version in the index is one that a run made.
 */
async function rereadFiltered(git: Git, scope: StoreScope): Promise<void> {
  const entries = (await filteredEntries(git)).filter(({ path }) => entryAt(join(git.cwd, path))?.isFile())
  const fields = await git.list(['check-attr', '-z', '--stdin', 'filter'], asInput(entries.map(({ path }) => path)))
  const skipped = entries.filter((_, index) => git.skipsFilter(fields[index * 3 + 2] ?? ''))
  const isSpared = (path: string) => isSecretFile(path) || (entryAt(path)?.size ?? 0) > MAX_SAVED_BYTES
  const spared = skipped.flatMap(({ id, path }) => (isSpared(join(git.cwd, path)) ? id : []))
  const known = await knownObjects(gitOn(scope, scope.repository), spared)
  await putEntries(
    git,
    skipped.filter(({ id }) => !known.has(id)),
  )
}

export async function copyIndex(original: string, copy: string): Promise<void> {
  if (!existsSync(original)) return
  // Git goes by the index's own age to tell which entries it can trust.
  const { atime, mtimeMs } = await stat(original)
  await copyFile(original, copy)
  await utimes(copy, atime, Math.floor(mtimeMs / 1000))
}

/** Not `git add`, which runs git inside nested repositories, under their configs. */
export async function stageAll(git: Git, { home, repository }: StoreScope): Promise<void> {
  const names = async (...args: string[]) => fieldsOf((await git.run([...args, '-z'])).output, 'latin1')
  const pathOf = (name: string) => join(git.cwd, Buffer.from(name, 'latin1').toString())
  const update = (paths: string[], ...options: string[]) =>
    git.run(['update-index', ...options, '-z', '--stdin'], { input: Buffer.from(`${paths.join('\0')}\0`, 'latin1') })

  // Git does not look at files that are marked as unchanged or skipped. Those that a sparse checkout lacks stay so.
  const marked = (await names('ls-files', '-v')).flatMap((entry) => (/^[hsS]/.test(entry) ? entry.slice(2) : []))
  const overlooked = marked.filter((name) => entryAt(pathOf(name)))
  if (overlooked.length)
    for (const mark of ['assume-unchanged', 'skip-worktree']) await update(overlooked, `--no-${mark}`)

  const tracked = (filter: string) =>
    names('diff-files', '--name-only', '--ignore-submodules=dirty', `--diff-filter=${filter}`)
  const [deleted, changed, untracked] = await Promise.all([
    tracked('D'),
    tracked('d'),
    names('ls-files', '--others', '--exclude-standard'),
  ])
  const withheld = withheldPaths(storeOf(home, repository))
  const isPrivate = (name: string) =>
    isSecretFile(pathOf(name)) || withheld.has(pathOf(name)) || isWithin(home, pathOf(name))
  // A nested repository is listed as a folder.
  const added = untracked.filter((name) => !name.endsWith('/') && !isPrivate(name))
  if (deleted.length) await update(deleted, '--force-remove')
  if (changed.length + added.length) await update([...changed, ...added], '--add', '--remove', '--replace')
}

export async function snapshotOf({ git, tree }: Staged, { parents, ifKept }: Ancestry): Promise<string> {
  const kept = ifKept.length ? await git.text(['rev-list', '--no-walk', '--ignore-missing', ...ifKept]) : ''
  return commit(git, tree, [...parents, ...kept.split('\n').filter(Boolean)])
}

export function takeSnapshot({ location, ancestry, ...scope }: Params<'takeSnapshot'>) {
  return withStaged(scope, location, async (staged) => {
    const [head, snapshot] = await Promise.all([currentCommit(scope, staged.git), snapshotOf(staged, ancestry)])
    return { head, snapshot: await retain(scope, staged.git, snapshot) }
  })
}

/** What HEAD is, or an empty commit where there is none yet. */
async function currentCommit(scope: StoreScope, git: Git): Promise<string> {
  const head = await git.text(['rev-parse', '--quiet', '--verify', 'HEAD^{commit}'], { accept: [0, 1] })
  if (head) return head
  // A checkout starts on it, so it must be in the repository.
  const own = gitOn(scope, scope.repository)
  return commit(own, await own.text(['mktree']), [], 'Start')
}

export async function mergeSnapshots({ location, ours, theirs, ...scope }: Params<'mergeSnapshots'>) {
  const git = await storeGitIn(scope, location)
  const { tree, conflicts } = await merge(git, ours, theirs)
  return { snapshot: await retain(scope, git, await commit(git, tree, [ours, theirs])), conflicts }
}

export async function switchSnapshot({ location, from, to, ...scope }: Params<'switchSnapshot'>) {
  const changes = await withStaged(scope, location, async ({ git }) => {
    await git.run(['read-tree', '-m', '-u', from, to])
    return changesBetween(git, from, to)
  })
  // Git names the sides of a conflict by their ids.
  for (const file of await filesWithMarkers({ folder: location.path, files: changes.map(({ path }) => path) })) {
    const text = readFileSync(join(location.path, file), 'latin1')
    if (!text.includes(`< ${from}`)) continue
    const named = text.replace(
      /^(([<>])\2{6}) [0-9a-f]{40,64}/gm,
      (_, mark, side: '<' | '>') => `${mark} ${SIDES[side]}`,
    )
    writeFileSync(join(location.path, file), named, 'latin1')
  }
  return null
}

export async function filesWithMarkers({ folder, files }: Params<'filesWithMarkers'>) {
  return files.filter((file) => {
    const path = join(folder, file)
    return entryAt(path)?.isFile() && MARKER.test(readFileSync(path, 'latin1'))
  })
}

export async function pastOfSnapshot({ snapshot, ...scope }: Params<'pastOfSnapshot'>) {
  return (await storeGit(scope).text(['rev-list', snapshot, '--'])).split('\n')
}
