import { awaitNewLimit, budgetOf, isOverBudget } from './budget'
import type { ProviderGate } from './scheduler/provider-gate'
import type { PlannedRequest, Reservation } from './scheduler/reservations'
import type { State } from './scheduler/run-slot'
import type { Release } from './scheduler/semaphore'
import type { Session } from './session'

const OVER_BUDGET: State = { status: 'paused', pause: 'budget' }
const RATE_LIMITED: State = { status: 'paused', pause: 'rate-limit' }

const releasedIn = (tree: string) => `reservations of ${tree}`

/**
 * The one way to a model request: calls `send` once the provider's gate is open and the request's cost is reserved in the
 * budget. `send` must have queued the write that charges the request by the time it settles.
 */
export async function admit<T>(
  session: Session,
  gate: ProviderGate,
  request: PlannedRequest,
  send: (release: Release, outputLimit: number | undefined) => Promise<T>,
): Promise<T> {
  const { core, slot, signal } = session
  const { tree } = session.run()
  const hasRoom = () => core.scheduler.reservations.hasRoom(tree, budgetOf(core, session.run()))
  for (;;) {
    let release = gate.requests.tryAcquire()
    try {
      release ??= await slot.waitWithoutSlot(RATE_LIMITED, gate.requests.acquire(signal))
      await slot.acquire()
      signal.throwIfAborted()
      if (gate.shut) continue
      if (hasRoom()) {
        const reservation = reserve(session, request)
        return await send(release, reservation.outputLimit).finally(() => releaseOnceCharged(session, reservation))
      }
    } finally {
      release?.()
    }
    // Requests in flight mostly cost less than they reserved, so the person is asked only once the money is really spent.
    await core.signals.until(releasedIn(tree), () => hasRoom() || isOverBudget(core, session.run()), signal)
    await pauseIfOverBudget(session)
  }
}

function reserve({ core, key }: Session, request: PlannedRequest): Reservation {
  const run = core.store.runs.get(key)
  const { maxRunning } = core.config.settings(run.project).subagents
  return core.scheduler.reservations.reserve(run.tree, request, {
    budget: budgetOf(core, run),
    longestReply: core.store.budgets.get(run.tree).longestReply,
    // The conversation itself needs no place.
    concurrency: Math.min(core.drivers.countIn(run.tree), (maxRunning || Infinity) + 1),
  })
}

/** Writes commit in order, so once an empty one is through, the charge is too. */
function releaseOnceCharged(session: Session, reservation: Reservation): void {
  const { tree } = session.run()
  void session
    .writeInBackground(() => {})
    .then(() => {
      reservation.release()
      session.core.signals.wake(releasedIn(tree))
    })
}

export async function pauseIfOverBudget(session: Session): Promise<void> {
  const { core, slot, signal } = session
  const run = session.run()
  if (isOverBudget(core, run)) await slot.waitWithoutSlot(OVER_BUDGET, awaitNewLimit(core, run, signal))
}
