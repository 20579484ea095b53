import type { ApiOutput } from '../../protocol/api'
import type { RunKey } from '../../protocol/ids'
import type { Grant } from '../../protocol/permissions'
import { Table } from './table'

/** What the person allowed on approval cards, for one conversation or always. */
export class Grants extends Table {
  add(conversation: RunKey | null, { tool, pattern }: Grant): void {
    this.db.run(
      `INSERT INTO grants (conversation, tool, pattern) SELECT $conversation, $tool, $pattern
       EXCEPT SELECT conversation, tool, pattern FROM grants`,
      { conversation, tool, pattern },
    )
    this.db.after(() => this.signals.setupChanged())
  }

  /** Those that hold always or in any of these conversations. */
  heldIn(conversations: RunKey[]): Grant[] {
    return this.db.all(
      'SELECT tool, pattern FROM grants WHERE conversation IS NULL OR conversation IN (SELECT value FROM json_each(?))',
      JSON.stringify(conversations),
    )
  }

  list(): ApiOutput<'grants'> {
    return this.db.all(
      `SELECT id, grants.conversation, tool, pattern, data ->> 'label' AS title
       FROM grants LEFT JOIN runs ON key = grants.conversation ORDER BY id`,
    )
  }

  revoke(id: number): void {
    this.db.run('DELETE FROM grants WHERE id = ?', id)
    this.db.after(() => this.signals.setupChanged())
  }
}
