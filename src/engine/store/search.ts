import type { SearchHit } from '../../protocol/api/views'
import { type Message, textOf } from '../../protocol/messages'
import { Table } from './table'

const BATCH = 500
const MAX_HITS = 50

function searchable(message: Message): string {
  if (message.role === 'assistant') return textOf(message)
  const written = message.role === 'user' && ['person', 'assignment', 'parent', 'fork'].includes(message.source)
  return written ? (message.shown ?? message.text) : ''
}

/** Full-text search over what people and agents wrote. Indexing trails behind, to keep it out of every turn. */
export class Search extends Table {
  async catchUp(): Promise<void> {
    const isBehind = () => this.db.value('SELECT 1 FROM messages, search_progress WHERE id > indexed_to')
    while (isBehind()) await this.db.write(() => this.indexSome())
  }

  /** Newest first. Any text is a safe query: each word must occur, and the last may be unfinished. */
  async find(text: string, project?: string): Promise<SearchHit[]> {
    const words = text.match(/[^\s\0]+/g)
    if (!words) return []
    await this.catchUp()
    return this.db.all(
      `SELECT runs.key AS run, runs.data ->> 'label' AS label, runs.conversation, root.data ->> 'label' AS title,
              messages.id AS message, at, snippet(search, 0, '', '', '…', 24) AS snippet
       FROM search JOIN messages ON messages.id = search.rowid LEFT JOIN heirs ON heirs.message = messages.id
         JOIN runs ON runs.key = coalesce(heir, messages.run)
         JOIN runs AS root ON root.key = runs.conversation
       WHERE search MATCH $query AND ($project IS NULL OR runs.project = $project)
       ORDER BY search.rowid DESC LIMIT ${MAX_HITS}`,
      { query: `${words.map((word) => `"${word.replaceAll('"', '""')}"`).join(' ')}*`, project: project ?? null },
    )
  }

  private indexSome(): void {
    const rows = this.db.all<{ id: number; data: string | null }>(
      `SELECT id, iif(role = 'result', NULL, data) AS data FROM messages
       WHERE id > (SELECT indexed_to FROM search_progress) ORDER BY id LIMIT ${BATCH}`,
    )
    for (const { id, data } of rows) {
      const text = data && searchable(JSON.parse(data))
      if (text) this.db.run('INSERT INTO search (rowid, text) VALUES (?, ?)', id, text)
    }
    this.db.run('UPDATE search_progress SET indexed_to = max(indexed_to, ?)', rows.at(-1)?.id ?? 0)
  }
}
