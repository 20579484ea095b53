import { setImmediate as breathe } from 'node:timers/promises'
import type { Caching, UsageRow, UsageView } from '../../protocol/api/views'
import type { RunKey } from '../../protocol/ids'
import { addSpend, CHATGPT, NO_SPEND, type Spend } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import { type InWrite, Table } from './table'

export const SUM_OF_SPEND = `total(input) AS input, total(output) AS output, total(cache_read) AS cacheRead,
  total(cache_write) AS cacheWrite, total(cost_usd) AS costUsd, total(unpriced) AS unpriced, total(estimated) AS estimated`
const SUBSCRIBED = `total(unpriced) FILTER (WHERE model LIKE '${CHATGPT}/%') AS subscribed`
const SUMS = `${SUM_OF_SPEND}, ${SUBSCRIBED}, total(duration_ms) AS durationMs`
const TODAY = "date('now', 'localtime')"

type Outcome = UsageView['byOutcome'][number]

/** The ledger. A request is entered once, under the run that made it, so inherited history never counts twice. */
export class Usage extends Table {
  add(this: InWrite<this>, run: Run, model: string, spend: Spend & Partial<Caching>, durationMs = 0): void {
    this.db.run(
      `INSERT INTO usage VALUES (?, ?, ?, ${TODAY}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
         input = input + excluded.input, output = output + excluded.output, cache_read = cache_read + excluded.cache_read,
         cache_write = cache_write + excluded.cache_write, cost_usd = cost_usd + excluded.cost_usd,
         unpriced = unpriced + excluded.unpriced, duration_ms = duration_ms + excluded.duration_ms,
         estimated = estimated + excluded.estimated, cache_saved_usd = cache_saved_usd + excluded.cache_saved_usd,
         cache_expired_usd = cache_expired_usd + excluded.cache_expired_usd`,
      [run.key, model, run.profile.agent, run.conversation, run.project],
      [spend.input, spend.output, spend.cacheRead, spend.cacheWrite, spend.costUsd, spend.unpriced, durationMs],
      [spend.estimated, spend.cacheSavedUsd ?? 0, spend.cacheExpiredUsd ?? 0],
    )
  }

  today(): Spend {
    return this.db
      .all<Spend>(`SELECT ${SUM_OF_SPEND}, ${SUBSCRIBED} FROM usage WHERE day = ${TODAY}`)
      .reduce(addSpend, NO_SPEND)
  }

  /** Lets the engine breathe between its queries, since a large store takes some milliseconds for each. */
  async totals(scope: { conversation?: RunKey; project?: string }): Promise<UsageView> {
    const columns = (['conversation', 'project'] as const).filter((column) => scope[column] !== undefined)
    const inScope = (table: string) => ['TRUE', ...columns.map((column) => `${table}.${column} = ?`)].join(' AND ')
    const rows = async <Row>(sql: string) => {
      await breathe()
      const found = this.db.all<Row>(
        sql,
        columns.map((column) => scope[column]),
      )
      for (const row of found as Partial<Spend>[]) if (!row.subscribed) delete row.subscribed
      return found
    }
    const by = (column: string, order: string) =>
      rows<UsageRow>(
        `SELECT ${column} AS name, count(DISTINCT run) AS runs, ${SUMS}
         FROM usage WHERE ${inScope('usage')} GROUP BY name ORDER BY ${order}`,
      )
    // A run that is only in the ledger was deleted.
    const spent = await rows<Outcome>(
      `SELECT coalesce(status, 'deleted') AS name, count(DISTINCT run) AS runs, ${SUMS}
       FROM usage LEFT JOIN runs INDEXED BY runs_by_outcome ON key = run
       WHERE kind IS NOT 'workflow' AND ${inScope('usage')} GROUP BY name`,
    )
    // One that has spent but is not in the ledger was imported, and a fork's copy of a subagent counts once it works.
    // The inner query spares all the others' wide rows.
    const unspent = await rows<Pick<Outcome, 'name' | 'runs'>>(
      `SELECT status AS name, count(*) AS runs FROM runs
       WHERE data ->> '$.spend.output' = 0 AND data ->> '$.fork.inherited' IS NULL AND rowid IN (
         SELECT rowid FROM runs
         WHERE kind != 'workflow' AND ${inScope('runs')} AND NOT EXISTS (SELECT 1 FROM usage WHERE run = key))
       GROUP BY name`,
    )
    const outcomes = new Map(spent.map((row) => [row.name, row]))
    for (const { name, runs } of unspent) {
      const row = outcomes.get(name) ?? { name, runs: 0, durationMs: 0, ...NO_SPEND }
      outcomes.set(name, { ...row, runs: row.runs + runs })
    }
    const byOutcome = [...outcomes.values()].sort((a, b) => b.runs - a.runs)
    const byModel = await by('model', 'costUsd DESC')
    const [caching] = await rows<Caching>(
      `SELECT total(cache_saved_usd) AS cacheSavedUsd, total(cache_expired_usd) AS cacheExpiredUsd
       FROM usage WHERE ${inScope('usage')}`,
    )
    return {
      ...(caching as Caching),
      ...byModel.reduce<Spend>(addSpend, NO_SPEND),
      durationMs: byModel.reduce((sum, row) => sum + row.durationMs, 0),
      runs: byOutcome.reduce((sum, row) => sum + row.runs, 0),
      byModel,
      byAgent: await by('agent', 'costUsd DESC'),
      byOutcome,
      byDay: await by('day', 'name'),
    }
  }
}
