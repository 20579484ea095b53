/** Sends the first value at once, and after that at most one merged value in each interval. */
export class Throttle<T> {
  private held: T | undefined
  private timer: NodeJS.Timeout | undefined

  constructor(
    private readonly intervalMs: number,
    private readonly merge: (held: T, next: T) => T,
    private readonly send: (value: T) => void,
  ) {}

  push(value: T): void {
    this.held = this.held === undefined ? value : this.merge(this.held, value)
    if (!this.timer) this.tick()
  }

  /** Sends what is held back. The next value goes out at once. */
  flush(): void {
    clearTimeout(this.timer)
    this.timer = undefined
    if (this.held !== undefined) this.send(this.held)
    this.held = undefined
  }

  private tick(): void {
    const hadValue = this.held !== undefined
    this.flush()
    if (hadValue) this.timer = setTimeout(() => this.tick(), this.intervalMs)
  }
}
