import { BLOCKED, type State } from '../../runtime/scheduler/run-slot'
import type { Session } from '../../runtime/session'
import { StepLaunch } from './launch-step'
import { outcomeOf, progressOf, readySteps } from './progress'
import { passOnMessages } from './retry'

const PAUSED: State = { status: 'paused', pause: 'person' }

/**
 * A workflow's turn, in the place of a model's: it starts the steps that are ready. The steps are ordinary children. While
 * one needs the person's approval to start, the turn goes on, so that the others are not kept waiting.
 */
export async function advanceWorkflow(session: Session): Promise<void> {
  const { core, key, signal, slot } = session
  const { store, signals } = core
  const launches = new Map<string, StepLaunch>()
  const mayGoOn = () => !session.run().workflow?.paused
  const hasNews = () =>
    !mayGoOn() ||
    store.inbox.of(key).length > 0 ||
    [...launches.values()].some((launch) => !launch.isAsking()) ||
    readySteps(progressOf(core, key)).some(({ step }) => !launches.has(step.id))

  if (!mayGoOn()) await slot.waitWithoutSlot(PAUSED, signals.until(key, mayGoOn, signal))
  try {
    do {
      if (launches.size) await slot.waitWithoutSlot(BLOCKED, signals.until(key, hasNews, signal))
      await slot.acquire()
      const progress = progressOf(core, key)
      for (const ready of readySteps(progress)) {
        if (launches.has(ready.step.id)) continue
        const launch = new StepLaunch(session, ready, progress)
        launches.set(ready.step.id, launch)
        await launch.atRest()
      }
      for (const launch of launches.values()) await launch.atRest()

      await store.write(() => {
        signal.throwIfAborted()
        for (const [id, { start }] of launches) {
          if (start && launches.delete(id) && mayGoOn()) start()
        }
        recordProgress(session)
      })
    } while (launches.size && mayGoOn())
  } finally {
    // Their requests stay open, and a later turn finds the answers.
    await Promise.all([...launches.values()].map((launch) => launch.abandon()))
  }
}

/** Inside a write: deals with the workflow's mail, and notes how it would end. */
function recordProgress({ core, key }: Session): void {
  const { reports, runs } = core.store
  passOnMessages(core, key)
  for (const child of reports.owedTo(key)) reports.take(key, child)
  const progress = progressOf(core, key)
  const done = progress.filter(({ state }) => state === 'completed').length
  runs.update(key, {
    pendingOutcome: readySteps(progress).length ? null : outcomeOf(progress),
    activity: `${done} of ${progress.length} steps done`,
  })
}
