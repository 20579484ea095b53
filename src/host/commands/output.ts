import { plural, sliceWhole, stripEscapes } from '../../protocol/text'
import { firstBytes, lastBytes } from '../clip'

const HEAD_BYTES = 15_000
const TAIL_BYTES = 30_000
const MAX_OPEN_LINE = 32_000
// biome-ignore lint/suspicious/noControlCharactersInRegex: the escape that moves the cursor to the first column
const LINE_RESTART = /\r|\x1b\[[01]?G/

/** A terminal's output as plain text, of which only the start and the end are kept. */
export class Output {
  private openLine = ''
  private head = ''
  private tail = ''
  private bytes = 0

  /** Returns the lines that this chunk completes. The last is held back, since a progress bar may yet redraw it. */
  push(chunk: string): string {
    const raw = this.openLine + chunk
    const completed = chunk.includes('\n') ? raw.lastIndexOf('\n') + 1 : 0
    const end = raw.length - completed > MAX_OPEN_LINE ? sliceWhole(raw, raw.length - 1000).length : completed
    this.openLine = raw.slice(end)
    return this.keep(raw.slice(0, end))
  }

  /** Everything since the last call. */
  take(): string {
    this.keep(this.openLine)
    const head = firstBytes(this.head, HEAD_BYTES)
    const tail = lastBytes(this.head.slice(head.length) + this.tail, TAIL_BYTES)
    const missing = this.bytes - Buffer.byteLength(head) - Buffer.byteLength(tail)
    this.openLine = this.head = this.tail = ''
    this.bytes = 0
    if (missing <= 0) return head + tail
    return `${head}\n[… ${plural(missing, 'byte')} left out. To see them, filter the output or send it to a file …]\n${tail}`
  }

  private keep(raw: string): string {
    const text = render(raw)
    this.bytes += Buffer.byteLength(text)
    if (this.head.length < HEAD_BYTES) this.head += text
    else this.tail += text
    if (this.tail.length > TAIL_BYTES * 4) this.tail = this.tail.slice(-TAIL_BYTES - 1)
    return text
  }
}

/** Drops escapes, and keeps only the last drawing of a line that was redrawn. */
function render(raw: string): string {
  const text = raw.replaceAll('\r\n', '\n')
  if (!LINE_RESTART.test(text)) return stripEscapes(text)
  const lastDrawing = (line: string) => line.split(LINE_RESTART).map(stripEscapes).findLast(Boolean) ?? ''
  return text.split('\n').map(lastDrawing).join('\n')
}
