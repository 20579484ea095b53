// A tree's budget: its limits, what is charged to it, and the pause at a limit. Requests in flight are in reservations.ts.
import { type Budget, reachedLimits } from '../../protocol/budget'
import type { RunKey } from '../../protocol/ids'
import { addSpend, NO_SPEND, type Spend } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import type { Core } from '../app/core'

export function budgetOf({ store, config }: Core, run: Pick<Run, 'tree' | 'project'>): Budget {
  const { limitUsd, limitTokens, spend } = store.budgets.get(run.tree)
  const { subagents } = config.settings(run.project)
  return { limitUsd: limitUsd ?? subagents.budgetUsd, limitTokens: limitTokens ?? subagents.budgetTokens, spend }
}

export function isOverBudget(core: Core, run: Run): boolean {
  return reachedLimits(budgetOf(core, run)).length > 0
}

/**
 * Inside a write, before the person's message sets anything off. In an idle tree it begins a stretch of work, with nothing
 * spent; otherwise it joins the one under way. Returns the message's id.
 */
export function admitMessage({ store }: Core, tree: string): number {
  if (!store.runs.firstLiveIn(tree)) store.budgets.update(tree, () => ({ spend: NO_SPEND, longestReply: 0 }))
  return store.personMessages.create()
}

/** Inside a write: the person's new limits, which stay for later messages. One that is not given stays as it is. */
export function setLimits(core: Core, tree: string, { usd, tokens }: { usd?: number; tokens?: number }): void {
  if (usd === undefined && tokens === undefined) return
  core.store.budgets.update(tree, ({ limitUsd, limitTokens }) => ({
    limitUsd: usd ?? limitUsd,
    limitTokens: tokens ?? limitTokens,
  }))
  reviewPause(core, tree)
  core.store.after(() => core.signals.wakeAll())
}

/** Inside a write: enters one model request under the run, its tree's budget and the ledger. */
export function charge({ store }: Core, key: RunKey, model: string, spend: Spend): void {
  const run = store.runs.update(key, (run) => ({ spend: addSpend(run.spend, spend) }))
  store.budgets.update(run.tree, (budget) => ({
    spend: addSpend(budget.spend, spend),
    longestReply: Math.max(budget.longestReply, spend.output),
  }))
  store.usage.add(run, model, spend)
}

/** Resolves once the limit is above what is spent. The person is asked once, however many runs wait. */
export async function awaitNewLimit(core: Core, run: Run, signal: AbortSignal): Promise<void> {
  const { store, signals } = core
  await store.write(() => updatePause(core, run.tree))
  await signals.until(run.key, () => !isOverBudget(core, run), signal)
  await store.write(() => reviewPause(core, run.tree))
}

/** Inside a write: takes back or corrects the tree's request for a new amount, if it has one. */
export function reviewPause(core: Core, tree: string): void {
  if (core.store.requests.budgetPause(tree)) updatePause(core, tree)
}

/** The request names the limit that is reached, and is shown in the first conversation that still has work. */
function updatePause(core: Core, tree: string): void {
  const { requests, runs } = core.store
  const open = requests.budgetPause(tree)
  const held = runs.firstLiveIn(tree)
  const [exceeded] = held ? reachedLimits(budgetOf(core, held)) : []
  if (open && (open.ask.exceeded !== exceeded || open.conversation !== held?.conversation)) requests.withdraw(open)
  if (held && exceeded) requests.open(runs.get(held.conversation), null, 'budget', { kind: 'budget', exceeded })
}
