import { formatTokens, formatUsd, markEstimate } from './format'
import type { Spend } from './models'
import { budgetTokens } from './runs'

/**
 * A tree's limits in force (0 is unlimited), and what its present or latest stretch of work has spent. A stretch lasts
 * from the message that finds the tree idle until the whole tree is idle again.
 */
export interface Budget {
  limitUsd: number
  limitTokens: number
  spend: Spend
}

export type BudgetUnit = 'usd' | 'tokens'

/** Sums of prices are not exact, and a budget that is spent to the cent must count as reached. */
const EPSILON = 1e-9

/** What is left in each unit: infinite where there is no limit. */
export function remaining({ limitUsd, limitTokens, spend }: Budget): Record<BudgetUnit, number> {
  return { usd: (limitUsd || Infinity) - spend.costUsd, tokens: (limitTokens || Infinity) - budgetTokens(spend) }
}

export function reachedLimits(budget: Budget): BudgetUnit[] {
  const left = remaining(budget)
  return (['usd', 'tokens'] as const).filter((unit) => left[unit] <= EPSILON)
}

/** What every front end says of a limit that is reached, and the new total that it suggests. */
export function limitFigures({ limitUsd, limitTokens, spend }: Budget, unit: BudgetUnit) {
  const [spent, limit] = unit === 'usd' ? [spend.costUsd, limitUsd] : [budgetTokens(spend), limitTokens]
  const format = unit === 'usd' ? formatUsd : formatTokens
  const usedOfLimit = `${markEstimate(spend, format(spent))} of ${format(limit)}${unit === 'usd' ? '' : ' tokens'}`
  // About twice what is spent. The amount stays for later messages, so a small one is not rounded up to a dollar.
  const parts = unit === 'usd' && spent < 1 ? 100 : 1
  return { spent, usedOfLimit, suggested: Math.ceil(2 * (spent - EPSILON) * parts) / parts }
}
