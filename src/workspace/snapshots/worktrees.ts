// Worktrees on disk: making, filling, inspecting and removing them.
import { constants, existsSync, readdirSync, realpathSync } from 'node:fs'
import { cp, mkdir, readdir, realpath, writeFile } from 'node:fs/promises'
import { basename, join, relative, resolve } from 'node:path'
import { messageOf } from '../../protocol/errors'
import type { CallContext } from '../../protocol/peer'
import { isWithin } from '../../system/paths'
import { isSecretFile } from '../../system/sensitive-paths'
import { entryAt, hashOf, INSTALLED, inSlices, leadsThroughLink, removeAll } from './files'
import { commit, Git, gitIn, gitOn, merge, SUBMODULE } from './git'
import type { Params, Result } from './methods'
import { withStaged } from './snapshots'
import { lendSnapshot, retain } from './store'

const DATA_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'Library/Application Support/Offshoot',
  win32: 'AppData/Local/Offshoot',
}

const refOf = (name: string) => `refs/offshoot/${name}`

export async function existingPaths({ paths }: Params<'existingPaths'>) {
  return paths.filter((path) => existsSync(path))
}

export async function locateCheckout({ folder, ...scope }: Params<'locateCheckout'>) {
  const git = Git.at(scope, folder)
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

export async function addWorktree({ userHome, repository, name, head, ...scope }: Params<'addWorktree'>) {
  const folder = join(userHome, DATA_FOLDERS[process.platform] ?? '.local/share/offshoot', 'worktrees')
  await mkdir(folder, { recursive: true, mode: 0o700 })
  const path = join(await realpath(folder), name)
  await removeAll(path)
  // Forced twice, since one that git was killed while adding is still locked.
  await gitOn(scope, repository).run(['worktree', 'add', '-ff', '--detach', '--no-checkout', path, head])
  const gitDir = await realpath(await Git.at(scope, path).text(['rev-parse', '--absolute-git-dir']))
  // The sandbox locks this file only if it exists.
  await writeFile(join(gitDir, 'config.worktree'), '', { flag: 'a' })
  return { path, gitDir }
}

/** Uncommitted work shows as staged. */
export async function fillWorktree(params: Params<'fillWorktree'>, { signal }: CallContext<never>) {
  const { location, worktree, project } = params
  // What an interrupted call left must not pass for a whole copy.
  for (const entry of await readdir(location.path)) if (entry !== '.git') await removeAll(join(location.path, entry))
  for (const entry of ['index', 'index.lock']) await removeAll(join(location.gitDir, entry))
  const git = await gitIn(params, location)
  await lendSnapshot(params, git, worktree.start, worktree.head)
  await git.run(['read-tree', '--reset', '-u', worktree.start])
  const root = join(location.path, worktree.prefix)
  await mkdir(root, { recursive: true })

  const from = existsSync(worktree.from) ? worktree.from : project
  const failed: Result<'fillWorktree'> = []
  const attempt = (what: string, task: Promise<void>) =>
    task.catch((error) => failed.push({ what, why: messageOf(error) }))
  if (params.submodules) await attempt('Copying submodules', copySubmodules(git, from, root, signal))
  for (const path of params.copy) await attempt(`Copying ${path} (worktree.copy)`, copyPath(path, from, root, signal))
  return failed
}

/** As plain files, so that nothing done in the worktree reaches their repositories. */
async function copySubmodules(git: Git, from: string, root: string, signal: AbortSignal): Promise<void> {
  if (!existsSync(join(git.cwd, '.gitmodules'))) return
  for (const path of await submodulesOf(git)) {
    const target = join(git.cwd, path)
    const source = resolve(from, relative(root, target))
    if (existsSync(source) && !leadsThroughLink(source))
      await copyAll(signal, source, target, (file) => !isMachinery(file) && !isSecretFile(file))
  }
}

async function copyPath(path: string, from: string, root: string, signal: AbortSignal): Promise<void> {
  const [source, target] = [resolve(from, path), resolve(root, path)]
  if (!isWithin(root, target)) throw new Error('it must be a path inside the project.')
  if (!existsSync(source) || existsSync(target)) return
  if (leadsThroughLink(target)) throw new Error('it lies behind a link.')
  await copyAll(signal, await realpath(source), target)
}

async function copyAll(signal: AbortSignal, source: string, target: string, isWanted = (_path: string) => true) {
  // Relative links are kept as they are, so that a workspace's packages lead into the worktree.
  await cp(source, target, {
    recursive: true,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    filter: (path) => !signal.aborted && isWanted(path),
  })
  signal.throwIfAborted()
}

export async function baselineWorktree({ location, start, root, cwd, ...scope }: Params<'baselineWorktree'>) {
  await mkdir(cwd, { recursive: true })
  return withStaged(scope, location, async ({ git, tree }) => {
    const unchanged = tree === (await git.text(['rev-parse', `${start}^{tree}`]))
    const prepared = unchanged ? undefined : await commit(git, tree, [start])
    if (prepared) await retain(scope, git, prepared)
    return { ignored: await leftOutDigest(git), prepared, hasSubmodules: existsSync(join(root, '.gitmodules')) }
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
    const [result, ignored, head] = await Promise.all([
      own().then((files) => commit(git, files, [start], message)),
      leftOutDigest(git),
      git.text(['rev-parse', 'HEAD']),
    ])
    return { result: await retain(scope, git, result), head, hasIgnored: ignored !== checkout.ignored }
  })
}

/** The paths of the submodules in the index. */
async function submodulesOf(git: Git): Promise<string[]> {
  const entries = await git.list(['ls-files', '-z', '--stage'])
  return entries.flatMap((entry) => (entry.startsWith(SUBMODULE) ? entry.slice(entry.indexOf('\t') + 1) : []))
}

/** Whether this is git's own data or installed packages, neither of which is anyone's work. */
function isMachinery(path: string): boolean {
  return ['.git', ...INSTALLED].includes(basename(path))
}

/** A digest of all that staging left out: ignored files, secrets, and what is in submodules and nested repositories. */
async function leftOutDigest(git: Git): Promise<string> {
  const [others, submodules] = await Promise.all([
    git.list(['ls-files', '-z', '--others', '--directory', '--no-empty-directory']),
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

export async function deleteWorktree({ location }: Params<'deleteWorktree'>) {
  await removeAll(location.path)
  return null
}

export async function unregisterWorktree({ repository, name, location, ...scope }: Params<'unregisterWorktree'>) {
  await removeAll(location.gitDir)
  // Only worktrees from store format 1 have this ref, and the repository itself may be gone.
  await gitOn(scope, repository)
    .run(['update-ref', '-d', refOf(name)])
    .catch(() => {})
  return null
}
