import { randomInt } from 'node:crypto'
import { type InWrite, Table } from './table'

/** Without the letters that are easily misread, and without `s`, so that no tree's id looks like a run's. */
const ALPHABET = '23456789abcdefghjkmnpqrtuvwxyz'

export function newTreeId(): string {
  return Array.from({ length: 8 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('')
}

export class Trees extends Table {
  /** A tree forked from another counts on from it, since its inherited history names that one's runs. */
  create(this: InWrite<this>, id: string, owner: string, forkedFrom: string | null = null): void {
    this.db.run(
      'INSERT INTO trees VALUES (?, coalesce((SELECT next_run FROM trees WHERE id = ?), 1), ?)',
      id,
      forkedFrom,
      owner,
    )
  }

  nextRunId(this: InWrite<this>, tree: string): string {
    return `s${this.db.value('UPDATE trees SET next_run = next_run + 1 WHERE id = ? RETURNING next_run - 1', tree)}`
  }

  /** The next run gets an id above `number`. */
  skipRunIds(this: InWrite<this>, tree: string, number: number): void {
    this.db.run('UPDATE trees SET next_run = ? WHERE id = ?', number + 1, tree)
  }

  ownerOf(tree: string): string | null {
    return this.db.value<string | null>('SELECT owner FROM trees WHERE id = ?', tree) ?? null
  }

  owned(): { id: string; owner: string }[] {
    return this.db.all('SELECT id, owner FROM trees WHERE owner IS NOT NULL')
  }

  setOwner(this: InWrite<this>, tree: string, owner: string | null): void {
    this.db.run('UPDATE trees SET owner = ? WHERE id = ?', owner, tree)
  }
}
