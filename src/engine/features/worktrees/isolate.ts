import { messageOf, Refusal } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import type { Worktree } from '../../../protocol/worktrees'
import type { Runtime } from '../../runtime/runtime'
import { listPaths } from './describe'
import { Git } from './git'
import { isIsolated, ownerOf, withWorktree } from './places'
import { commit, merge as mergeSnapshots } from './snapshots'
import { snapshotRoot, workOf } from './work'
import { locateCheckout, withStaged } from './working-tree'

export async function findRepository(core: Runtime, folder: string) {
  const found = await locateCheckout(core, folder).catch((error) => {
    const reason = messageOf(error).includes('not a git repository')
      ? `${folder} is not in one. Run \`git init\` there, or go`
      : `${folder} cannot be used as one. ${messageOf(error)} Put that right, or go`
    throw new Refusal(`A worktree needs a git repository, and ${reason} without isolation.`)
  })
  const git = await Git.at(core, found.path)
  if (found.prefix && (await git.text(['check-ignore', `./${found.prefix}`], { accept: [0, 1] }))) {
    throw new Refusal(
      `A worktree would be empty: the git repository at ${found.path} ignores ${folder}. Go without isolation.`,
    )
  }
  return found
}

/** Whether a worktree can be made of this folder. */
export function isRepository(core: Runtime, folder: string): Promise<boolean> {
  return findRepository(core, folder).then(
    () => true,
    () => false,
  )
}

/** What HEAD is, or an empty commit where there is none yet. */
async function currentCommit(git: Git): Promise<string> {
  const head = await git.text(['rev-parse', '--quiet', '--verify', 'HEAD^{commit}'], { accept: [0, 1] })
  return head || commit(git, await git.text(['mktree']), [], 'Start')
}

/**
 * Fixes where worktrees start: the root of `source` as it is now, merged with the work of the isolated runs in `merge`.
 * Any number of runs can be given the result. It adds objects to the repository, and changes nothing else.
 */
export async function isolate(core: Runtime, source: Run, merge: Run[] = []): Promise<Worktree> {
  const owner = ownerOf(core, source)?.worktree
  const found = owner?.checkout ? { ...owner, ...owner.checkout } : await findRepository(core, source.root)
  const others = merge.filter(isIsolated)
  return withStaged(core, found, async (staged) => {
    const { git } = staged
    const [head, snapshot] = await Promise.all([currentCommit(git), snapshotRoot(core, source, staged, others)])
    let start = snapshot
    for (const other of others) {
      const work = await withWorktree(core, other.key, (run) => workOf(core, run))
      if (!work) continue
      const { tree, conflicts } = await mergeSnapshots(git, start, work.result)
      if (conflicts.length) {
        throw new Refusal(
          `The changes of ${other.id} [${other.label}] conflict with the others to start from, in: ${listPaths(conflicts)}. ` +
            'Have it resolve that, or discard one of the worktrees, and try again.',
        )
      }
      start = await commit(git, tree, [start, work.result])
    }
    const { repository, prefix } = found
    const shared = { ...owner?.shared, [source.root]: snapshot }
    return {
      state: 'pending',
      checkout: null,
      repository,
      prefix,
      from: source.root,
      head,
      start,
      shared,
      appliedTo: [],
    }
  })
}
