import { Refusal } from '../../protocol/errors'
import { findGraphFault, type Step } from '../../protocol/workflows'
import type { Core } from '../core'
import type { Caller } from '../profiles/profile'
import { jobProfile } from '../runs/launch'

/** Says which step is at fault, so that a file's reader can name the line. */
export class StepFault extends Refusal {
  constructor(
    readonly index: number,
    message: string,
  ) {
    super(message)
  }
}

/** Refuses steps that could not run as `caller`'s, beside the `existing` steps of their workflow. Starts nothing. */
export async function checkSteps(core: Core, caller: Caller, steps: Step[], existing: Step[] = []): Promise<void> {
  const fault = findGraphFault(
    steps,
    existing.map(({ id }) => id),
  )
  if (fault) throw new StepFault(fault.index, fault.message)
  for (const [index, step] of steps.entries()) {
    try {
      await jobProfile(core, caller, step)
      const source = [...existing, ...steps].find(({ id }) => id === step.forEach?.split('.', 1)[0])
      if (source && !(await jobProfile(core, caller, source)).outputSchema) {
        throw new Refusal(`forEach goes through the result of "${source.id}", so that step needs an outputSchema.`)
      }
    } catch (error) {
      throw error instanceof Refusal ? new StepFault(index, `Step "${step.id}": ${error.message}`) : error
    }
  }
}

export function assertRoom({ setup }: Core, project: string, size: number): void {
  const { maxSteps } = setup.settings(project).workflows
  if (maxSteps && size > maxSteps)
    throw new Refusal(`That makes ${size} steps, and a workflow can have ${maxSteps} (workflows.maxSteps).`)
}
