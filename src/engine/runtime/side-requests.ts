// Model requests that the work does not depend on. They pass the checks of a turn, but are made at once or not at all.
import type { ModelReply } from '../../protocol/host'
import type { EpochMessage } from '../../protocol/messages'
import { type Model, type Spend, spendOf } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import { budgetOf, charge } from './budget'
import { estimateTokens } from './history'
import { HostLost } from './hosts/host'
import type { Parts } from './runtime'
import { type PlannedRequest, releasedIn } from './scheduler/reservations'
import type { Release } from './scheduler/semaphore'

type SideParts = Parts<'store' | 'config' | 'signals' | 'scheduler' | 'hosts'>

const TIME_LIMIT_MS = 20_000

const hasRoom = ({ store, config, scheduler }: SideParts, run: Run) =>
  scheduler.reservations.hasRoom(run.tree, budgetOf(store, config, run))

/** Reserves the request's cost, unless a turn would now have to wait. Release it once the charge is in the store. */
export function admitAtOnce(
  parts: SideParts,
  run: Run,
  request: Pick<PlannedRequest, 'model' | 'promptTokens'>,
): Release | undefined {
  const { store, config, signals, scheduler } = parts
  if (scheduler.usageLimits.of(run.tree) || scheduler.gate(request.model.provider).shut || !hasRoom(parts, run))
    return undefined
  const reservation = scheduler.reservations.reserve(
    run.tree,
    { ...request, thinking: 'off', needsFullOutput: true },
    { budget: budgetOf(store, config, run), longestReply: 0, concurrency: 1 },
  )
  return () => {
    reservation.release()
    signals.wake(releasedIn(run.tree))
  }
}

/**
 * One attempt at a reply to `text` alone, with no tools and no thinking, charged to the run. Undefined if there was none, or
 * if asking could have held up a turn. A run has one such request at a time.
 */
export async function askOnTheSide(
  parts: SideParts,
  run: Run,
  { model, system, text }: { model: Model; system: string; text: string },
  signal: AbortSignal,
): Promise<ModelReply | undefined> {
  const { store, config, scheduler, hosts } = parts
  const access = await config.models.access(model)
  const input = estimateTokens(system + text)
  const release = admitAtOnce(parts, run, { model, promptTokens: input })
  try {
    if (!release || signal.aborted || !hasRoom(parts, run) || scheduler.gate(model.provider).rationed) return undefined
    const estimate: Spend = { ...spendOf({ input, output: 0, cacheRead: 0, cacheWrite: 0 }, model.price), estimated: 1 }
    await store.write((tx) => tx.runs.update(run.key, { onTheSide: { model: model.ref, spend: estimate } }))
    const epoch: EpochMessage = {
      ...{ role: 'epoch', reason: 'start', prompt: '', agent: run.profile.agent },
      ...{ model: model.ref, thinking: 'off', cacheKey: `${run.tree}-side` },
    }
    let begun = false
    const cutOff = AbortSignal.any([signal, AbortSignal.timeout(TIME_LIMIT_MS)])
    const reply = await hosts
      .any()
      .call(
        'generate',
        {
          ...{ run: null, model, ...access, epoch, idleMs: TIME_LIMIT_MS, reset: true, prompt: { system, tools: [] } },
          ...{ append: [{ role: 'user', source: 'person', text }], extra: [] },
        },
        { signal: cutOff, progress: () => (begun = true) },
      )
      .catch((error) => (error instanceof HostLost || cutOff.aborted ? undefined : Promise.reject(error)))
    // A provider that has not refused the request goes on with it, and bills it, after we have hung up.
    const isBilled = begun || !reply || cutOff.aborted
    const spend = reply?.usage ? spendOf(reply.usage, model.price) : isBilled && estimate
    await store.write((tx) => {
      // What a deleted conversation spent stays in the ledger.
      if (!tx.runs.find(run.key)) return spend && tx.usage.add(run, model.ref, spend)
      tx.runs.update(run.key, { onTheSide: undefined })
      if (spend) charge(tx, run.key, model.ref, reply?.failure ? { ...spend, estimated: 1 } : spend)
    })
    return reply?.failure ? undefined : reply
  } finally {
    release?.()
  }
}
