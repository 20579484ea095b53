import type { Version } from '../../protocol/snapshots'
import type { WriteStep } from '../../workspace/interface'
import type { AppliedWork, Author } from './file-changes'
import { type InWrite, Table } from './table'

/** What a write is for, which decides how it is recorded. `rows` has, for each step, the changes that it takes back or brings back. */
export type Purpose =
  | { type: 'change'; applied?: AppliedWork[] }
  | { type: 'undo' | 'redo'; rows: number[][]; applied: AppliedWork[] }
  | { type: 'rollBack'; rows: number[][] }

export type OpenWrite = { kind: 'write'; steps: WriteStep[]; purpose: Purpose }
type OpenCommand = { kind: 'command'; log: string; logLength: number; lastChange: number; aliveAt: number }
type OpenEdit = { kind: 'edit'; found: [string, Version | null][] }

/** All that is needed to find out, after a crash, what was changed. */
export type OpenChange<Kind = OpenWrite | OpenCommand | OpenEdit> = { id: string; author: Author; since: number } & Kind

/** How often a command is noted as still running, which tells after a crash when it ended. */
export const PULSE_MS = 2000

const CUT_OFF = 'FROM open_changes JOIN trees ON trees.id = tree WHERE owner IS NULL OR owner IS NOT engine'

/** The journal of what is changing a folder right now. */
export class OpenChanges extends Table {
  open(this: InWrite<this>, change: OpenChange): void {
    const { key, tree, conversation, project, root, messageId } = change.author
    const data = JSON.stringify({ ...change, author: { key, tree, conversation, project, root, messageId } })
    const engine = '(SELECT owner FROM trees WHERE id = ?)'
    this.db.run(`INSERT INTO open_changes VALUES (?, ?, ?, ${engine}, ?)`, change.id, key, tree, tree, data)
  }

  noteAlive(this: InWrite<this>, id: string): void {
    this.db.run(`UPDATE open_changes SET data = json_set(data, '$.aliveAt', ?) WHERE id = ?`, Date.now(), id)
  }

  /** False if another engine has closed it first. */
  close(this: InWrite<this>, id: string): boolean {
    return this.db.value('DELETE FROM open_changes WHERE id = ? RETURNING 1', id) !== undefined
  }

  /** For one whose outcome its own engine could not find out. */
  abandon(this: InWrite<this>, id: string): void {
    this.db.run('UPDATE open_changes SET engine = NULL WHERE id = ?', id)
  }

  all(): OpenChange[] {
    return this.db.records('SELECT data FROM open_changes')
  }

  cutOff(): OpenChange[] {
    return this.db.records(`SELECT open_changes.data ${CUT_OFF} ORDER BY open_changes.rowid`)
  }
}
