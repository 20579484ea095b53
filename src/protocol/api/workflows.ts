import { z } from 'zod'
import { branchChoiceSchema } from '../branches'
import { type RunKey, runKeySchema as run } from '../ids'
import { type StepProgress, type Workflow, workflowSchema } from '../workflows'
import { budgetFields, setupFields } from './control'
import { returns } from './endpoint'

const project = z.string().min(1)
const launch = {
  workflow: workflowSchema.required({ name: true }),
  input: z.string().max(2_000_000).optional(),
  ...budgetFields,
}

/** A file in a `workflows/` folder: its workflow, or what is wrong with it. */
export type SavedWorkflow = { name: string; file: string } & ({ workflow: Workflow } | { problem: string })

export const workflowsApi = {
  /** In the order in which they were added. `run` is a workflow's; it changes when its tree does. */
  steps: returns<StepProgress[]>('read')(z.object({ run })),
  savedWorkflows: returns<SavedWorkflow[]>('read')(z.object({ project })),
  /** Reads and checks a YAML or JSON file, or else the saved workflow of that name. A refusal names the line. */
  readWorkflow: returns<Workflow>('owner')(z.object({ project, file: z.string().min(1), ...setupFields })),
  /** Writes a workflow run's steps to the user's `workflows/` folder, and returns the file. */
  saveWorkflow: returns<string>('owner')(
    z.object({ run, name: z.string().trim().min(1).max(60), overwrite: z.boolean().optional() }),
  ),
  /**
   * Begins a conversation with a workflow that the person has approved. The conversation takes no turn of its own: it gets
   * the workflow's report with the person's next message. Its first message names the workflow in `runs`. On a branch
   * the workflow's run is made only once the worktree is.
   */
  startWorkflow: returns<{ conversation: RunKey; workflow?: RunKey }>('act')(
    z.object({ project, branch: branchChoiceSchema.optional(), ...launch, ...setupFields }),
  ),
}

/** `stop` cancels a workflow, `resume` retries all its failed steps, and `fork` on a step's run forks the step. */
export const workflowControlApi = {
  /** As `startWorkflow`, in the conversation `run`. Returns the workflow's run. */
  addWorkflow: returns<RunKey | undefined>('act')(z.object({ run, ...launch, ...setupFields })),
  /** While it is paused no step starts. Those at work carry on. */
  pauseWorkflow: returns('act')(z.object({ run, paused: z.boolean() })),
  retryStep: returns('act')(z.object({ run, step: z.string() })),
}
