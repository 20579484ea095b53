import type { ModelFailure } from '../../../protocol/host'
import type { Model } from '../../../protocol/models'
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

  /** `release` gives up the refused request's slot, so that only those which the provider accepted are counted. */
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

interface Policy {
  retries: number
  firstMs: number
}

const LONGEST_BACK_OFF_MS = 30_000
/** A provider that asks for more than this is out of quota, and the person should hear of it. */
const LONGEST_WAIT_MS = 600_000

const POLICIES: Partial<Record<ModelFailure['kind'], Policy>> = {
  transient: { retries: 4, firstMs: 500 },
  'rate-limit': { retries: 12, firstMs: 1000 },
  unreachable: { retries: 2, firstMs: 300 },
  // The pool gives up on a run that keeps losing its host.
  'host-lost': { retries: Infinity, firstMs: 0 },
}
/** About an hour, for a lost network. */
const OUTAGE: Policy = { retries: 120, firstMs: 1000 }

function isRemote({ baseUrl }: Model): boolean {
  return !/^(localhost|127\.[\d.]+|\[::1\])$/.test(URL.parse(baseUrl)?.hostname ?? 'localhost')
}

/** How long to wait after the last of a request's `failures`; undefined to give up. */
export function retryDelay(failures: ModelFailure[], model: Model, reachedBefore: boolean): number | undefined {
  const failure = failures.at(-1)
  if (!failure) return undefined
  const policy = failure.kind === 'unreachable' && reachedBefore && isRemote(model) ? OUTAGE : POLICIES[failure.kind]
  const count = failures.filter(({ kind }) => kind === failure.kind).length
  if (!policy || count > policy.retries) return undefined
  const backOff = Math.min(LONGEST_BACK_OFF_MS, policy.firstMs * 2 ** (count - 1)) * (0.75 + Math.random() / 2)
  const wait = failure.retryAfterMs ?? backOff
  return wait > LONGEST_WAIT_MS ? undefined : wait
}
