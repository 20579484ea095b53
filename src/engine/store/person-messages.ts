import { type InWrite, Table } from './table'

/** Gives each message from the person an id when it is sent, which may be long before it enters a history. */
export class PersonMessages extends Table {
  create(this: InWrite<this>): number {
    return this.db.run('INSERT INTO person_messages DEFAULT VALUES')
  }

  /** How many subagents it has set off, at any depth. */
  launched(id: number): number {
    return this.db.value('SELECT launched FROM person_messages WHERE id = ?', id) as number
  }

  addLaunched(this: InWrite<this>, id: number, count: number): void {
    this.db.run('UPDATE person_messages SET launched = launched + ? WHERE id = ?', count, id)
  }
}
