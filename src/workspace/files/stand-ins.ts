import { Refusal } from '../../protocol/errors'
import { REDACTED } from '../../protocol/text'
import { MAX_LINE_CHARS } from './page'

// Results show stand-ins for secrets and for the rest of long lines. Neither may end up in a file.

const marksIn = (text: string) => text.split(REDACTED).length - 1
const linesOf = (text: string) => text.split(/\r?\n/)

/** Refuses a change that adds a redaction mark, unless it is the run's own word and takes the place of no value. */
export function assertNoNewMark(shown: string, present: string, content: string, isOwn = false): void {
  if (!content.includes(REDACTED) || marksIn(content) <= marksIn(present)) return
  if (!isOwn) throw markRefusal(shown)
  assertNoMarkForValue(shown, present, linesOf(content))
}

function assertNoMarkForValue(shown: string, present: string, lines: string[]): void {
  const changed = lines.filter((line) => line.includes(REDACTED) && !present.includes(line))
  if (changed.some((line) => linesOf(present).some((real) => standsFor(line, real) && !lines.includes(real))))
    throw markRefusal(shown)
}

/** Refuses a whole new `content` in which a line of the file has come back as `read` showed it. */
export function assertNoStandIns(shown: string, present: string, content: string): void {
  if (!present) return
  const lines = linesOf(content)
  assertNoMarkForValue(shown, present, lines)
  if (lines.some((line) => line.length >= MAX_LINE_CHARS && line.endsWith('…') && !present.includes(line))) {
    throw new Refusal(
      `Nothing was written: the content has a long line as read cut it, ending in …, and ${shown} would lose the real text. Use edit instead.`,
    )
  }
}

function standsFor(line: string, real: string): boolean {
  const parts = line.split(REDACTED)
  const [before = '', after = ''] = [parts[0], parts.at(-1)]
  return real !== '' && marksIn(real) < marksIn(line) && real.startsWith(before) && real.endsWith(after)
}

function markRefusal(shown: string): Refusal {
  return new Refusal(
    `Nothing was written: ${REDACTED} stands for a secret that you cannot see, and must not get into ${shown}. Use edit on the text around a secret. For a marker of your own, choose another spelling.`,
  )
}
