import { type InWrite, Table } from './table'

export interface Command {
  name: string
  input: unknown
}

export type CommandOutcome = { value?: unknown } | { refusal: string }

/** Calls that one process leaves for the engine that drives a tree. */
export class Commands extends Table {
  add(this: InWrite<this>, tree: string, command: Command): number {
    return this.db.run('INSERT INTO commands (tree, data) VALUES (?, ?)', tree, JSON.stringify(command))
  }

  waitingFor(owner: string): (Command & { id: number; tree: string })[] {
    return this.db.records(
      `SELECT json_set(data, '$.id', commands.id, '$.tree', tree) FROM commands JOIN trees ON trees.id = tree
       WHERE owner = ? AND outcome IS NULL ORDER BY commands.id`,
      owner,
    )
  }

  settle(this: InWrite<this>, id: number, outcome: CommandOutcome): void {
    this.db.run('UPDATE commands SET outcome = ? WHERE id = ?', JSON.stringify(outcome), id)
  }

  /** Undefined while it waits. */
  outcomeOf(id: number): CommandOutcome | 'dropped' | undefined {
    const [outcome] = this.db.column<string | null>('SELECT outcome FROM commands WHERE id = ?', id)
    if (outcome === undefined) return 'dropped'
    return outcome === null ? undefined : JSON.parse(outcome)
  }

  remove(this: InWrite<this>, id: number): void {
    this.db.run('DELETE FROM commands WHERE id = ?', id)
  }

  /** Drops what a tree's last engine never got to. A sender that is still there sends it again. */
  dropWaiting(this: InWrite<this>, tree: string): void {
    this.db.run('DELETE FROM commands WHERE tree = ? AND outcome IS NULL', tree)
  }
}
