import type { Session } from '../../runtime/session'
import { baseOf, removeCheckout, summarize, updateWorktree, withWorktree } from '../worktrees/worktree'

/**
 * When the run that checks a merge ends, its folder goes. What may be applied is the merge as it was before the check, so
 * without anything that the check wrote, and only if it passed.
 */
export async function dropScratch({ runtime, key }: Session): Promise<void> {
  await withWorktree(runtime, key, async (run) => {
    if (run.worktree.state !== 'open') return
    const work = { base: baseOf(run, run.worktree.from), result: run.worktree.start }
    const left =
      run.pendingOutcome?.status === 'completed'
        ? { work, summary: await summarize(runtime, run, work) }
        : ({ state: 'discarded', work: undefined, summary: undefined } as const)
    await updateWorktree(runtime, run, { ...left, checkout: null })
    await removeCheckout(runtime, run)
  })
}
