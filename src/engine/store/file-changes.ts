import type { MessageChanges } from '../../protocol/api/changes'
import type { RunKey } from '../../protocol/ids'
import type { Run } from '../../protocol/runs'
import type { Change, Version } from '../../protocol/snapshots'
import { type InWrite, Table } from './table'

/** The work of a run that an apply brought in, as two snapshots. */
export interface AppliedWork {
  run: RunKey
  base: string
  result: string
}

export interface RecordedChange extends Change {
  /** It was found after a command or a crash, and may be someone else's. */
  unsure?: boolean
  /** The file came from a place that is not watched. */
  arrived?: boolean
  /** For a change that Offshoot itself made: the write, and the work that it applied. */
  write?: string
  applied?: AppliedWork[]
  /** It is from store format 1, which did not record folders. */
  withoutFolders?: boolean
  /** When a command's change was found. */
  foundAt?: number
}

export interface StoredChange extends RecordedChange {
  id: number
  run: RunKey
  messageId: number
  root: string
  undone: number
}

/** Who made a change, in which root, and for which of the person's messages. */
export type Author = Pick<Run, 'key' | 'tree' | 'conversation' | 'project' | 'root' | 'messageId'>

const CHANGES = `SELECT json_set(versions, '$.id', id, '$.run', run, '$.messageId', message_id, '$.undone', undone, '$.root', root, '$.path', path)
  FROM file_changes`
const IS_FILE = `(coalesce(versions ->> '$.before.id', 'folder') != 'folder' OR coalesce(versions ->> '$.after.id', 'folder') != 'folder')`
const IN_LIST = 'IN (SELECT value FROM json_each(?))'
const KNOWN_FOR_MS = 86_400_000

export class FileChanges extends Table {
  add(
    this: InWrite<this>,
    { key, tree, conversation, messageId, root }: Author,
    { path, ...rest }: RecordedChange,
  ): void {
    this.db.run(
      'INSERT INTO file_changes (run, conversation, message_id, root, path, versions) VALUES (?, ?, ?, ?, ?, ?)',
      [key, conversation, messageId, root, path],
      JSON.stringify(rest),
    )
    this.announce(tree)
  }

  replace(this: InWrite<this>, { id, run, messageId, undone, root, path, ...rest }: StoredChange): void {
    this.db.run('UPDATE file_changes SET versions = ? WHERE id = ?', JSON.stringify(rest), id)
  }

  remove(this: InWrite<this>, tree: string, ids: number[]): void {
    this.db.run(`DELETE FROM file_changes WHERE id ${IN_LIST}`, JSON.stringify(ids))
    this.announce(tree)
  }

  /** Work that is applied anew can no longer be redone. */
  removeUndoneApplies(this: InWrite<this>, run: RunKey): void {
    this.db.run(`DELETE FROM file_changes WHERE run = ? AND undone AND versions ->> 'applied' IS NOT NULL`, run)
  }

  /** A command of another engine may have been credited with this write since it began. That is taken back. */
  noteWrite(this: InWrite<this>, path: string, version: Version | null, began: number): void {
    this.db.run('REPLACE INTO known_writes VALUES (?, ?, ?)', path, JSON.stringify(version), Date.now())
    const credited = `path = ? AND versions ->> 'foundAt' > ? AND versions ->> '$.after.id' IS ?`
    this.db.run(`DELETE FROM file_changes WHERE ${credited}`, path, began, version?.id ?? null)
  }

  forgetWrite(this: InWrite<this>, path: string): void {
    this.db.run('DELETE FROM known_writes WHERE path = ?', path)
  }

  forgetOldWrites(this: InWrite<this>): void {
    this.db.run('DELETE FROM known_writes WHERE at < ?', Date.now() - KNOWN_FOR_MS)
  }

  knownWrite(path: string, since: number): { version: Version | null } | undefined {
    const [version] = this.db.records<Version | null>(
      'SELECT version FROM known_writes WHERE path = ? AND at > ?',
      path,
      since,
    )
    return version === undefined ? undefined : { version }
  }

  lastId(): number {
    return this.db.value<number>('SELECT max(id) FROM file_changes') ?? 0
  }

  latestTo(path: string, afterId: number): StoredChange | undefined {
    return this.db.records<StoredChange>(
      `${CHANGES} WHERE path = ? AND id > ? ORDER BY id DESC LIMIT 1`,
      path,
      afterId,
    )[0]
  }

  conversations(): RunKey[] {
    return this.db.column('SELECT DISTINCT conversation FROM file_changes')
  }

  ofConversation(conversation: RunKey): StoredChange[] {
    return this.db.records(`${CHANGES} WHERE conversation = ? ORDER BY id`, conversation)
  }

  /** All changes to the paths that one run changed more than once for a message. */
  repeatedIn(conversation: RunKey): StoredChange[] {
    const paths =
      'SELECT path FROM file_changes WHERE conversation = $conversation GROUP BY run, message_id, path HAVING count(*) > 1'
    return this.db.records(`${CHANGES} WHERE conversation = $conversation AND path IN (${paths}) ORDER BY id`, {
      conversation,
    })
  }

  /** The ids of the versions that changes refer to, in one project or in all. */
  copies(project?: string): string[] {
    const from = "FROM file_changes JOIN runs ON key = run WHERE $project IN (project, '')"
    const sql = `SELECT versions ->> '$.before.id' ${from} UNION SELECT versions ->> '$.after.id' ${from}`
    return this.db.column<string>(sql, { project: project ?? '' }).filter(Boolean)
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

  setUndone(this: InWrite<this>, tree: string, ids: number[], undone: boolean): void {
    this.db.run(`UPDATE file_changes SET undone = ? WHERE id ${IN_LIST}`, Number(undone), JSON.stringify(ids))
    this.announce(tree)
  }

  countsByRun(conversation: RunKey): { run: RunKey; files: number }[] {
    return this.db.all(
      `SELECT run, count(DISTINCT path) AS files FROM file_changes WHERE conversation = ? AND NOT undone AND ${IS_FILE} GROUP BY run`,
      conversation,
    )
  }

  countsByMessage({ key, root, project }: Run): Omit<MessageChanges, 'problems'>[] {
    // Folders count only for a message that changed nothing else.
    const count = (which: string) =>
      `iif(max(${IS_FILE}), count(DISTINCT path) FILTER (WHERE ${which} AND ${IS_FILE}), count(DISTINCT path) FILTER (WHERE ${which}))`
    return this.db.all(
      `SELECT message_id AS messageId, ${count('NOT undone')} AS files, ${count('undone')} AS undone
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
