import type { Run } from '../../../protocol/runs'
import type { Checkout, Worktree } from '../../../protocol/worktrees'
import type { Runtime } from '../../runtime/runtime'
import { leftOutDigest } from './left-out'
import { destinationOf, type Isolated, isIsolated, ownerOf } from './places'
import { commit, merge } from './snapshots'
import { type Location, locateCheckout, type Staged, withStaged } from './working-tree'

export type Work = NonNullable<Worktree['work']>

/** The snapshot that a run's work is measured against when it goes to `root`. */
function baseOf({ worktree, project }: Isolated, root: string): string {
  return worktree.shared[root] ?? worktree.shared[project] ?? worktree.start
}

/** Looks at a worktree on disk. `hasIgnored`: it has new or changed files that no snapshot holds. */
export function inspect(core: Runtime, run: Isolated, checkout: Checkout) {
  const { start } = run.worktree
  return withStaged(core, checkout, async ({ git, tree }) => {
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
      own().then((files) => commit(git, files, [start], `Work of ${run.key}`)),
      leftOutDigest(git),
      git.text(['rev-parse', 'HEAD']),
    ])
    const work: Work = { base: baseOf(run, destinationOf(core, run).root), result }
    return { work, head, hasIgnored: ignored !== checkout.ignored }
  })
}

/** A run's work as it is now. Undefined if it has none, or it was discarded. */
export async function workOf(core: Runtime, run: Isolated): Promise<Work | undefined> {
  const { state, checkout, work } = run.worktree
  return state === 'open' && checkout ? (await inspect(core, run, checkout)).work : work
}

/** The checkout that a run's root lies in. */
export async function checkoutOf(core: Runtime, run: Run): Promise<Location> {
  return ownerOf(core, run)?.worktree.checkout ?? locateCheckout(core, run.root)
}

/** A snapshot of the root of `run`, related to the work of `others` so that it can be merged with theirs. */
export async function snapshotRoot(
  core: Runtime,
  run: Run,
  { git, tree }: Staged,
  others: Isolated[],
): Promise<string> {
  const { root } = run
  const owner = ownerOf(core, run)
  // Steps share the work of the steps before them, which must not count as new once one of them is applied.
  const applied = others.length
    ? core.store.runs
        .inTree(run.tree)
        .filter(isIsolated)
        .filter(({ worktree }) => worktree.appliedTo.includes(root))
        .map((taken) => baseOf(taken, root))
    : []
  // Nothing keeps git from collecting the snapshots of a worktree that is long gone.
  const kept = applied.length ? await git.text(['rev-list', '--no-walk', '--ignore-missing', ...applied]) : ''
  const parents = [owner?.worktree.start, ...others.map((other) => baseOf(other, root)), ...kept.split('\n')]
  return commit(
    git,
    tree,
    parents.flatMap((parent) => parent || []),
  )
}
