import type { RunKey } from '../../protocol/ids'
import { type InWrite, Table } from './table'

/**
 * Which tool calls have begun to act. A call is proposed by its assistant message, approved by its request's answer,
 * started by a row here, and done by its result message, which takes the row's place in one transaction.
 */
export class Journal extends Table {
  /** `memo` is what the call needs to carry on after a restart. */
  start(this: InWrite<this>, run: RunKey, callId: string, memo: unknown): void {
    this.db.run('INSERT INTO started_calls VALUES (?, ?, ?)', run, callId, JSON.stringify(memo))
  }

  /** Undefined if the call has not started. */
  memo<Memo>(run: RunKey, callId: string): Memo | undefined {
    return this.db.records<Memo>('SELECT memo FROM started_calls WHERE run = ? AND id = ?', run, callId)[0]
  }

  /** Also ends the steps that were journalled for it, as `ID:step`. */
  finish(this: InWrite<this>, run: RunKey, callId: string): void {
    this.db.run("DELETE FROM started_calls WHERE run = ? AND instr(id || ':', ?) = 1", run, `${callId}:`)
  }
}
