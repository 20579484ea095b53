import type { Caching } from '../../protocol/api/views'
import { type Budget, reachedLimits } from '../../protocol/budget'
import { Refusal } from '../../protocol/errors'
import type { RunKey } from '../../protocol/ids'
import { addSpend, isSubscription, NO_SPEND, type Spend } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import type { Config } from '../config/config'
import type { Records, Tx } from '../store/store'
import type { Parts } from './runtime'

// A tree's budget: its limits, what is charged to it, and the pause at a limit. Requests in flight are in reservations.ts.

export function budgetOf(store: Records, config: Config, run: Pick<Run, 'tree' | 'project'>): Budget {
  const { limitUsd, limitTokens, spend } = store.budgets.get(run.tree)
  const { subagents } = config.settings(run.project)
  return { limitUsd: limitUsd ?? subagents.budgetUsd, limitTokens: limitTokens ?? subagents.budgetTokens, spend }
}

export function isOverBudget(store: Records, config: Config, run: Run): boolean {
  return reachedLimits(budgetOf(store, config, run)).length > 0
}

/**
 * Before the person's message sets anything off. In an idle tree it begins a stretch of work, with nothing
 * spent; otherwise it joins the one under way. Returns the message's id.
 */
export function admitMessage(tx: Tx, tree: string): number {
  if (!tx.runs.firstLiveIn(tree)) tx.budgets.update(tree, () => ({ spend: NO_SPEND, longestReply: 0 }))
  return tx.personMessages.create()
}

/** The person's new limits, which stay for later messages. One that is not given stays as it is. */
export function setLimits(
  tx: Tx,
  config: Config,
  tree: string,
  { usd, tokens }: { usd?: number; tokens?: number },
): void {
  if (usd === undefined && tokens === undefined) return
  tx.budgets.update(tree, ({ limitUsd, limitTokens }) => ({
    limitUsd: usd ?? limitUsd,
    limitTokens: tokens ?? limitTokens,
  }))
  reviewPause(tx, config, tree)
  tx.after((signals) => signals.wakeAll())
}

/** Enters one model request under the run, its tree's budget and the ledger. */
export function charge(tx: Tx, key: RunKey, model: string, used: Spend, caching?: Caching): void {
  const spend = isSubscription(model) ? { ...used, subscribed: used.unpriced } : used
  const run = tx.runs.update(key, (run) => ({ spend: addSpend(run.spend, spend) }))
  tx.budgets.update(run.tree, (budget) => ({
    spend: addSpend(budget.spend, spend),
    longestReply: Math.max(budget.longestReply, spend.output),
  }))
  tx.usage.add(run, model, { ...spend, ...caching })
}

/** For a run whose engine died: the provider bills the requests that were in flight all the same. */
export function chargeLostRequests(tx: Tx, { key, inFlight, onTheSide }: Run): void {
  if (!inFlight && !onTheSide) return
  tx.runs.update(key, { inFlight: undefined, onTheSide: undefined })
  for (const lost of [inFlight, onTheSide]) if (lost) charge(tx, key, lost.model, lost.spend)
}

/** Resolves once the limit is above what is spent. The person is asked once, however many runs wait. */
export async function awaitNewLimit(
  parts: Parts<'store' | 'config' | 'signals'>,
  run: Run,
  signal: AbortSignal,
): Promise<void> {
  const { store, signals } = parts
  await store.write((tx) => updatePause(tx, parts.config, run.tree))
  await signals.until(run.key, () => !isOverBudget(store, parts.config, run), signal)
  await store.write((tx) => reviewPause(tx, parts.config, run.tree))
}

/** Takes back or corrects the tree's request for a new amount, if it has one. */
export function reviewPause(tx: Tx, config: Config, tree: string): void {
  if (tx.requests.budgetPause(tree)) updatePause(tx, config, tree)
}

/** The request names the limit that is reached, and is shown in the first conversation that still has work. */
function updatePause(tx: Tx, config: Config, tree: string): void {
  const { requests, runs } = tx
  const open = requests.budgetPause(tree)
  const held = runs.firstLiveIn(tree)
  const [exceeded] = held ? reachedLimits(budgetOf(tx, config, held)) : []
  if (open && (open.ask.exceeded !== exceeded || open.conversation !== held?.conversation)) requests.withdraw(open)
  if (held && exceeded) requests.open(runs.get(held.conversation), null, 'budget', { kind: 'budget', exceeded })
}

/** Has `start` make `count` subagents for the person's message, or refuses them all if that is too many. */
export function withinLaunchLimit<T>(tx: Tx, config: Config, caller: Run, count: number, start: (tx: Tx) => T): T {
  const { maxPerMessage } = config.settings(caller.project).subagents
  const launched = tx.personMessages.launched(caller.messageId)
  if (maxPerMessage && launched + count > maxPerMessage) {
    throw new Refusal(
      `The limit is ${maxPerMessage} subagents for one message from the person (maxPerMessage): ` +
        `${launched} have been started and this asks for ${count}. Use fewer, larger tasks, or do the rest yourself.`,
    )
  }
  const started = start(tx)
  tx.personMessages.addLaunched(caller.messageId, count)
  return started
}
