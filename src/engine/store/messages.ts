import { createHash } from 'node:crypto'
import type { RunKey } from '../../protocol/ids'
import {
  callsOf,
  type EpochMessage,
  type Message,
  type Prompt,
  type StoredMessage,
  type ToolCall,
} from '../../protocol/messages'
import type { Run } from '../../protocol/runs'
import { type InWrite, Table } from './table'

export interface Moment {
  id: number
  role: 'assistant' | 'result'
  at: number
}

type Row = Omit<StoredMessage, 'message'> & { data: string }

/** Walks back from message `$from` for as long as `condition` holds of the message just reached. */
const walkBack = (condition: string) => `
  WITH RECURSIVE chain (id, prev, role, length) AS (
    SELECT id, prev, role, 1 FROM messages WHERE id = $from
    UNION ALL SELECT messages.id, messages.prev, messages.role, length + 1
    FROM chain JOIN messages ON messages.id = chain.prev WHERE ${condition})`
const READ_CHAIN = 'SELECT id, run, at, data FROM chain JOIN messages USING (id) ORDER BY id'

const hashes = new WeakMap<Prompt, string>()

/** Histories. Every list that comes back is oldest first. */
export class Messages extends Table {
  insert(this: InWrite<this>, run: Pick<Run, 'key' | 'head'>, message: Message, at = Date.now()): number {
    this.db.after(() => this.signals.transcriptChanged(run.key))
    return this.db.run(
      'INSERT INTO messages (prev, run, role, at, data) VALUES (?, ?, ?, ?, ?)',
      [run.head, run.key, message.role],
      [at, JSON.stringify(message)],
    )
  }

  /** The `limit` messages that end with `from`. */
  page(from: number | null, limit: number): StoredMessage[] {
    return this.read(`${walkBack('length < $limit')} ${READ_CHAIN}`, { from, limit })
  }

  /** The messages that follow `after`, up to and with `from`. */
  between(after: number, from: number | null): StoredMessage[] {
    if (from === null || from <= after) return []
    return this.read(`${walkBack('chain.prev > $after')} ${READ_CHAIN}`, { from, after })
  }

  /** As `between`, without reading the messages themselves. */
  rolesBetween(after: number, from: number | null): { id: number; role: Message['role'] }[] {
    return this.db.all(`${walkBack('chain.prev > $after')} SELECT id, role FROM chain WHERE id > $after ORDER BY id`, {
      from,
      after,
    })
  }

  /** The files that were read or changed in that stretch. */
  pathsBetween(after: number, from: number | null): string[] {
    return this.db.column(
      `${walkBack('chain.prev > $after')} SELECT DISTINCT data ->> '$.details.path' AS path
       FROM chain JOIN messages USING (id) WHERE id > $after AND chain.role = 'result' AND path IS NOT NULL`,
      { from, after },
    )
  }

  /** The runs that calls started or dealt with, and those that reported, up to and with `from`. */
  runsNamed(from: number): RunKey[] {
    return this.db.column(
      `${walkBack('TRUE')} SELECT named.value FROM chain JOIN messages USING (id),
         json_each(data, iif(chain.role = 'result', '$.details.runs', '$.runs')) AS named
       WHERE chain.role IN ('result', 'user') ORDER BY chain.id`,
      { from },
    )
  }

  /** What the model sees: everything from the latest compaction on. */
  context(from: number | null): Message[] {
    const compacted = "(SELECT data ->> 'reason' FROM messages WHERE id = chain.id) = 'compaction'"
    const sql = `${walkBack(`NOT (chain.role = 'epoch' AND ${compacted})`)} ${READ_CHAIN}`
    return this.read(sql, { from }).map(({ message }) => message)
  }

  /** From the latest message in this role on; the whole history if there is none. */
  sinceLast(role: Message['role'], from: number | null): StoredMessage[] {
    return this.read(`${walkBack('chain.role != $role')} ${READ_CHAIN}`, { from, role })
  }

  /** The calls of the latest reply that have no result. What follows that reply may be huge, and is not read. */
  openCalls(from: number | null): ToolCall[] {
    const rows = this.db.all<{ reply: string | null; answered: string | null }>(
      `${walkBack("chain.role != 'assistant'")}
       SELECT iif(chain.role = 'assistant', data, NULL) AS reply, iif(chain.role = 'result', data ->> 'callId', NULL) AS answered
       FROM chain JOIN messages USING (id) WHERE chain.role IN ('assistant', 'result')`,
      { from },
    )
    const answered = new Set(rows.map((row) => row.answered))
    return rows.flatMap(({ reply }) => (reply ? callsOf(JSON.parse(reply)) : [])).filter(({ id }) => !answered.has(id))
  }

  /** The first messages that the run wrote itself. */
  firstOf(run: RunKey, limit: number): StoredMessage[] {
    return this.read('SELECT id, run, at, data FROM messages WHERE run = ? ORDER BY id LIMIT ?', run, limit)
  }

  /** The text of the run's newest context message after `after` that begins with `opening`. */
  latestContext(run: RunKey, after: number | null, opening: string): string | undefined {
    return this.db.value(
      `SELECT data ->> 'text' AS text FROM messages
       WHERE run = ? AND id > ? AND role = 'user' AND data ->> 'source' = 'context' AND instr(text, ?) = 1 ORDER BY id DESC`,
      [run, after, opening],
    )
  }

  /** When the run's own replies and results came. */
  momentsOf(run: RunKey): Moment[] {
    return this.db.all(
      "SELECT id, role, at FROM messages WHERE run = ? AND role IN ('assistant', 'result') ORDER BY id",
      run,
    )
  }

  hasEdits(run: RunKey): boolean {
    const sql = "SELECT 1 FROM messages WHERE run = ? AND role = 'result' AND data ->> '$.details.diff' IS NOT NULL"
    return this.db.value(sql, run) !== undefined
  }

  before(id: number): number | null {
    return this.db.value<number | null>('SELECT prev FROM messages WHERE id = ?', id) ?? null
  }

  /** The id of the message that opened the epoch in which `from` lies. */
  epochAt(from: number): number {
    return this.db.value(`${walkBack("chain.role != 'epoch'")} SELECT min(id) FROM chain`, { from }) as number
  }

  epoch(id: number | null): EpochMessage {
    return this.db.records('SELECT data FROM messages WHERE id = ?', id)[0] as EpochMessage
  }

  prompt(hash: string): Prompt {
    return this.db.records('SELECT data FROM prompts WHERE hash = ?', hash)[0] as Prompt
  }

  /** Returns its hash. */
  savePrompt(this: InWrite<this>, prompt: Prompt): string {
    const hash = hashes.get(prompt) ?? createHash('sha256').update(JSON.stringify(prompt)).digest('base64url')
    hashes.set(prompt, hash)
    if (!this.db.value('SELECT 1 FROM prompts WHERE hash = ?', hash)) {
      this.db.run('INSERT INTO prompts VALUES (?, ?)', hash, JSON.stringify(prompt))
    }
    return hash
  }

  /** Deletes the histories of deleted runs, given their newest messages, but leaves to a fork what it inherited. */
  collect(this: InWrite<this>, heads: (number | null)[]): void {
    const orphans = this.db.all<{ id: number; heir: RunKey | null }>(
      `WITH RECURSIVE
         theirs (id) AS (SELECT value FROM json_each(?) UNION SELECT prev FROM messages JOIN theirs USING (id)),
         inherited (id, fork) AS (
           SELECT data ->> '$.fork.at', key FROM runs WHERE source IS NOT NULL AND source NOT IN (SELECT key FROM runs)
           UNION ALL SELECT prev, fork FROM messages JOIN inherited USING (id))
       SELECT id, heir FROM theirs JOIN messages USING (id)
         LEFT JOIN (SELECT id, min(fork) AS heir FROM inherited GROUP BY id) USING (id)
       WHERE run NOT IN (SELECT key FROM runs)`,
      JSON.stringify(heads),
    )
    for (const { id, heir } of orphans) if (heir) this.db.run('INSERT OR REPLACE INTO heirs VALUES (?, ?)', id, heir)
    const unused = JSON.stringify(orphans.flatMap(({ id, heir }) => (heir ? [] : id)))
    for (const table of ['messages', 'search'])
      this.db.run(`DELETE FROM ${table} WHERE rowid IN (SELECT value FROM json_each(?))`, unused)
    this.db.run(
      "DELETE FROM prompts WHERE NOT EXISTS (SELECT 1 FROM messages WHERE role = 'epoch' AND messages.data ->> 'prompt' = +hash)",
    )
  }

  private read(sql: string, ...params: unknown[]): StoredMessage[] {
    return this.db.all<Row>(sql, ...params).map(({ id, run, at, data }) => ({ id, run, at, message: JSON.parse(data) }))
  }
}
