import { Refusal } from '../../protocol/errors'
import type { RunKey } from '../../protocol/ids'
import type { Core } from '../core'
import { nudge } from '../runs/delivery'
import { retry } from '../runs/resuming'
import { progressOf } from './progress'

/** Inside a write: takes up the failed steps again, or just the one. Whatever has completed is never repeated. */
export function retrySteps(core: Core, workflow: RunKey, only?: string): void {
  const { runs, steps } = core.store
  const failed = progressOf(core, workflow).filter(
    ({ step, state }) => state === 'failed' && (only ?? step.id) === step.id,
  )
  if (only !== undefined && !failed.length) throw new Refusal(`The workflow has no failed step "${only}".`)
  for (const { step, added, error, lines } of failed) {
    if (error) steps.save(workflow, { step, added })
    for (const line of lines) {
      const attempts = line.map((key) => runs.get(key))
      if (attempts[0] && !attempts.some(({ status }) => status === 'completed')) retry(core, attempts[0])
    }
  }
  nudge(core, workflow)
}
