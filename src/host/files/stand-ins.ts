import { Refusal } from '../../protocol/errors'
import { MAX_LINE_CHARS } from './page'

/** What the engine puts in place of a provider key in every result. */
export const REDACTED = '[redacted]'

/** `read` shows stand-ins for keys and for the rest of long lines. Refuses `content` that would put them into the file. */
export function assertNoStandIns(shown: string, present: string, content: string): void {
  if (!present) return
  const refuse = (what: string) =>
    new Refusal(
      `Nothing was written: the content has ${what}, and ${shown} would lose the real text. Use edit instead.`,
    )
  if (content.split(REDACTED).length > present.split(REDACTED).length)
    throw refuse(`${REDACTED}, which read shows in place of a key`)
  const isCut = (line: string) => line.length >= MAX_LINE_CHARS && line.endsWith('…') && !present.includes(line)
  if (content.split(/\r?\n/).some(isCut)) throw refuse('a long line as read cut it, ending in …')
}
