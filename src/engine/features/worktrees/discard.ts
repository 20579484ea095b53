// Discarding a worktree, and bringing its work back.

import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { canBringBack } from '../../../protocol/worktrees'
import type { Runtime } from '../../runtime/runtime'
import { type ChangeParts, callGit } from '../changes/workspace'
import { isOnBranch, refreshBranch } from './branch'
import {
  assertAtRest,
  exists,
  identityOf,
  inspect,
  removeCheckout,
  summarize,
  updateWorktree,
  withWorktree,
} from './worktree'

/** Its work stays as a snapshot, and the files that no snapshot holds are set aside. Resolves with their folder, if any. */
export function discardWorktree(parts: Runtime, key: RunKey): Promise<{ setAside: string | null }> {
  return withWorktree(parts, key, async (stored) => {
    assertAtRest(parts, stored)
    const run = isOnBranch(stored) ? await refreshBranch(parts, stored) : stored
    const { state, checkout, repository, cutOff } = run.worktree
    if (cutOff) throw new Refusal(`Applying the work of ${run.id} was cut off. Finish that or roll it back first.`)
    let { work, summary } = run.worktree
    let [isOpen, setAside] = [state === 'open', null as string | null]
    if (checkout && (await exists(parts, checkout.path))) {
      const found = await inspect(parts, run, checkout).catch(() => undefined)
      const latest = found && (await summarize(parts, run, found.work))
      // The person may have worked there since it was applied.
      isOpen ||= Boolean(latest?.files)
      if (found && isOpen) [work, summary] = [found.work, latest]
      if (!found || found.hasIgnored) {
        const original = run.worktree.from.slice(0, -run.worktree.prefix.length || undefined)
        const name = `${identityOf(parts, run).name}-${Date.now()}`
        setAside = await callGit(parts, 'setAsideLeftOut', { repository, checkout, original, name, everything: !found })
      }
    }
    const problem = setAside ? `Its files that git does not see are kept for 7 days in ${setAside}.` : undefined
    const discarded = work && summary?.files ? { at: Date.now(), work, summary } : undefined
    const unapplied = { state: 'discarded', discarded, work: undefined, summary: undefined } as const
    const left = await updateWorktree(parts, run, {
      checkout: null,
      conflicts: undefined,
      problem,
      ...(isOpen && unapplied),
    })
    await parts.store.sync()
    await removeCheckout(parts, run)
    const notes = await Promise.all(parts.features.all.map((feature) => feature.onDiscard?.(parts, left)))
    if (notes.some(Boolean))
      await updateWorktree(parts, left, { problem: [problem, ...notes].filter(Boolean).join(' ') })
    return { setAside }
  })
}

/** The work can then be applied. The run gets a folder with it when it is next resumed. */
export function bringBack(parts: ChangeParts, key: RunKey): Promise<void> {
  return withWorktree(parts, key, async (run) => {
    const { discarded } = run.worktree
    if (!discarded || !canBringBack(run.worktree))
      throw new Refusal(`${run.id} has no discarded work to bring back. Such work is kept for 7 days.`)
    await updateWorktree(parts, run, {
      state: 'open',
      work: discarded.work,
      summary: discarded.summary,
      discarded: undefined,
    })
  })
}
