import type { CheckVerdict } from '../../protocol/checks'
import type { RunKey } from '../../protocol/ids'
import type { Report, Run } from '../../protocol/runs'
import { IS_LIVE } from './runs'
import { type InWrite, Table } from './table'

export class Reports extends Table {
  /** It is owed to the run's parent until that takes it. */
  add(this: InWrite<this>, run: Pick<Run, 'key' | 'head' | 'parent'>, report: Report): void {
    this.db.run(
      'INSERT INTO reports (run, head, owed_to, data) VALUES (?, ?, ?, ?)',
      [run.key, run.head, run.parent],
      JSON.stringify(report),
    )
  }

  /** Corrects the verdict in a run's latest report, which may be read again or not be delivered yet. */
  setCheck(this: InWrite<this>, run: RunKey, check: CheckVerdict): void {
    this.db.run(
      `UPDATE reports SET data = json_set(data, '$.check', json(?)) WHERE id = (SELECT max(id) FROM reports WHERE run = ?)`,
      JSON.stringify(check),
      run,
    )
  }

  /** Oldest first. */
  of(run: RunKey): Report[] {
    return this.db.records('SELECT data FROM reports WHERE run = ? ORDER BY id', run)
  }

  /** Those that it had made when `head` was its newest message, oldest first. */
  upTo(run: RunKey, head: number): { head: number; report: Report }[] {
    return this.db
      .all<{ head: number; data: string }>(
        'SELECT head, data FROM reports WHERE run = ? AND head <= ? ORDER BY id',
        run,
        head,
      )
      .map(({ head, data }) => ({ head, report: JSON.parse(data) }))
  }

  /** The run's newest message when it last reported. */
  reportedUpTo(run: RunKey): number | null {
    return this.db.value<number | null>('SELECT max(head) FROM reports WHERE run = ?', run) ?? null
  }

  /** The runs whose reports `parent` has yet to get, in the order in which they ended. */
  owedTo(parent: RunKey): RunKey[] {
    return [...new Set(this.db.column<RunKey>('SELECT run FROM reports WHERE owed_to = ? ORDER BY id', parent))]
  }

  /** The runs of a tree whose reports are owed to an agent that has stopped, and so wait until it gets a message. */
  heldIn(tree: string): RunKey[] {
    return this.db.column(
      `SELECT DISTINCT run FROM reports INDEXED BY reports_owed CROSS JOIN runs ON key = owed_to
       WHERE owed_to >= $tree AND owed_to < $tree || '~' AND tree = $tree AND kind != 'workflow' AND NOT ${IS_LIVE}
         AND reports.data ->> 'status' != 'cancelled'`,
      { tree },
    )
  }

  /** Marks what `run` owes to `parent` as delivered. The caller puts it into the history in the same write. */
  take(this: InWrite<this>, parent: RunKey, run: RunKey): Report[] {
    const owed = 'WHERE run = ? AND +owed_to = ?'
    const reports = this.db.records<Report>(`SELECT data FROM reports ${owed} ORDER BY id`, run, parent)
    this.db.run(`UPDATE reports SET owed_to = NULL ${owed}`, run, parent)
    return reports
  }
}
