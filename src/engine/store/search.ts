import type { SearchHit } from '../../protocol/api/views'
import { callsOf, type Message, textOf } from '../../protocol/messages'
import { Table } from './table'

const BATCH = 500
const MAX_HITS = 50

/** The input of these tools is written for a reader: a structured result, or a question. */
const WRITING_TOOLS = ['submit', 'ask_user']

/** These scripts put no spaces between words, so each character is a token, and a word is found as a phrase. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu
const BREAK = '\u200b'
const withBreaks = (text: string) => text.replace(UNSPACED, `${BREAK}$&${BREAK}`)

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return typeof value === 'object' && value ? Object.values(value).flatMap(stringsIn) : []
}

function searchable(message: Message): string {
  if (message.role === 'result') return message.details?.summary === 'answered' ? message.text : ''
  if (message.role === 'assistant') {
    const inputs = callsOf(message).flatMap(({ name, input }) => (WRITING_TOOLS.includes(name) ? stringsIn(input) : []))
    return [textOf(message), ...inputs].join('\n').trim()
  }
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
    const words = withBreaks(text).match(/[^\s\0]+/g)
    if (!words) return []
    await this.catchUp()
    return this.db.all(
      `SELECT runs.key AS run, runs.data ->> 'label' AS label, runs.conversation, root.data ->> 'label' AS title,
              messages.id AS message, at, replace(snippet(search, 0, '', '', '…', 24), '${BREAK}', '') AS snippet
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
      `SELECT id, iif(role = 'result' AND data ->> 'tool' != 'ask_user', NULL, data) AS data FROM messages
       WHERE id > (SELECT indexed_to FROM search_progress) ORDER BY id LIMIT ${BATCH}`,
    )
    for (const { id, data } of rows) {
      const text = data && searchable(JSON.parse(data))
      if (text) this.db.run('INSERT INTO search (rowid, text) VALUES (?, ?)', id, withBreaks(text))
    }
    this.db.run('UPDATE search_progress SET indexed_to = max(indexed_to, ?)', rows.at(-1)?.id ?? 0)
  }
}
