import type { z } from 'zod'
import { stepSchema, workflowSchema } from '../../../protocol/workflows'
import { isRecord } from '../../../system/documents'

export type Path = PropertyKey[]

/** Spells the fields of a map as `shape` does. One with nothing after it counts as left out. */
function tidyFields(map: object, shape: object): Record<string, unknown> {
  const spelled = (written: string) =>
    Object.keys(shape).find((field) => field.toLowerCase() === written.toLowerCase().replace(/[-_]/g, '')) ?? written
  const given = Object.entries(map).filter(([field, value]) => value !== null && field !== '$schema')
  return Object.fromEntries(given.map(([field, value]) => [spelled(field), value]))
}

/** A file's value in the form of `workflowSchema`, as far as it has one. A bare list is the steps. */
export function tidyWorkflow(value: unknown): Record<string, unknown> {
  const { steps, ...rest } = tidyFields(isRecord(value) ? value : { steps: value }, workflowSchema.shape)
  const tidyStep = (step: unknown) => (isRecord(step) ? tidyFields(step, stepSchema.shape) : step)
  return { ...rest, steps: Array.isArray(steps) ? steps.map(tidyStep) : steps }
}

/** Where a tidied workflow is wrong and how, naming the step by its id. */
export function explainIssue(
  issue: z.core.$ZodIssue,
  workflow: Record<string, unknown>,
): { path: Path; message: string } {
  const { path } = issue
  const [, index, ...inStep] = path
  const step = typeof index === 'number' ? (workflow.steps as Record<string, unknown>[])[index] : undefined
  const owner = typeof index === 'number' ? `Step ${step?.id === undefined ? index + 1 : `"${step.id}"`}: ` : ''
  if (issue.code === 'unrecognized_keys') {
    const [field = ''] = issue.keys
    const known = Object.keys((owner ? stepSchema : workflowSchema).shape).join(', ')
    return { path: [...path, field], message: `${owner}There is no field "${field}". The fields are: ${known}.` }
  }
  const field = (owner ? inStep : path).join('.')
  const hint = field === 'task' && isRecord(step?.task) ? '. Put a task that starts with "{" in quotes' : ''
  return { path, message: `${owner}${field && `${field}: `}${issue.message}${hint}.` }
}
