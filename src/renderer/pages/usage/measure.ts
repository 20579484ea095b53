import { formatCost, formatTokens, markEstimate } from '../../../protocol/format'
import { promptTokens, type Spend } from '../../../protocol/models'

/** What the length of a bar stands for. */
export interface Measure {
  name: string
  of(spend: Spend): number
  format(spend: Spend): string
}

const tokens = (spend: Spend) => promptTokens(spend) + spend.output

export const COST: Measure = { name: 'Cost', of: (spend) => spend.costUsd, format: formatCost }
export const TOKENS: Measure = {
  name: 'Tokens',
  of: tokens,
  format: (spend) => markEstimate(spend, formatTokens(tokens(spend))),
}

/** Gives each row's size as a CSS percentage of the largest. */
export function scale(rows: Spend[], measure: Measure): (row: Spend) => string {
  const largest = Math.max(...rows.map(measure.of))
  return (row) => `${largest > 0 ? (100 * measure.of(row)) / largest : 0}%`
}
