import { isUtf8 } from 'node:buffer'
import { Refusal } from '../../protocol/errors'
import { REDACTED } from '../../protocol/text'
import { MAX_LINE_CHARS } from './page'

/** How a file holds its text. Decoding and encoding again gives the very same bytes. */
export interface Encoding {
  /** `latin1` stands for every encoding that is not Unicode: it keeps any byte as it is. */
  name: 'utf-8' | 'utf-16le' | 'utf-16be' | 'latin1'
  bom: Buffer
}

export const PLAIN_UTF8: Encoding = { name: 'utf-8', bom: Buffer.alloc(0) }

const MARKED: Encoding[] = [
  { name: 'utf-8', bom: Buffer.of(0xef, 0xbb, 0xbf) },
  { name: 'utf-16le', bom: Buffer.of(0xff, 0xfe) },
  { name: 'utf-16be', bom: Buffer.of(0xfe, 0xff) },
]
const SNIFFED_CHARS = 8000

/** Null for a binary file. */
export function decode(bytes: Buffer): { text: string; encoding: Encoding } | null {
  let encoding = MARKED.find(({ bom }) => bom.equals(bytes.subarray(0, bom.length))) ?? PLAIN_UTF8
  const body = bytes.subarray(encoding.bom.length)
  if (encoding.name !== 'utf-8' && body.length % 2 === 1) return null
  if (encoding.name === 'utf-8' && !isUtf8(body)) encoding = { ...encoding, name: 'latin1' }
  const { name } = encoding
  const text = name === 'utf-16be' ? Buffer.from(body).swap16().toString('utf16le') : body.toString(name)
  return text.slice(0, SNIFFED_CHARS).includes('\0') ? null : { text, encoding }
}

export const NOT_ASCII = /[\x80-\xff]/g

/** For `latin1` text. Bytes beyond ASCII that mostly come in runs, as in GBK or Cyrillic, are no accented letters. */
export function isMultiByte(text: string): boolean {
  const runs = text.match(/[\x80-\xff]+/g) ?? []
  return runs.join('').length >= runs.length * 1.5 && runs.length > 0
}

export function encode(text: string, { name, bom }: Encoding): Buffer {
  const foreign = name === 'latin1' && /[\u{100}-\u{10ffff}]/u.exec(text)
  if (foreign) {
    throw new Refusal(
      `The file is not in UTF-8 and cannot hold "${foreign[0]}". Use an escape sequence, or convert the file first (iconv).`,
    )
  }
  return Buffer.concat([bom, name === 'utf-16be' ? Buffer.from(text, 'utf16le').swap16() : Buffer.from(text, name)])
}

const linesOf = (text: string) => text.split(/\r?\n/)
const endingsOf = (text: string) => text.match(/\r?\n/g) ?? []

/**
 * Gives `text`, which a model wrote with bare newlines, the line endings of the `original` that it replaces. Lines that
 * stay keep theirs, and a new line ends like the one before it, or with `usual` if there is nothing to go by.
 */
export function restoreEndings(text: string, original: string, usual = '\n'): string {
  if (text.includes('\r')) return text
  const endings = endingsOf(original)
  let ending = endings[0] ?? usual
  if (endings.every((other) => other === ending)) return text.replaceAll('\n', ending)

  const lines = linesOf(text)
  const sources = sourcesOf(lines, linesOf(original))
  const ended = lines.slice(0, -1).map((line, index) => {
    ending = endings[sources[index] ?? -1] ?? ending
    return line + ending
  })
  return ended.join('') + lines.at(-1)
}

/** For each line, the number of the old line that it continues, if any. */
function sourcesOf(lines: string[], old: string[]): (number | undefined)[] {
  if (lines.length === old.length) return [...lines.keys()]
  const shorter = Math.min(lines.length, old.length)
  let head = 0
  while (head < shorter && lines[head] === old[head]) head++
  let tail = 0
  while (head + tail < shorter && lines.at(-1 - tail) === old.at(-1 - tail)) tail++
  const between = Map.groupBy([...old.keys()].slice(head, old.length - tail), (index) => old[index])
  return lines.map((line, index) => {
    if (index < head) return index
    return index >= lines.length - tail ? index + old.length - lines.length : between.get(line)?.shift()
  })
}

/** The ending of the line at `offset`, or of the one before if it has none. */
export function endingAt(text: string, offset: number): string {
  const next = text.indexOf('\n', offset)
  return text[(next < 0 ? text.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n'
}

/** Maps offsets, given in rising order, from the text with bare newlines back to `original`. */
export function offsetsInto(original: string): (offset: number) => number {
  let dropped = 0
  let next = original.indexOf('\r\n')
  return (offset) => {
    while (next >= 0 && next - dropped < offset) {
      dropped++
      next = original.indexOf('\r\n', next + 2)
    }
    return offset + dropped
  }
}

// Results show stand-ins for secrets and for the rest of long lines. Neither may end up in a file.

const marksIn = (text: string) => text.split(REDACTED).length - 1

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
