import type { ModelFailure } from '../../../protocol/host'
import type { Model } from '../../../protocol/models'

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
