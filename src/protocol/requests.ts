import { z } from 'zod'
import type { FileDiff } from './api/changes'
import type { BudgetUnit } from './budget'
import type { RunKey } from './ids'
import { type Access, type Grant, MODES } from './permissions'
import { type Step, stepsSchema } from './workflows'

export const answerSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('text'),
    text: z.string().trim().min(1).max(100_000),
  }),
  z.object({
    kind: z.literal('allow'),
    /** Also stores the grants that the approval offered. `always` is for the project of the run that asked. */
    remember: z.enum(['conversation', 'always']).optional(),
    /** From a device that is not an owner. It lapses if a change of mode takes the command out of the sandbox. */
    sandboxOnly: z.boolean().optional(),
    /** For a workflow: the steps as the person edited them, and the mode and budget to go on with. */
    steps: stepsSchema.optional(),
    mode: z.enum(MODES).optional(),
    budgetUsd: z.number().min(0).optional(),
  }),
  z.object({
    kind: z.literal('deny'),
    note: z.string().max(100_000).optional(),
  }),
  /** From a front end with nobody at it. */
  z.object({ kind: z.literal('unattended') }),
])
export type Answer = z.infer<typeof answerSchema>

export interface Question {
  kind: 'question'
  question: string
  options: string[]
}

export interface Approval {
  kind: 'approval'
  access: Access
  cwd: string
  /** Why it asks, in a sentence. */
  why: string
  /** For an edit, the unified diff. */
  diff?: string
  /** For an apply: whose work it is, and each file that it changes. `diff` has the same as one text. */
  apply?: { id: string; label: string; files: FileDiff[] }
  /** The stamp of the file that the diff was made from. */
  stamp?: string
  /** What "allow from now on" would store. Empty when only this once can be allowed. */
  grants: Grant[]
}

/** A tree has at most one. Settled by `setBudget`, or by stopping the tree. */
export interface BudgetPause {
  kind: 'budget'
  exceeded: BudgetUnit
}

/** A workflow that is about to start, or to grow. */
export interface WorkflowApproval {
  kind: 'workflow'
  name: string
  steps: Step[]
  /** The steps that it has already. Empty before it starts. */
  existing: Step[]
  /** The label of the run to be forked. `steps` is then that one fork, with its note as the task. */
  forkOf?: string
}

export type Ask = Question | Approval | WorkflowApproval | BudgetPause

/** Something that waits for the person. */
export interface Request<A extends Ask = Ask> {
  id: number
  run: RunKey
  /** The asking run's label. */
  label: string
  /** Where it shows. */
  conversation: RunKey
  callId: string | null
  at: number
  ask: A
  /** On a card: the siblings that wait with the very same approval. One answer settles them all. */
  sharedWith?: Asker[]
}

type Asker = Pick<Request, 'id' | 'run' | 'label' | 'callId'>

export function askersOf(request: Request): Asker[] {
  return [request, ...(request.sharedWith ?? [])]
}

/** Such as `api, docs, cli and 5 more`. */
export function askerNames(request: Request): string {
  const labels = askersOf(request).map(({ label }) => label)
  return labels.slice(0, 3).join(', ') + (labels.length > 3 ? ` and ${labels.length - 3} more` : '')
}
