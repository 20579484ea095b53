import { sliceWhole } from '../../protocol/text'

export const MAX_LINE_CHARS = 2000

/** Collects a window of numbered lines from text that arrives in pieces, holding on to nothing outside it. */
export class Page {
  readonly lines: string[] = []
  /** How many lines have gone by. */
  seen = 0
  /** A line past the window has been met. */
  hasMore = false
  hasCutLine = false
  private partial = ''

  constructor(
    private readonly first: number,
    private readonly limit: number,
    private room: number,
  ) {}

  push(text: string): void {
    let start = 0
    for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
      this.addLine(this.partial + text.slice(start, end))
      this.partial = ''
      start = end + 1
    }
    this.partial = (this.partial + text.slice(start)).slice(0, MAX_LINE_CHARS + 2)
  }

  end(): void {
    if (this.partial) this.addLine(this.partial)
  }

  private addLine(raw: string): void {
    if (++this.seen < this.first || this.hasMore) return
    const text = raw.endsWith('\r') ? raw.slice(0, -1) : raw
    const isLong = text.length > MAX_LINE_CHARS
    const line = `${this.seen}\t${isLong ? `${sliceWhole(text, MAX_LINE_CHARS)}…` : text}`
    this.room -= Buffer.byteLength(line) + 1
    this.hasMore = this.room < 0 || this.lines.length === this.limit
    if (this.hasMore) return
    this.lines.push(line)
    this.hasCutLine ||= isLong
  }
}
