import type { Session } from '../runs/session'
import { awaitBudget, exceededLimit } from './budget'
import type { State } from './presence'
import type { ProviderGate } from './provider-gate'
import type { Release } from './semaphore'

const OVER_BUDGET: State = { status: 'paused', pause: 'budget' }
const RATE_LIMITED: State = { status: 'paused', pause: 'rate-limit' }

/**
 * The one way to a model request: calls `send` once the budget has room and the provider's gate is open. Nothing is awaited
 * between the last check and `send`, so a budget is overshot only by requests that were already in flight.
 */
export async function admit<T>(
  session: Session,
  gate: ProviderGate,
  send: (release: Release) => Promise<T>,
): Promise<T> {
  const { core, presence, signal } = session
  for (;;) {
    let release = gate.requests.tryAcquire()
    try {
      release ??= await presence.rest(RATE_LIMITED, gate.requests.acquire(signal))
      await presence.work()
      signal.throwIfAborted()
      if (gate.shut) continue
      if (!exceededLimit(core, session.run())) return await send(release)
    } finally {
      release?.()
    }
    await pauseIfOverBudget(session)
  }
}

export async function pauseIfOverBudget(session: Session): Promise<void> {
  const { core, key, presence, signal } = session
  if (exceededLimit(core, session.run())) await presence.rest(OVER_BUDGET, awaitBudget(core, key, signal))
}
