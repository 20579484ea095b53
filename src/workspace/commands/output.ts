import { plural, sliceWhole, stripEscapes } from '../../protocol/text'
import { firstBytes, lastBytes } from '../../system/clip'
import { Echoes } from './echoes'

const HEAD_BYTES = 15_000
const TAIL_BYTES = 30_000
const MAX_OPEN_LINE = 32_000
const MAX_STYLED = 60_000
// biome-ignore-start lint/suspicious/noControlCharactersInRegex: the escapes that go to the first column, and that set colours
const LINE_RESTART = /\r|\x1b\[[01]?G/
const STYLE = /(\x1b\[[\d;]*m)/
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: see above
/** How the terminals of macOS repeat an end of input. */
const END_ECHO = '^D\b\b'

/** A terminal's output as plain text, of which only the start and the end are kept. */
export class Output {
  private openLine = ''
  private head = ''
  private tail = ''
  private bytes = 0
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

  /** Everything since the last call. It is also given `styled` if it had colours and is whole. */
  take(): { text: string; styled?: string } {
    this.keep(this.openLine)
    const styled = this.styled && STYLE.test(this.styled) ? this.styled : undefined
    const head = firstBytes(this.head, HEAD_BYTES)
    const tail = lastBytes(this.head.slice(head.length) + this.tail, TAIL_BYTES)
    const missing = this.bytes - Buffer.byteLength(head) - Buffer.byteLength(tail)
    this.openLine = this.head = this.tail = this.styled = ''
    this.bytes = 0
    if (missing <= 0) return { text: head + tail, styled }
    return {
      text: `${head}\n[… ${plural(missing, 'byte')} left out. To see them, filter the output or send it to a file …]\n${tail}`,
    }
  }

  private keep(raw: string): string {
    const masked = this.echoes.expected ? raw.replace(/[^\n]+/g, (line) => this.mask(line)) : raw
    const text = render(masked, stripEscapes)
    const styled = STYLE.test(masked) ? render(masked, keepStyles) : text
    if (this.styled !== null) this.styled = this.styled.length < MAX_STYLED ? this.styled + styled : null
    this.bytes += Buffer.byteLength(text)
    if (this.head.length < HEAD_BYTES) this.head += text
    else this.tail += text
    if (this.tail.length > TAIL_BYTES * 4) this.tail = this.tail.slice(-TAIL_BYTES - 1)
    return styled
  }

  private mask(line: string): string {
    return this.echoes.mask(render(line, stripEscapes)) ?? line
  }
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
