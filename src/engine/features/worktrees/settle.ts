import { existsSync } from 'node:fs'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isLive, type Run } from '../../../protocol/runs'
import type { Checkout } from '../../../protocol/worktrees'
import type { Runtime } from '../../runtime/runtime'
import { removeCheckout } from './checkout'
import { type Isolated, isIsolated, updateWorktree, withWorktree } from './places'
import { summarize } from './snapshots'
import { inspect } from './work'
import { gitOn } from './working-tree'

export const HAS_IGNORED =
  'The worktree is kept, as it has changes that are never applied: in files that git ignores, or in submodules.'

/** Throws if git cannot tell. */
async function assess(core: Runtime, run: Isolated, checkout: Checkout) {
  const { work, head, hasIgnored } = await inspect(core, run, checkout)
  const summary = await summarize(await gitOn(core, run.worktree.repository), work.base, work.result)
  const hasCommits = head !== run.worktree.head && !run.worktree.appliedTo.length
  return { work, summary, hasIgnored, hasWork: summary.files > 0 || hasCommits }
}

/** The other runs that work in this run's worktree. */
function guestsOf({ store }: Runtime, run: Isolated): Run[] {
  const root = run.worktree.checkout?.root
  return store.runs.inTree(run.tree).filter((other) => other.key !== run.key && other.root === root)
}

/** A conversation goes on at any moment, and subagents that worked in the worktree can be resumed there. */
export function isDispensable(core: Runtime, run: Isolated): boolean {
  const hasWorkToReturn = ({ worktree }: Run) => worktree?.state === 'open'
  const isAwaited = core.store.runs.descendants(run.key).some(hasWorkToReturn)
  return run.parent !== null && !isAwaited && !guestsOf(core, run).length
}

export function assertAtRest(core: Runtime, run: Isolated): void {
  const busy = [run, ...guestsOf(core, run)].find(isLive)
  if (busy) throw new Refusal(`${busy.id} is still at work in the worktree. Wait for it, or stop it first.`)
}

/** Just before a run ends: sums up its worktree, and removes one that provably holds nothing. Never rejects over git. */
export function settleWorktree(core: Runtime, key: RunKey): Promise<void> {
  return withWorktree(core, key, async (run) => {
    const { state, checkout, appliedTo } = run.worktree
    if (state !== 'open' || !checkout) return
    try {
      const { work, summary, hasIgnored, hasWork } = await assess(core, run, checkout)
      if (hasWork || hasIgnored) {
        await updateWorktree(core, run, { work, summary, ...(!hasWork && { problem: HAS_IGNORED }) })
        return
      }
      const remove = isDispensable(core, run)
      const rest = appliedTo.length ? ({ state: 'applied' } as const) : ({ state: 'empty', work, summary } as const)
      await updateWorktree(core, run, { ...rest, checkout: remove ? null : checkout })
      if (remove) await removeCheckout(core, run)
    } catch (error) {
      const problem = `Its changes could not be checked, so the worktree is kept as it is. ${messageOf(error)}`
      await updateWorktree(core, run, { summary: undefined, problem })
    }
  })
}

/** On the person's word alone. */
export function discardWorktree(core: Runtime, key: RunKey): Promise<void> {
  return withWorktree(core, key, async (run) => {
    assertAtRest(core, run)
    await removeCheckout(core, run)
    const gone = { checkout: null, conflicts: undefined, problem: undefined }
    const unapplied = { state: 'discarded', work: undefined, summary: undefined } as const
    await updateWorktree(core, run, run.worktree.state === 'open' ? { ...gone, ...unapplied } : gone)
  })
}

export async function assertNoUnappliedWork(core: Runtime, runs: Run[]): Promise<void> {
  const holding: string[] = []
  for (const { key } of runs.filter(isIsolated)) {
    await withWorktree(core, key, async (run) => {
      const { checkout } = run.worktree
      if (!checkout || !existsSync(checkout.path)) return
      const { hasWork } = await assess(core, run, checkout).catch(() => ({ hasWork: true }))
      if (hasWork) holding.push(`${run.id} [${run.label}] in ${checkout.path}`)
      // The person may have worked there since it was applied, and must be offered Apply and Discard again.
      if (hasWork && run.worktree.state !== 'open') await updateWorktree(core, run, { state: 'open' })
    })
  }
  if (holding.length)
    throw new Refusal(`Nothing was deleted. Apply or discard the unapplied work first: ${holding.join('; ')}.`)
}

/** Before runs are deleted: removes their worktrees, or none if one holds unapplied work. */
export async function releaseWorktrees(core: Runtime, runs: Run[]): Promise<void> {
  await assertNoUnappliedWork(core, runs)
  for (const { key } of runs.filter(isIsolated)) await withWorktree(core, key, (run) => removeCheckout(core, run))
}
