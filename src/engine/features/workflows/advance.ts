import { messageOf, Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { StepProgress } from '../../../protocol/workflows'
import { withinLaunchLimit } from '../../runtime/budget'
import { BLOCKED, type State } from '../../runtime/scheduler/run-slot'
import type { Session } from '../../runtime/session'
import type { Requester } from '../../runtime/tool'
import type { Tx } from '../../store/store'
import { clearCheck, STEP_CHECKS } from '../checks/clear'
import { prepareLaunch, subagentsOf } from '../delegation/launch'
import { assertRoom, knownChecks } from './check'
import { describeProgress, outcomeOf, progressOf, readySteps, sizeOf } from './progress'
import { passOnMessages } from './retry'
import { jobsOf } from './step-jobs'

const PAUSED: State = { status: 'paused', pause: 'person' }

/**
 * A workflow's turn, in the place of a model's: it starts the steps that are ready. The steps are ordinary children. While
 * one needs the person's approval to start, the turn goes on, so that the others are not kept waiting.
 */
export async function advanceWorkflow(session: Session): Promise<void> {
  const { store, signals, key, signal, slot } = session

  const launches = new Map<string, StepLaunch>()
  const mayGoOn = () => !store.runs.ofKind('workflow', key).workflow.paused
  const hasNews = () =>
    !mayGoOn() ||
    store.inbox.of(key).length > 0 ||
    [...launches.values()].some((launch) => !launch.isAsking()) ||
    readySteps(progressOf(store, key)).some(({ step }) => !launches.has(step.id))

  if (!mayGoOn()) await slot.waitWithoutSlot(PAUSED, signals.until(key, mayGoOn, signal))
  await clearChecks(session)
  try {
    do {
      if (launches.size) await slot.waitWithoutSlot(BLOCKED, signals.until(key, hasNews, signal))
      await slot.acquire()
      const progress = progressOf(store, key)
      for (const ready of readySteps(progress)) {
        if (launches.has(ready.step.id)) continue
        const launch = new StepLaunch(session, ready, progress)
        launches.set(ready.step.id, launch)
        await launch.atRest()
      }
      for (const launch of launches.values()) await launch.atRest()

      await store.write((tx) => {
        signal.throwIfAborted()
        for (const [id, { start }] of launches) {
          if (start && launches.delete(id) && mayGoOn()) start(tx)
        }
        recordProgress(tx, key)
      })
    } while (launches.size && mayGoOn())
  } finally {
    // Their requests stay open, and a later turn finds the answers.
    await Promise.all([...launches.values()].map((launch) => launch.abandon()))
  }
}

/** Before the first step, so that the person is not asked about a check when they have long left. */
async function clearChecks(session: Session): Promise<void> {
  const steps = session.store.steps.of(session.key)
  if (steps.some(({ launched, error }) => launched || error)) return
  for (const { check, ...child } of await knownChecks(
    session,
    steps.map(({ step }) => step),
  ))
    await clearCheck({ session, id: STEP_CHECKS }, check, child)
}

/** Deals with the workflow's mail, and notes how it would end. */
function recordProgress(tx: Tx, key: RunKey): void {
  const { reports, runs } = tx
  passOnMessages(tx, key)
  for (const child of reports.owedTo(key)) reports.take(key, child)
  const progress = progressOf(tx, key)
  const done = progress.filter(({ state }) => state === 'completed').length
  runs.update(key, {
    pendingOutcome: readySteps(progress).length ? null : outcomeOf(progress),
    activity: describeProgress(done, progress.length),
  })
}

/** The preparation of a step that is ready, which may have to wait for the person. */
class StepLaunch {
  /** Once it is prepared. This starts the step or records why it cannot start. */
  start: ((tx: Tx) => void) | undefined
  private readonly id: string
  private readonly controller = new AbortController()
  private readonly prepared: Promise<void>

  constructor(
    private readonly session: Session,
    ready: StepProgress,
    progress: StepProgress[],
  ) {
    this.id = `step:${ready.step.id}`
    this.prepared = prepareStep({ session, id: this.id, signal: this.controller.signal }, ready, progress).then(
      (start) => {
        this.start = start
        session.signals.wake(session.key)
      },
    )
  }

  isAsking(): boolean {
    const { store, key } = this.session
    const open = () => store.requests.unanswered(this.session.run().tree)
    return (
      !this.start && open().some(({ run, callId }) => run === key && (callId === this.id || callId === STEP_CHECKS))
    )
  }

  /** Resolves when it is prepared, or waits for the person. */
  async atRest(): Promise<void> {
    const { signals, key, signal } = this.session
    await signals.until(key, () => this.start || this.isAsking(), signal)
  }

  /** Resolves once it has stopped acting. */
  abandon(): Promise<void> {
    this.controller.abort()
    return this.prepared
  }
}

/** Never rejects: whatever keeps a step from starting fails that step alone. */
async function prepareStep(
  requester: Requester,
  { step, added }: StepProgress,
  progress: StepProgress[],
): Promise<(tx: Tx) => void> {
  const { session } = requester
  const { runtime, config, key } = session
  const save = (outcome: (tx: Tx) => object) => (tx: Tx) => {
    tx.steps.save(key, { step, added, ...outcome(tx) })
    tx.requests.withdrawAll(key, requester.id)
  }
  try {
    const jobs = await jobsOf(runtime, session.run(), step, progress)
    const start = await prepareLaunch(requester, jobs)
    return save((tx) => {
      try {
        if (jobs.length > 1) assertRoom(config, session.run().project, sizeOf(progressOf(tx, key)) + jobs.length - 1)
        const launched = step.forEach
          ? withinLaunchLimit(tx, config, session.run(), subagentsOf(jobs), start)
          : start(tx)
        return { launched: launched.map((run) => run.key) }
      } catch (error) {
        // Anything else may have left the write half done.
        if (!(error instanceof Refusal)) throw error
        return { error: error.message }
      }
    })
  } catch (error) {
    return save(() => ({ error: config.redact(messageOf(error)) }))
  }
}
