import type { RunKey } from '../../protocol/ids'
import type { UserMessage } from '../../protocol/messages'
import { Table } from './table'

export type Delivery = 'steer' | 'followUp'

export interface Letter {
  id: number
  delivery: Delivery
  message: UserMessage
}

/** Messages that a run has not read yet. */
export class Inbox extends Table {
  add(run: RunKey, delivery: Delivery, message: UserMessage): void {
    this.db.run('INSERT INTO inbox (run, delivery, data) VALUES (?, ?, ?)', run, delivery, JSON.stringify(message))
    this.db.after(() => {
      this.signals.transcriptChanged(run)
      this.signals.wake(run)
    })
  }

  of(run: RunKey): Letter[] {
    return this.db
      .all<Omit<Letter, 'message'> & { data: string }>(
        'SELECT id, delivery, data FROM inbox WHERE run = ? ORDER BY id',
        run,
      )
      .map(({ data, ...letter }) => ({ ...letter, message: JSON.parse(data) }))
  }

  remove(id: number): void {
    this.db.run('DELETE FROM inbox WHERE id = ?', id)
  }
}
