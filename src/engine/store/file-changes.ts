import type { MessageChanges } from '../../protocol/api/changes'
import type { RunKey } from '../../protocol/ids'
import type { Run } from '../../protocol/runs'
import type { Version } from '../../protocol/snapshots'
import { type InWrite, Table } from './table'

/** Null stands for no file. */
export interface Change {
  path: string
  before: Version | null
  after: Version | null
}

export interface StoredChange extends Change {
  id: number
  run: RunKey
  conversation: RunKey
  root: string
}

/** Who made a change, in which root, and for which of the person's messages. */
export type Author = Pick<Run, 'key' | 'tree' | 'conversation' | 'project' | 'root' | 'messageId'>

const CHANGES = `SELECT json_set(versions, '$.id', id, '$.run', run, '$.conversation', conversation, '$.root', root, '$.path', path)
  FROM file_changes`

export class FileChanges extends Table {
  add(
    this: InWrite<this>,
    { key, tree, conversation, messageId, root }: Author,
    { path, before, after }: Change,
  ): void {
    this.db.run(
      'INSERT INTO file_changes (run, conversation, message_id, root, path, versions) VALUES (?, ?, ?, ?, ?, ?)',
      [key, conversation, messageId, root, path],
      JSON.stringify({ before, after }),
    )
    this.announce(tree)
  }

  addGap(this: InWrite<this>, { key, tree, conversation, messageId }: Author, reason: string): void {
    this.db.run('INSERT OR IGNORE INTO change_gaps VALUES (?, ?, ?, ?)', key, messageId, reason, conversation)
    this.announce(tree)
  }

  /** Oldest first, without what was undone. */
  ofRun(run: RunKey): StoredChange[] {
    return this.db.records(`${CHANGES} WHERE run = ? AND NOT undone ORDER BY id`, run)
  }

  /** What a message changed in a conversation's own folder and its project, oldest first. */
  ofMessage({ root, project }: Run, messageId: number, undone: boolean): StoredChange[] {
    const where = 'WHERE message_id = ? AND root IN (?, ?) AND undone = ? ORDER BY id'
    return this.db.records(`${CHANGES} ${where}`, messageId, root, project, Number(undone))
  }

  setUndone(this: InWrite<this>, tree: string, changes: StoredChange[], undone: boolean): void {
    const ids = JSON.stringify(changes.map(({ id }) => id))
    this.db.run('UPDATE file_changes SET undone = ? WHERE id IN (SELECT value FROM json_each(?))', Number(undone), ids)
    this.announce(tree)
  }

  countsByRun(conversation: RunKey): { run: RunKey; files: number }[] {
    return this.db.all(
      'SELECT run, count(DISTINCT path) AS files FROM file_changes WHERE conversation = ? AND NOT undone GROUP BY run',
      conversation,
    )
  }

  countsByMessage({ key, root, project }: Run): Omit<MessageChanges, 'problems'>[] {
    return this.db.all(
      `SELECT message_id AS messageId, count(DISTINCT path) FILTER (WHERE NOT undone) AS files, count(DISTINCT path) FILTER (WHERE undone) AS undone
       FROM file_changes WHERE root IN ($root, $project) AND message_id IN (
         SELECT message_id FROM file_changes WHERE conversation = $key UNION SELECT data ->> 'messageId' FROM runs WHERE source = $key)
       GROUP BY message_id`,
      { key, root, project },
    )
  }

  gaps(conversation: RunKey): { run: RunKey; messageId: number; reason: string }[] {
    return this.db.all(
      'SELECT run, message_id AS messageId, reason FROM change_gaps WHERE conversation = ?',
      conversation,
    )
  }

  private announce(tree: string): void {
    this.db.after(() => this.signals.treeChanged(tree))
  }
}
