import { z } from 'zod'
import { commandSchema } from './checks'
import type { RunKey } from './ids'
import { jobSchema } from './jobs'

const MAX_STEPS_READ = 10_000

/** People write `id: 1` as readily as `id: one`. */
const stepId = z.union([z.string(), z.number()], 'An id is a word or a number').transform(String)

const FOR_COMMANDS = ['id', 'task', 'run', 'needs', 'forEach', 'label', 'cwd', 'isolation', 'machine']

const stepFields = jobSchema.extend({
  /** Empty in a command step. */
  task: z.string().trim().default(''),
  /** A command in place of a task. It uses no model, and its output is its report. */
  run: commandSchema.optional(),
  id: stepId.pipe(
    z
      .string()
      .trim()
      .regex(/^[^.~\n]{1,54}$/, 'An id has 1 to 54 characters, without "." or "~"'),
  ),
  needs: z.union([z.array(stepId), stepId.transform((id) => [id])], 'Give an id, or a list of ids').optional(),
  /** `survey.files`: once for each item of that list in the structured result of step `survey`. */
  forEach: z.string().min(1).optional(),
})

export const stepSchema = stepFields.superRefine((step, context) => {
  const refuse = (field: string, message: string) => context.addIssue({ code: 'custom', path: [field], message })
  if (!step.run && !step.task) refuse('task', 'Give a task, or a command in run')
  if (step.run && step.task) refuse('run', 'Give task or run, not both')
  const [extra] =
    Object.entries(step).find(([field, value]) => value !== undefined && !FOR_COMMANDS.includes(field)) ?? []
  if (step.run && extra) refuse(extra, `A step with run uses no model, so it takes no ${extra}`)
})
export type Step = z.infer<typeof stepSchema>

export const stepsSchema = z.array(stepSchema).min(1).max(MAX_STEPS_READ)

/** A workflow as it is saved in a file. */
export const workflowSchema = z.strictObject({
  name: z.string().trim().min(1).max(60).optional(),
  description: z.string().optional(),
  /** Says what the workflow expects as its input, which takes the place of `{{input}}` in its tasks. */
  input: z.string().optional(),
  steps: stepsSchema,
})
export type Workflow = z.infer<typeof workflowSchema> & { name: string }

/** `held`: a step that it needs has failed. `failed` covers every end but completion. */
export type StepState = 'pending' | 'running' | 'completed' | 'failed' | 'held'

export interface StepProgress {
  step: Step
  state: StepState
  /** Added after the workflow started. */
  added: boolean
  /** Why it could not start. */
  error?: string
  /** One line for each run that it launched (several with `forEach`): that run, then its forks. */
  lines: RunKey[][]
}

/** The steps that must complete first: those that it names, and the one whose result it goes through. */
export function prerequisites({ needs = [], forEach }: Step): string[] {
  return [...new Set([...needs, ...(forEach ? forEach.split('.', 1) : [])])]
}

export interface GraphFault {
  /** Of the step at fault. */
  index: number
  message: string
}

/** The first duplicate id, unknown id or cycle among `steps`, which may also need the `existing` ones. */
export function findGraphFault(steps: Step[], existing: string[] = []): GraphFault | undefined {
  const known = new Set(existing)
  for (const [index, { id }] of steps.entries()) {
    if (known.has(id)) return { index, message: `Step "${id}" is a duplicate: each id can be used once.` }
    known.add(id)
  }
  for (const [index, step] of steps.entries()) {
    const unknown = prerequisites(step).find((id) => !known.has(id))
    if (unknown !== undefined)
      return { index, message: `Step "${step.id}" needs "${unknown}", but there is no such step.` }
  }
  const cycle = findCycle(steps)
  return (
    cycle && {
      index: steps.findIndex(({ id }) => id === cycle[0]),
      message: `Step "${cycle[0]}" is in a cycle: ${cycle.join(' → ')}.`,
    }
  )
}

/** The steps with each after all that it needs. Those in or behind a cycle are left out. */
export function inOrder(steps: Step[]): Step[] {
  const followers = new Map<string, Step[]>(steps.map(({ id }) => [id, []]))
  const unmet = new Map<Step, number>()
  for (const step of steps) {
    const lists = prerequisites(step).map((id) => followers.get(id))
    for (const list of lists) list?.push(step)
    unmet.set(step, lists.filter(Boolean).length)
  }
  const ordered = steps.filter((step) => !unmet.get(step))
  for (const { id } of ordered) {
    for (const follower of followers.get(id) ?? []) {
      unmet.set(follower, (unmet.get(follower) ?? 0) - 1)
      if (!unmet.get(follower)) ordered.push(follower)
    }
  }
  return ordered
}

function findCycle(steps: Step[]): string[] | undefined {
  const stuck = new Map(steps.map((step) => [step.id, step]))
  for (const { id } of inOrder(steps)) stuck.delete(id)
  // Each stuck step needs another, so following them must come round.
  const path: string[] = []
  for (let [step] = stuck.values(); step; step = prerequisites(step).flatMap((id) => stuck.get(id) ?? [])[0]) {
    if (path.includes(step.id)) return [...path.slice(path.indexOf(step.id)), step.id]
    path.push(step.id)
  }
  return undefined
}

export const INPUT = /\{\{\s*input\s*\}\}/gi

export function needsInput(steps: Step[]): boolean {
  return steps.some(({ task, run, check }) => [task, run, check].join('\n').match(INPUT))
}
