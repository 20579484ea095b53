import { Refusal } from '../../protocol/errors'
import type { RunKey } from '../../protocol/ids'
import { addSpend, type Spend } from '../../protocol/models'
import type { BudgetPause } from '../../protocol/requests'
import { budgetTokens, type Run } from '../../protocol/runs'
import type { Core } from '../core'

/** Sums of prices are not exact, and a budget that is spent to the cent must count as reached. */
const EPSILON_USD = 1e-9

/** The budget that a run is charged to, with the limits in force. 0 is unlimited. */
export function budgetOf({ store, setup }: Core, run: Pick<Run, 'budget' | 'project'>) {
  const { limitUsd, limitTokens, spend } = store.budgets.get(run.budget)
  const { subagents } = setup.settings(run.project)
  return { limitUsd: limitUsd ?? subagents.budgetUsd, limitTokens: limitTokens ?? subagents.budgetTokens, spend }
}

export function exceededLimit(core: Core, run: Run): BudgetPause['exceeded'] | undefined {
  const { limitUsd, limitTokens, spend } = budgetOf(core, run)
  if (limitUsd && spend.costUsd >= limitUsd - EPSILON_USD) return 'usd'
  if (limitTokens && budgetTokens(spend) >= limitTokens) return 'tokens'
  return undefined
}

/** Inside a write: enters one model request under the run, its budget and the ledger. */
export function charge({ store }: Core, key: RunKey, model: string, spend: Spend): void {
  const run = store.runs.update(key, (run) => ({ spend: addSpend(run.spend, spend) }))
  store.budgets.update(run.budget, (budget) => ({ spend: addSpend(budget.spend, spend) }))
  store.usage.add(run, model, spend)
}

/** Inside a write: counts new runs against the limit for the person's message, or refuses them all. */
export function countLaunches({ store, setup }: Core, caller: Run, count: number): void {
  const { maxPerMessage } = setup.settings(caller.project).subagents
  store.budgets.update(caller.budget, ({ launched }) => {
    if (!maxPerMessage || launched + count <= maxPerMessage) return { launched: launched + count }
    throw new Refusal(
      `The limit is ${maxPerMessage} subagents for one message from the person (maxPerMessage): ` +
        `${launched} have been started and this call asks for ${count}. Use fewer, larger tasks, or do the rest yourself.`,
    )
  })
}

/** Resolves once the run's budget has room again. The person is asked once, however many runs wait. */
export async function awaitBudget(core: Core, key: RunKey, signal: AbortSignal): Promise<void> {
  const { store, signals } = core
  const { tree } = await store.write(() => {
    const run = store.runs.get(key)
    askIfExceeded(core, run)
    return run
  })
  await signals.until(key, () => !exceededLimit(core, store.runs.get(key)), signal)
  await store.write(() => withdrawIdlePauses(core, tree))
}

function askIfExceeded(core: Core, run: Run): void {
  const { requests, runs } = core.store
  const exceeded = exceededLimit(core, run)
  if (exceeded)
    requests.open(runs.get(run.conversation), null, `budget ${run.budget}`, {
      kind: 'budget',
      budget: run.budget,
      exceeded,
    })
}

/** Inside a write: takes back the budget requests that no longer hold up any run, or that name the wrong limit. */
export function withdrawIdlePauses(core: Core, tree: string): void {
  const { requests, runs } = core.store
  for (const request of requests.budgetPauses(tree)) {
    const held = runs.firstLiveOn(tree, request.ask.budget)
    if (held && exceededLimit(core, held) === request.ask.exceeded) continue
    requests.withdraw(request)
    if (held) askIfExceeded(core, held)
  }
}
