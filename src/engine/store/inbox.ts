import type { RunKey } from '../../protocol/ids'
import type { UserMessage } from '../../protocol/messages'
import { type InWrite, Table } from './table'

export type Delivery = 'steer' | 'followUp'

export interface QueuedMessage {
  id: number
  /** `never`: the run ended without reading it. It is kept only for the person to see and take back. */
  delivery: Delivery | 'never'
  message: UserMessage
}

/** Messages that a run has not read yet. */
export class Inbox extends Table {
  add(this: InWrite<this>, run: RunKey, delivery: Delivery, message: UserMessage): void {
    this.db.run('INSERT INTO inbox (run, delivery, data) VALUES (?, ?, ?)', run, delivery, JSON.stringify(message))
    this.db.after(() => {
      this.signals.transcriptChanged(run)
      this.signals.wake(run)
    })
  }

  /** Those that the run is still to read. */
  of(run: RunKey): (QueuedMessage & { delivery: Delivery })[] {
    return this.all(run).filter(
      (queued): queued is QueuedMessage & { delivery: Delivery } => queued.delivery !== 'never',
    )
  }

  all(run: RunKey): QueuedMessage[] {
    return this.db
      .all<Omit<QueuedMessage, 'message'> & { data: string }>(
        'SELECT id, delivery, data FROM inbox WHERE run = ? ORDER BY id',
        run,
      )
      .map(({ data, ...queued }) => ({ ...queued, message: JSON.parse(data) }))
  }

  /** Sets aside what the person or a parent wrote, and returns it. The app's own notes still hold, and stay. */
  setAside(this: InWrite<this>, run: RunKey): UserMessage[] {
    const letters = this.of(run).filter(({ message }) => message.source === 'person' || message.source === 'parent')
    for (const { id } of letters) this.db.run("UPDATE inbox SET delivery = 'never' WHERE id = ?", id)
    if (letters.length) this.db.after(() => this.signals.transcriptChanged(run))
    return letters.map(({ message }) => message)
  }

  replace(this: InWrite<this>, run: RunKey, { id, delivery, message }: QueuedMessage): void {
    this.db.run('UPDATE inbox SET delivery = ?, data = ? WHERE id = ?', delivery, JSON.stringify(message), id)
    this.db.after(() => this.signals.transcriptChanged(run))
  }

  withdraw(this: InWrite<this>, run: RunKey, id: number): void {
    this.remove(id)
    this.db.after(() => this.signals.transcriptChanged(run))
  }

  remove(this: InWrite<this>, id: number): void {
    this.db.run('DELETE FROM inbox WHERE id = ?', id)
  }
}
