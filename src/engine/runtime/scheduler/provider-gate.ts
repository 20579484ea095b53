import { type Release, Semaphore } from './semaphore'

/** After this long without a rate limit, requests are no longer rationed. */
const FORGET_MS = 30_000
const SUCCESSES_PER_PLACE = 4

/**
 * One provider's rate limit, shared by all runs. A refusal shuts the gate for the time that the provider asked for. It then
 * lets through only as many requests at once as the provider had accepted, and widens as they succeed.
 */
export class ProviderGate {
  readonly requests = new Semaphore(() => this.capacity())
  /** The provider has answered before, so failing to reach it now is an outage and not a wrong address. */
  reached = false
  private width = Infinity
  private successes = 0
  private opensAt = 0
  private timer: NodeJS.Timeout | undefined

  get shut(): boolean {
    return this.timer !== undefined
  }

  /** `release` gives up the refused request's place, so that only those which the provider accepted are counted. */
  refused(waitMs: number, release: Release): void {
    const width = this.capacity() || this.width
    this.successes = 0
    this.opensAt = Math.max(this.opensAt, Date.now() + waitMs)
    clearTimeout(this.timer)
    this.timer = setTimeout(() => {
      this.timer = undefined
      this.requests.admitWaiting()
    }, this.opensAt - Date.now()).unref()
    release()
    this.width = Math.max(1, Math.min(width, this.requests.held))
  }

  succeeded(): void {
    this.reached = true
    if (++this.successes < this.width * SUCCESSES_PER_PLACE) return
    this.width++
    this.successes = 0
  }

  private capacity(): number {
    if (this.shut) return 0
    return Date.now() > this.opensAt + FORGET_MS ? Infinity : this.width
  }
}
