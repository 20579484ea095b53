import type { Spend } from '../../protocol/models'
import { NO_SPEND } from '../../protocol/models'
import { type InWrite, Table } from './table'

interface StoredBudget {
  /** What the person set for this tree. Null follows the settings; 0 is unlimited. */
  limitUsd: number | null
  limitTokens: number | null
  /** In the present or latest stretch of work. */
  spend: Spend
  /** The most output tokens of any one request in that stretch. */
  longestReply: number
}

const UNTOUCHED: StoredBudget = { limitUsd: null, limitTokens: null, spend: NO_SPEND, longestReply: 0 }

/** One for each tree. */
export class Budgets extends Table {
  get(tree: string): StoredBudget {
    return this.db.records<StoredBudget>('SELECT data FROM budgets WHERE tree = ?', tree)[0] ?? UNTOUCHED
  }

  update(this: InWrite<this>, tree: string, patch: (budget: StoredBudget) => Partial<StoredBudget>): void {
    const budget = this.get(tree)
    this.db.run('INSERT OR REPLACE INTO budgets VALUES (?, ?)', tree, JSON.stringify({ ...budget, ...patch(budget) }))
    this.db.after(() => this.signals.treeChanged(tree))
  }
}
