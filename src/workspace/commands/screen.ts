import type { TerminalOutput } from '../../protocol/terminals'

const KEPT = 64_000
const WATCHED_MS = 3000

/** The end of a terminal's raw output, for a person to look at. It never leaves memory. */
export class Screen {
  private text = ''
  private end = 0
  private readAt = 0

  get isWatched(): boolean {
    return Date.now() - this.readAt < WATCHED_MS
  }

  push(chunk: string): void {
    this.end += chunk.length
    this.text += chunk
    if (this.text.length > KEPT * 2) this.text = this.text.slice(-KEPT)
  }

  read(from: number): TerminalOutput {
    this.readAt = Date.now()
    return { text: this.text.slice(Math.max(0, this.text.length - (this.end - from))), end: this.end }
  }
}
