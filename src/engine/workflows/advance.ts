import { Refusal } from '../../protocol/errors'
import type { StepProgress } from '../../protocol/workflows'
import { prepareLaunch } from '../runs/launch'
import type { Session } from '../runs/session'
import type { State } from '../scheduler/presence'
import { assertRoom } from './check'
import { outcomeOf, progressOf, readySteps, sizeOf } from './progress'
import { retrySteps } from './retry'
import { jobsOf } from './step-jobs'

const PAUSED: State = { status: 'paused', pause: 'person' }

/** A workflow's turn, in the place of a model's: it starts the steps that are ready. The steps are ordinary children. */
export async function advanceWorkflow(session: Session): Promise<void> {
  const { core, key, signal, presence } = session
  const { store } = core
  const mayGoOn = () => !session.run().workflow?.paused
  if (!mayGoOn()) await presence.rest(PAUSED, core.signals.until(key, mayGoOn, signal))
  await presence.work()

  const progress = progressOf(core, key)
  const starts: (() => void)[] = []
  for (const ready of readySteps(progress)) starts.push(await prepareStep(session, ready, progress))

  await store.write(() => {
    signal.throwIfAborted()
    if (mayGoOn()) for (const start of starts) start()
    const letters = store.inbox.of(key)
    for (const { id } of letters) store.inbox.remove(id)
    if (letters.length) retrySteps(core, key)
    for (const child of store.reports.owedTo(key)) store.reports.take(key, child)
    const now = progressOf(core, key)
    const done = now.filter(({ state }) => state === 'completed').length
    store.runs.update(key, {
      due: readySteps(now).length ? null : outcomeOf(now),
      activity: `${done} of ${now.length} steps done`,
    })
  })
}

/** Returns what starts the step inside a write, or records why it cannot start. */
async function prepareStep(
  session: Session,
  { step, added }: StepProgress,
  progress: StepProgress[],
): Promise<() => void> {
  const { core, key } = session
  const asker = { session, id: `step:${step.id}` }
  const save = (outcome: () => object) => () => {
    core.store.steps.save(key, { step, added, ...outcome() })
    core.store.requests.withdrawAll(key, asker.id)
  }
  const failure = (error: unknown) => {
    if (!(error instanceof Refusal)) throw error
    return { error: error.message }
  }
  try {
    const jobs = jobsOf(core, step, progress)
    const start = await prepareLaunch(asker, jobs)
    return save(() => {
      try {
        if (jobs.length > 1) assertRoom(core, session.run().project, sizeOf(progressOf(core, key)) + jobs.length - 1)
        return { launched: start().map((run) => run.key) }
      } catch (error) {
        return failure(error)
      }
    })
  } catch (error) {
    return save(() => failure(error))
  }
}
