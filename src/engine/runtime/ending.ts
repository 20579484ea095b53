import type { RunKey } from '../../protocol/ids'
import type { UserMessage } from '../../protocol/messages'
import { NO_SPEND } from '../../protocol/models'

import { isLive, type Outcome, type Run } from '../../protocol/runs'
import { oneLine, plural } from '../../protocol/text'
import type { Core } from '../app/core'
import { reviewPause } from './budget'
import { reportsWake, revive } from './delivery'
import { closeOpenCalls } from './history'
import { interruptedResult } from './registry'
import { composeReport, headline } from './reports'

/** Inside a write, once the run has stopped acting: closes its open calls, ends it, and hands its report to its parent. */
export function endRun(core: Core, key: RunKey, outcome: Outcome): Run {
  const { store, hosts } = core
  closeOpenCalls(core, store.runs.get(key), (call) => interruptedResult(core, key, call))
  store.requests.withdrawAll(key)
  // After a failure they stay, for Retry to deliver.
  const unread = outcome.status === 'cancelled' ? store.inbox.setAside(key) : []
  const endedAt = Date.now()
  const run = store.runs.update(key, ({ parent, ignoresReports }) => ({
    ...outcome,
    pause: null,
    pendingOutcome: outcome,
    compact: false,
    retrying: undefined,
    repeats: undefined,
    endedAt,
    ignoresReports:
      ignoresReports || outcome.status === 'cancelled' || (outcome.status === 'failed' && parent !== null),
  }))
  if (run.kind !== 'workflow') store.usage.add(run, run.profile.model, NO_SPEND, endedAt - run.startedAt)
  if (run.parent) report(core, run, run.parent, withUnread(outcome, unread))
  reviewPause(core, run.tree)
  // A conversation's background jobs, such as a dev server, last from one message to the next.
  store.after(() => (run.parent || !hosts.hasCommands(key)) && hosts.release(key))
  return run
}

/** The parent would otherwise take it that its messages arrived. */
function withUnread(outcome: Outcome, unread: UserMessage[]): Outcome {
  const count = unread.filter(({ source }) => source === 'parent').length
  if (!count) return outcome
  return { ...outcome, reason: `${outcome.reason} It will not get the last ${plural(count, 'message')} sent to it.` }
}

function report(core: Core, run: Run, parentKey: RunKey, outcome: Outcome): void {
  const { store, signals } = core
  const report = composeReport(core, run, outcome)
  store.reports.add(run, report)
  if (run.kind !== 'workflow') store.runs.update(run.key, { activity: oneLine(headline(report) ?? run.activity, 160) })
  const ancestors = store.runs.lineage(parentKey)
  store.after(() => {
    for (const ancestor of ancestors) signals.wake(ancestor.key)
  })
  const [parent] = ancestors
  if (!parent || outcome.status === 'cancelled') return
  // A conversation that only waits for the person's own workflow ends as that does.
  const standsFor =
    run.kind === 'workflow' && run.callId === null && parent.ignoresReports && parent.pendingOutcome !== null
  if (standsFor) store.runs.update(parentKey, { pendingOutcome: outcome })
  if (!isLive(parent) && (standsFor || reportsWake(core, parent))) {
    revive(core, parentKey, { messageId: Math.max(parent.messageId, run.messageId) })
  }
}

/** Cancels the live runs among `scope`, which lists parents before their children, and any that join them meanwhile. */
export async function cancelRuns(core: Core, scope: () => Run[], reason: string): Promise<void> {
  const { store, drivers } = core
  const live = () => scope().flatMap((run) => (isLive(run) ? run.key : []))
  const endAll = () => {
    const keys = live()
    if (keys.some((key) => drivers.session(key))) return false
    for (const key of keys.reverse()) endRun(core, key, { status: 'cancelled', reason })
    return true
  }
  do await drivers.halt(live())
  while (!(await store.write(endAll)))
}
