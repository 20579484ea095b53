import type { ModelFailure } from '../../../protocol/host'
import type { Model } from '../../../protocol/models'
import { type Release, Semaphore } from './semaphore'

/** After this long without a rate limit, requests are no longer rationed. */
const FORGET_MS = 30_000
const SUCCESSES_PER_PLACE = 4
/** Failures further apart than this belong to different outages. */
const SAME_OUTAGE_MS = 120_000

/**
 * One provider's rate limit and overload, shared by all runs. A refusal shuts the gate for the time that the provider asked for. It then
 * lets through only as many requests at once as the provider had accepted, and widens as they succeed.
 */
export class ProviderGate {
  readonly requests = new Semaphore(() => this.capacity())
  /** The provider has answered before, so failing to reach it now is an outage and not a wrong address. */
  reached = false
  /** Why it was last shut, and until when. */
  wait = { reason: '', until: 0 }
  /** By model, since one can be out of service while another works. */
  private readonly outages = new Map<string, { since: number; latest: number }>()
  private width = Infinity
  private successes = 0
  private timer: NodeJS.Timeout | undefined

  get shut(): boolean {
    return this.timer !== undefined
  }

  /** It has refused a request lately, so one more may take another's place. */
  get rationed(): boolean {
    return this.capacity() !== Infinity
  }

  /** `release` gives up the refused request's slot, so that only those which the provider accepted are counted. */
  refused(reason: string, waitMs: number, release: Release): void {
    const width = this.capacity() || this.width
    this.successes = 0
    this.wait = { reason, until: Math.max(this.wait.until, Date.now() + waitMs) }
    clearTimeout(this.timer)
    this.timer = setTimeout(() => {
      this.timer = undefined
      this.requests.admitWaiting()
    }, this.wait.until - Date.now()).unref()
    release()
    this.width = Math.max(1, Math.min(width, this.requests.held))
  }

  /** Notes a failure of the model, and returns how long it has been since the first of those with no success after it. */
  failed(model: string): number {
    const now = Date.now()
    const known = this.outages.get(model)
    const since = known && now - known.latest < SAME_OUTAGE_MS ? known.since : now
    this.outages.set(model, { since, latest: now })
    return now - since
  }

  /** The person tries again, which deserves new patience. */
  forgetOutages(): void {
    this.outages.clear()
  }

  succeeded(model: string): void {
    this.outages.delete(model)
    this.reached = true
    if (++this.successes < this.width * SUCCESSES_PER_PLACE) return
    this.width++
    this.successes = 0
  }

  private capacity(): number {
    if (this.shut) return 0
    return Date.now() > this.wait.until + FORGET_MS ? Infinity : this.width
  }
}

interface Policy {
  retries: number
  firstMs: number
  /** How long an outage may last. Runs take turns at the gate, so each one's count of tries says little about that. */
  patienceMs?: number
}

const LONGEST_BACK_OFF_MS = 30_000
const LONGEST_WAIT_MS = 600_000

const POLICIES: Partial<Record<ModelFailure['kind'], Policy>> = {
  transient: { retries: 4, firstMs: 500 },
  'rate-limit': { retries: 12, firstMs: 1000 },
  overloaded: { retries: 40, firstMs: 1000, patienceMs: LONGEST_WAIT_MS },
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
export function retryDelay(
  failures: ModelFailure[],
  model: Model,
  { reachedBefore, outageMs }: { reachedBefore: boolean; outageMs: number },
): number | undefined {
  const failure = failures.at(-1)
  if (!failure) return undefined
  const policy = failure.kind === 'unreachable' && reachedBefore && isRemote(model) ? OUTAGE : POLICIES[failure.kind]
  const count = failures.filter(({ kind }) => kind === failure.kind).length
  if (!policy || count > policy.retries || outageMs > (policy.patienceMs ?? Infinity)) return undefined
  const grown = policy.patienceMs ? Math.max(policy.firstMs, outageMs / 3) : policy.firstMs * 2 ** (count - 1)
  const backOff = Math.min(LONGEST_BACK_OFF_MS, grown) * (0.75 + Math.random() / 2)
  const wait = failure.retryAfterMs ?? backOff
  return wait > LONGEST_WAIT_MS ? undefined : wait
}
