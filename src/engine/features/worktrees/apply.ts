import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Applied } from '../../../protocol/api/changes'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { Run } from '../../../protocol/runs'
import type { Runtime } from '../../runtime/runtime'
import { entryAt } from '../changes/contents'
import { trackFiles, withFileLocks } from '../changes/tracked'
import { keepSnapshot, removeCheckout } from './checkout'
import { deliver } from './deliver'
import { listPaths } from './describe'
import { type Isolated, updateWorktree, withWorktree } from './places'
import { assertAtRest, HAS_IGNORED, isDispensable } from './settle'
import { changesBetween, merge, summarize, type TreeChange } from './snapshots'
import { checkoutOf, inspect, snapshotRoot, type Work } from './work'
import { gitOn, withStaged } from './working-tree'

/** What an apply would change. The paths are relative to `folder`. */
export interface Plan {
  folder: string
  changes: TreeChange[]
}

const MARKER = /^(<{7}|>{7}) [0-9a-f]{40}/m

/**
 * Merges a finished run's work into the root of `target`, as plain changes to files, or changes nothing. If `isCleared`
 * turns the plan down, it resolves with that plan.
 */
export function applyWork(core: Runtime, key: RunKey, target: Run): Promise<Applied>
export function applyWork(
  core: Runtime,
  key: RunKey,
  target: Run,
  isCleared: (plan: Plan) => boolean,
): Promise<Applied | Plan>
export function applyWork(core: Runtime, key: RunKey, target: Run, isCleared = (_plan: Plan) => true) {
  return withWorktree(core, key, async (run): Promise<Applied | Plan> => {
    assertAtRest(core, run)
    const { state, checkout } = run.worktree
    if (state === 'discarded') throw new Refusal(`The person discarded the worktree of ${run.id}.`)
    const { work, hasIgnored } = checkout ? await inspect(core, run, checkout) : { ...run.worktree, hasIgnored: false }
    if (!work) return { files: [], conflicts: [] }
    const unresolved = stillMarked(run)
    if (unresolved.length) return { files: [], conflicts: unresolved }

    const location = await checkoutOf(core, target)
    // Each apply must see the files as the one before left them.
    const outcome = await core.scheduler.files.run(`apply to ${location.path}`, () =>
      withStaged(core, location, async (staged): Promise<Applied | Plan> => {
        const { git } = staged
        const { tree, conflicts } = await merge(git, await snapshotRoot(core, target, staged, [run]), work.result)
        if (conflicts.length) return { files: [], conflicts }
        const plan = { folder: location.path, changes: await changesBetween(git, staged.tree, tree) }
        assertUnobstructed(plan)
        const files = plan.changes.map(({ path }) => path)
        if (files.length && !isCleared(plan)) return plan
        const paths = files.map((path) => join(plan.folder, path))
        const author = { ...run, root: target.root, messageId: target.messageId }
        await withFileLocks(core, paths, () =>
          trackFiles(core, author, paths, () => deliver(staged, tree, plan.changes)),
        )
        return { files, conflicts: [] }
      }),
    )
    if ('changes' in outcome) return outcome
    if (outcome.conflicts.length)
      await updateWorktree(core, run, { conflicts: { root: target.root, files: outcome.conflicts, marked: false } })
    else await recordApplied(core, run, target.root, work, hasIgnored)
    return outcome
  })
}

function stillMarked({ worktree: { conflicts, checkout } }: Isolated): string[] {
  if (!conflicts?.marked || !checkout) return []
  return conflicts.files.filter((file) => {
    const path = join(checkout.path, file)
    return entryAt(path)?.isFile() && MARKER.test(readFileSync(path, 'latin1'))
  })
}

/** Git would overwrite an ignored file that stands where a new file or its folder goes. */
function assertUnobstructed({ folder, changes }: Plan): void {
  const leaving = new Set(changes.flatMap(({ path, after }) => (after ? [] : join(folder, path))))
  const willBeEmpty = (path: string) =>
    readdirSync(path, { recursive: true, withFileTypes: true }).every(
      (entry) => entry.isDirectory() || leaving.has(join(entry.parentPath, entry.name)),
    )
  const isBlocked = (path: string, needsFolder: boolean): boolean => {
    if (path === folder || leaving.has(path)) return false
    const entry = entryAt(path)
    if (!entry) return isBlocked(dirname(path), true)
    if (!entry.isDirectory()) return true
    return needsFolder ? isBlocked(dirname(path), true) : !willBeEmpty(path)
  }
  const blocked = changes.flatMap(({ path, before }) => (!before && isBlocked(join(folder, path), false) ? path : []))
  if (blocked.length) {
    throw new Refusal(
      `Nothing was applied: files that git does not see are in the way of ${listPaths(blocked)}. Move them, and apply again.`,
    )
  }
}

async function recordApplied(
  core: Runtime,
  run: Isolated,
  root: string,
  work: Work,
  hasIgnored: boolean,
): Promise<void> {
  const { repository, checkout, shared, appliedTo, state } = run.worktree
  const summary = await summarize(await gitOn(core, repository), work.base, work.result)
  const keep = checkout && (hasIgnored || !isDispensable(core, run))
  if (keep) await keepSnapshot(core, run, work.result)
  await updateWorktree(core, run, {
    ...(summary.files > 0 && { work, summary }),
    state: state === 'empty' && !summary.files ? 'empty' : 'applied',
    checkout: keep ? checkout : null,
    start: work.result,
    shared: { ...shared, [root]: work.result },
    appliedTo: [...new Set([...appliedTo, root])],
    conflicts: undefined,
    problem: hasIgnored ? HAS_IGNORED : undefined,
  })
  if (!keep) await removeCheckout(core, run)
}
