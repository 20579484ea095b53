import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isLive, type Run } from '../../../protocol/runs'
import type { StepProgress } from '../../../protocol/workflows'
import { enqueueMessage, revive } from '../../runtime/delivery'
import { retry } from '../../runtime/lifecycle'
import type { Tx } from '../../store/store'
import { progressOf, updateWorkflow } from './progress'

/** Lets failed steps that never started try again. Returns the runs that must go on for the others to complete. */
function reopen(tx: Tx, workflow: RunKey, progress: StepProgress[]): Run[] {
  const failed = progress.filter(({ state }) => state === 'failed')
  for (const { step, added, error } of failed) if (error) tx.steps.save(workflow, { step, added })
  return failed
    .flatMap(({ lines }) => lines.map((line) => line.map((key) => tx.runs.get(key))))
    .flatMap((attempts) => (attempts.some(({ status }) => status === 'completed') ? [] : attempts.slice(0, 1)))
}

/** Takes up the failed steps again, or just the one. Whatever has completed is never repeated. */
export function retrySteps(tx: Tx, workflow: RunKey, only?: string): void {
  const failed = progressOf(tx, workflow).filter(
    ({ step, state }) => state === 'failed' && (only ?? step.id) === step.id,
  )
  if (only !== undefined && !failed.length) throw new Refusal(`The workflow has no failed step "${only}".`)
  for (const run of reopen(tx, workflow, failed)) retry(tx, run)
  // A pause does not outlast the workflow's end.
  if (!tx.runs.isLive(workflow)) updateWorkflow(tx, workflow, { paused: false })
  rescanWorkflow(tx, workflow)
}

/** A message to a workflow goes to its steps that are at work, and to the failed ones, which go on with it. */
export function passOnMessages(tx: Tx, workflow: RunKey): void {
  const { inbox, runs } = tx
  for (const { id, message, delivery } of inbox.of(workflow)) {
    inbox.remove(id)
    const progress = progressOf(tx, workflow)
    const atWork = progress.flatMap(({ lines }) => lines.flat().map((key) => runs.get(key))).filter(isLive)
    const { messageId } = runs.get(workflow)
    for (const run of [...atWork, ...reopen(tx, workflow, progress)])
      enqueueMessage(tx, run, message, delivery, messageId)
  }
}

/** Has a workflow look at its steps again, whether it waits, has ended or was interrupted. */
export function rescanWorkflow(tx: Tx, key: RunKey): void {
  const run = tx.runs.update(key, { pendingOutcome: null, ignoresReports: false })
  if (!isLive(run) || run.pause === 'restart') revive(tx, key)
  tx.after((signals) => signals.wake(key))
}
