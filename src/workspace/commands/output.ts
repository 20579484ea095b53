import { plural, sliceWhole, stripEscapes } from '../../protocol/text'
import { clip, firstBytes, gapMark } from '../../system/clip'
import { Echoes } from './echoes'

/** Output beyond this goes to a file. */
const ORDINARY_BYTES = 24_000
const HEAD_BYTES = 2_000_000
const TAIL_BYTES = 6_000_000
const MAX_OPEN_LINE = 32_000
const MAX_STYLED = 60_000
// biome-ignore-start lint/suspicious/noControlCharactersInRegex: the escapes that go to the first column, and that set colours
const LINE_RESTART = /\r|\x1b\[[01]?G/
const STYLE = /(\x1b\[[\d;]*m)/
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: see above
/** How the terminals of macOS repeat an end of input. */
const END_ECHO = '^D\b\b'

/** What is left of bytes that are no text. */
const NOT_TEXT = /[\0\ufffd]/g

/** Text of any length, of which the middle is dropped once it is too long to keep. */
export class Capped {
  private head = ''
  /** A ring, since a long string that is cut again and again leaves many copies of itself to collect. */
  private tail: Buffer | undefined
  private tailBytes = 0
  bytes = 0

  add(text: string): void {
    const size = Buffer.byteLength(text)
    const room = HEAD_BYTES - this.bytes
    const start = size <= room ? text : firstBytes(text, room)
    this.bytes += size
    this.head += start
    if (start.length === text.length) return
    this.tail ??= Buffer.alloc(TAIL_BYTES)
    const piece = Buffer.from(text.slice(start.length)).subarray(-TAIL_BYTES)
    const fitted = piece.copy(this.tail, this.tailBytes % TAIL_BYTES)
    piece.copy(this.tail, 0, fitted)
    this.tailBytes += piece.length
  }

  get text(): string {
    const { head, tail, tailBytes } = this
    if (!tail || tailBytes <= TAIL_BYTES) return head + (tail?.toString('utf8', 0, tailBytes) ?? '')
    const oldest = tailBytes % TAIL_BYTES
    const end = Buffer.concat([tail.subarray(oldest), tail.subarray(0, oldest)]).toString()
    // The ring may begin in the middle of a character.
    return head + gapMark(tailBytes - TAIL_BYTES) + end.replace(/^\ufffd+/, '')
  }
}

/** A terminal's output as plain text. */
export class Output {
  private openLine = ''
  private kept = new Capped()
  /** The text before the first binary output, and about how much has come from there to the last. */
  private binary: { before: string; bytes: number } | undefined
  /** The same with its colours. Null once that is too long to keep. */
  private styled: string | null = ''
  private readonly echoes = new Echoes()

  get unfinished(): string {
    return render(this.openLine, stripEscapes)
  }

  /** The line that repeats these keys will not be kept. */
  expectEcho(keys: string): void {
    this.echoes.expect(keys, this.unfinished)
  }

  /** Returns the lines that this chunk completes, in colour. The last is held back, since a progress bar may yet redraw it. */
  push(chunk: string): string {
    const raw = this.openLine + chunk
    const completed = chunk.includes('\n') ? raw.lastIndexOf('\n') + 1 : 0
    const end = raw.length - completed > MAX_OPEN_LINE ? sliceWhole(raw, raw.length - 1000).length : completed
    this.openLine = raw.slice(end)
    return this.keep(raw.slice(0, end))
  }

  /**
   * Everything since the last call. If that is long, `text` has only its start and end, and all of it is in `long`.
   * Otherwise it is also given `styled` if it had colours.
   */
  take(): { text: string; styled?: string; long?: string } {
    this.keep(this.openLine)
    const { binary, kept } = this
    const styled = this.styled && STYLE.test(this.styled) ? this.styled : undefined
    const named = binary
      ? `${binary.before}[Binary output of about ${plural(binary.bytes, 'byte')} is not shown.]\n`
      : ''
    const whole = named + kept.text
    this.openLine = this.styled = ''
    this.kept = new Capped()
    this.binary = undefined
    const text = clip(whole, ORDINARY_BYTES)
    return text === whole ? { text, styled } : { text, long: whole.toWellFormed() }
  }

  private keep(raw: string): string {
    if (!isBinary(raw, this.binary !== undefined)) return this.keepText(raw)
    const start = raw.lastIndexOf('\n', raw.search(NOT_TEXT)) + 1
    const end = Math.max(raw.lastIndexOf('\0'), raw.lastIndexOf('\ufffd')) + 1
    const before = this.keepText(raw.slice(0, start))
    // A program or an archive has stretches that look like text, so these go with it.
    if (this.binary) this.binary.bytes += this.kept.bytes
    this.binary ??= { before: this.kept.text, bytes: 0 }
    this.binary.bytes += end - start
    this.kept = new Capped()
    this.styled = null
    return before + this.keepText(raw.slice(end))
  }

  private keepText(raw: string): string {
    const masked = this.echoes.expected ? raw.replace(/[^\n]+/g, (line) => this.mask(line)) : raw
    const text = render(masked, stripEscapes)
    const styled = STYLE.test(masked) ? render(masked, keepStyles) : text
    if (this.styled !== null) this.styled = this.styled.length < MAX_STYLED ? this.styled + styled : null
    this.kept.add(text)
    return styled
  }

  private mask(line: string): string {
    return this.echoes.mask(render(line, stripEscapes)) ?? line
  }
}

/** Text in an old encoding, or names with a NUL after each, have some such characters too, but fewer. */
function isBinary(raw: string, afterBinary: boolean): boolean {
  const count = raw.match(NOT_TEXT)?.length ?? 0
  return afterBinary ? count > raw.length * 0.01 : count >= 32 && count > raw.length * 0.3
}

function keepStyles(text: string): string {
  return text
    .split(STYLE)
    .map((part, index) => (index % 2 ? part : stripEscapes(part)))
    .join('')
}

/** Cleans the text, and keeps only the last drawing of a line that was redrawn. */
function render(raw: string, clean: (text: string) => string): string {
  const text = raw.replaceAll('\r\n', '\n').replaceAll(END_ECHO, '')
  if (!LINE_RESTART.test(text)) return clean(text)
  const lastDrawing = (line: string) => clean(line.split(LINE_RESTART).findLast(stripEscapes) ?? '')
  return text.split('\n').map(lastDrawing).join('\n')
}
