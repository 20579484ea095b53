import type { RunKey } from '../../protocol/ids'
import { type InWrite, Table } from './table'

/** Each file as a run last saw it, by which a write from a stale read is told. */
export class Stamps extends Table {
  get(run: RunKey, path: string): string | undefined {
    return this.db.value('SELECT stamp FROM stamps WHERE run = ? AND path = ?', run, path)
  }

  set(this: InWrite<this>, run: RunKey, path: string, stamp: string): void {
    this.db.run('INSERT OR REPLACE INTO stamps VALUES (?, ?, ?)', run, path, stamp)
  }

  inherit(this: InWrite<this>, fork: RunKey, source: RunKey): void {
    this.db.run('INSERT INTO stamps SELECT ?, path, stamp FROM stamps WHERE run = ?', fork, source)
  }
}
