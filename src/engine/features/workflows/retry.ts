import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isLive, type Run } from '../../../protocol/runs'
import type { StepProgress } from '../../../protocol/workflows'
import type { Core } from '../../app/core'
import { enqueueMessage, rescanWorkflow } from '../../runtime/delivery'
import { retry } from '../../runtime/resuming'
import { progressOf } from './progress'

/** Inside a write: lets failed steps that never started try again. Returns the runs that must go on for the others to complete. */
function reopen({ store }: Core, workflow: RunKey, progress: StepProgress[]): Run[] {
  const failed = progress.filter(({ state }) => state === 'failed')
  for (const { step, added, error } of failed) if (error) store.steps.save(workflow, { step, added })
  return failed
    .flatMap(({ lines }) => lines.map((line) => line.map((key) => store.runs.get(key))))
    .flatMap((attempts) => (attempts.some(({ status }) => status === 'completed') ? [] : attempts.slice(0, 1)))
}

/** Inside a write: takes up the failed steps again, or just the one. Whatever has completed is never repeated. */
export function retrySteps(core: Core, workflow: RunKey, only?: string): void {
  const failed = progressOf(core, workflow).filter(
    ({ step, state }) => state === 'failed' && (only ?? step.id) === step.id,
  )
  if (only !== undefined && !failed.length) throw new Refusal(`The workflow has no failed step "${only}".`)
  for (const run of reopen(core, workflow, failed)) retry(core, run)
  // A pause does not outlast the workflow's end.
  core.store.runs.update(workflow, (run) => ({
    workflow: run.workflow && { ...run.workflow, paused: run.workflow.paused && isLive(run) },
  }))
  rescanWorkflow(core, workflow)
}

/** Inside a write: a message to a workflow goes to its steps that are at work, and to the failed ones, which go on with it. */
export function passOnMessages(core: Core, workflow: RunKey): void {
  const { inbox, runs } = core.store
  for (const { id, message, delivery } of inbox.of(workflow)) {
    inbox.remove(id)
    const progress = progressOf(core, workflow)
    const atWork = progress.flatMap(({ lines }) => lines.flat().map((key) => runs.get(key))).filter(isLive)
    const { messageId } = runs.get(workflow)
    for (const run of [...atWork, ...reopen(core, workflow, progress)])
      enqueueMessage(core, run, message, delivery, messageId)
  }
}
