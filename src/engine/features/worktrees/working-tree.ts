import { existsSync, realpathSync } from 'node:fs'
import { copyFile, mkdtemp, rm, stat, utimes } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, relative } from 'node:path'
import type { Checkout } from '../../../protocol/worktrees'
import { isWithin } from '../../../system/paths'
import { isSecretFile } from '../../../system/sensitive-paths'
import type { Runtime } from '../../runtime/runtime'
import { entryAt } from '../changes/contents'
import { fieldsOf, Git } from './git'

/** A checkout of a repository: the person's or one of ours. */
export type Location = Pick<Checkout, 'path' | 'gitDir'>

/** A checkout's files as they are now, in an index of their own. */
export interface Staged {
  /** Works on that index. */
  git: Git
  tree: string
}

/** Finds the checkout that holds a folder. `prefix` is the folder's path in it. */
export async function locateCheckout(core: Runtime, folder: string) {
  const git = await Git.at(core, folder)
  const find = async (option: string) =>
    realpathSync.native(await git.text(['rev-parse', '--path-format=absolute', option]))
  const [path, gitDir, repository] = await Promise.all([
    find('--show-toplevel'),
    find('--git-dir'),
    find('--git-common-dir'),
  ])
  return { path, gitDir, repository, prefix: relative(path, folder) }
}

/** Names the git folder outright, since a run can rewrite the `.git` file of its worktree. */
export async function gitIn(core: Runtime, { path, gitDir }: Location): Promise<Git> {
  return (await Git.at(core, path)).with({ GIT_DIR: gitDir, GIT_WORK_TREE: path }).withoutRepoFilters()
}

/** For work on snapshots alone. */
export async function gitOn(core: Runtime, repository: string): Promise<Git> {
  return (await Git.at(core, repository)).with({ GIT_DIR: repository })
}

/** Lends `use` a private folder. */
export async function withScratch<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const scratch = await mkdtemp(join(tmpdir(), 'offshoot-git-'))
  try {
    return await use(scratch)
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}

/** Stages every unignored file in a copy of the checkout's index, which lasts as long as `use`. */
export function withStaged<T>(core: Runtime, location: Location, use: (staged: Staged) => Promise<T>): Promise<T> {
  return withScratch(async (scratch) => {
    const [original, index] = [join(location.gitDir, 'index'), join(scratch, 'index')]
    if (existsSync(original)) {
      // Git goes by the index's own age to tell which entries it can trust.
      const { atime, mtimeMs } = await stat(original)
      await copyFile(original, index)
      await utimes(index, atime, Math.floor(mtimeMs / 1000))
    }
    const git = (await gitIn(core, location)).with({ GIT_INDEX_FILE: index })
    await stageAll(git, core.config.home)
    return use({ git, tree: await git.text(['write-tree']) })
  })
}

/** Not `git add`, which runs git inside nested repositories, under their configs. */
async function stageAll(git: Git, home: string): Promise<void> {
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
  const isPrivate = (name: string) => isSecretFile(pathOf(name)) || isWithin(home, pathOf(name))
  // A nested repository is listed as a folder.
  const added = untracked.filter((name) => !name.endsWith('/') && !isPrivate(name))
  if (deleted.length) await update(deleted, '--force-remove')
  if (changed.length + added.length) await update([...changed, ...added], '--add', '--remove', '--replace')
}
