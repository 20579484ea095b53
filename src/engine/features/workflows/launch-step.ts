import { messageOf, Refusal } from '../../../protocol/errors'
import type { StepProgress } from '../../../protocol/workflows'
import type { Session } from '../../runtime/session'
import type { Requester } from '../../runtime/tool'
import { prepareLaunch } from '../delegation/launch'
import { withinLaunchLimit } from '../delegation/launch-limit'
import { assertRoom } from './check'
import { progressOf, sizeOf } from './progress'
import { jobsOf } from './step-jobs'

/** The preparation of a step that is ready, which may have to wait for the person. */
export class StepLaunch {
  /** Once it is prepared. Inside a write, this starts the step or records why it cannot start. */
  start: (() => void) | undefined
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
        session.core.signals.wake(session.key)
      },
    )
  }

  isAsking(): boolean {
    const { core, key } = this.session
    const open = () => core.store.requests.unanswered(this.session.run().tree)
    return !this.start && open().some(({ run, callId }) => run === key && callId === this.id)
  }

  /** Resolves when it is prepared, or waits for the person. */
  async atRest(): Promise<void> {
    const { core, key, signal } = this.session
    await core.signals.until(key, () => this.start || this.isAsking(), signal)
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
): Promise<() => void> {
  const { session } = requester
  const { core, key } = session
  const save = (outcome: () => object) => () => {
    core.store.steps.save(key, { step, added, ...outcome() })
    core.store.requests.withdrawAll(key, requester.id)
  }
  try {
    const jobs = await jobsOf(core, session.run(), step, progress)
    const start = await prepareLaunch(requester, jobs)
    return save(() => {
      try {
        if (jobs.length > 1) assertRoom(core, session.run().project, sizeOf(progressOf(core, key)) + jobs.length - 1)
        const launched = step.forEach ? withinLaunchLimit(core, session.run(), jobs.length, start) : start()
        return { launched: launched.map((run) => run.key) }
      } catch (error) {
        // Anything else may have left the write half done.
        if (!(error instanceof Refusal)) throw error
        return { error: error.message }
      }
    })
  } catch (error) {
    return save(() => ({ error: core.config.redact(messageOf(error)) }))
  }
}
