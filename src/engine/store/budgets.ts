import { NO_SPEND } from '../../protocol/models'
import type { Budget } from '../../protocol/runs'
import { Table } from './table'

type Fields = Omit<Budget, 'id'>

export class Budgets extends Table {
  create(limitUsd: number | null = null): number {
    const budget: Fields = { limitUsd, limitTokens: null, spend: NO_SPEND, launched: 0 }
    return this.db.run('INSERT INTO budgets (data) VALUES (?)', JSON.stringify(budget))
  }

  get(id: number): Budget {
    return { ...(this.db.records('SELECT data FROM budgets WHERE id = ?', id)[0] as Fields), id }
  }

  update(id: number, patch: (budget: Budget) => Partial<Fields>): void {
    const budget = this.get(id)
    this.db.run('UPDATE budgets SET data = ? WHERE id = ?', JSON.stringify({ ...budget, ...patch(budget) }), id)
  }
}
