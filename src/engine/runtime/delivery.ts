import type { RunKey } from '../../protocol/ids'
import type { UserMessage } from '../../protocol/messages'
import { isLive, type Run } from '../../protocol/runs'
import type { Core } from '../app/core'
import type { Delivery, QueuedMessage } from '../store/inbox'
import { resultLimit } from './context-size'
import { append } from './history'
import { fromApp } from './notes'
import { renderReports } from './report-text'

const REPORTS_INTRODUCTION = fromApp(
  'Subagents have finished. Their reports follow. They are not from the person, and answer nothing that you asked the person.',
)

/** Whether a report starts a turn of this run when it has nothing else to do. */
export function reportsWake({ config }: Core, run: Run): boolean {
  return (
    !run.ignoresReports &&
    (run.parent !== null || config.settings(run.project).subagents.backgroundNotify === 'trigger')
  )
}

/** Inside a write: queues a run that has ended or that a restart has paused. */
export function revive({ store, drivers }: Core, key: RunKey, patch: Partial<Run> = {}): void {
  store.runs.update(key, (run) => {
    const anew = isLive(run) ? {} : { startedAt: Date.now(), endedAt: null, reason: null, activity: '' }
    return { status: 'queued', pause: null, ...anew, ...patch }
  })
  store.after(() => drivers.start(key))
}

/**
 * Inside a write: leaves a message for a run. One that had ended resumes, working for `messageId`, and does not get
 * what it had left unread: the new message was written in the knowledge that this never arrived.
 */
export function enqueueMessage(
  core: Core,
  run: Run,
  message: UserMessage,
  delivery: Delivery,
  messageId: number,
): void {
  if (!isLive(run)) core.store.inbox.setAside(run.key)
  core.store.inbox.add(run.key, delivery, message)
  if (!isLive(run)) revive(core, run.key, { messageId, ignoresReports: false })
  else if (run.pause === 'restart') revive(core, run.key)
}

/** Inside a write: has a workflow look at its steps again, whether it waits, has ended or was interrupted. */
export function rescanWorkflow(core: Core, key: RunKey): void {
  const run = core.store.runs.update(key, { pendingOutcome: null, ignoresReports: false })
  if (!isLive(run) || run.pause === 'restart') revive(core, key)
  core.store.after(() => core.signals.wake(key))
}

function readyMessages({ store }: Core, run: Run): QueuedMessage[] {
  return store.inbox.of(run.key).filter(({ delivery }) => delivery === 'steer' || run.pendingOutcome)
}

export function hasDeliveries(core: Core, run: Run): boolean {
  return readyMessages(core, run).length > 0 || core.store.reports.owedTo(run.key).length > 0
}

/** Inside a write, between turns: moves waiting reports and messages into the history, which is what consumes them. */
export function deliverQueued(core: Core, key: RunKey): void {
  const { store } = core
  const run = store.runs.get(key)
  const runs = store.reports.owedTo(key)
  if (runs.length) {
    const entries = runs.flatMap((child) =>
      store.reports.take(key, child).map((report) => ({ run: store.runs.get(child), report })),
    )
    const text = `${REPORTS_INTRODUCTION}\n${renderReports(entries, resultLimit(run))}`
    append(core, key, { role: 'user', source: 'report', text, runs }, () => ({
      pendingOutcome: null,
      repeats: undefined,
    }))
  }
  for (const { id, message } of readyMessages(core, run)) {
    store.inbox.remove(id)
    append(core, key, message, () => ({ pendingOutcome: null, steps: 0, repeats: undefined }))
  }
}
