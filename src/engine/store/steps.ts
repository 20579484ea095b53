import { type RunKey, treeOf } from '../../protocol/ids'
import type { Step } from '../../protocol/workflows'
import { type InWrite, Table } from './table'

export interface StepRecord {
  step: Step
  added: boolean
  /** Absent until it starts. With `forEach`, one run for each item. */
  launched?: RunKey[]
  error?: string
}

export class Steps extends Table {
  /** In the order in which they were added. */
  of(workflow: RunKey): StepRecord[] {
    return this.db.records('SELECT data FROM steps WHERE workflow = ? ORDER BY rowid', workflow)
  }

  save(this: InWrite<this>, workflow: RunKey, record: StepRecord): void {
    this.db.run(
      'INSERT INTO steps VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data',
      [workflow, record.step.id],
      JSON.stringify(record),
    )
    this.db.after(() => this.signals.treeChanged(treeOf(workflow)))
  }
}
