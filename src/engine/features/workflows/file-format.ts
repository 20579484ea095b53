import { findNodeAtLocation, getNodeValue, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'
import type { z } from 'zod'
import { messageOf } from '../../../protocol/errors'
import { stepSchema, workflowSchema } from '../../../protocol/workflows'

export type Path = PropertyKey[]

/** A parsed file. `offsetOf` finds where the value at a path is written. */
interface Source {
  value?: unknown
  error?: { offset: number; message: string }
  offsetOf(path: Path): number | undefined
}

export function parseJson(text: string): Source {
  const errors: ParseError[] = []
  const root = parseTree(text, errors, { allowTrailingComma: true })
  return {
    value: root && getNodeValue(root),
    error: errors[0] && {
      offset: errors[0].offset,
      message: `This is not valid JSON (${printParseErrorCode(errors[0].error)}).`,
    },
    offsetOf: (path) => root && findNodeAtLocation(root, path as (string | number)[])?.offset,
  }
}

export async function parseYaml(text: string): Promise<Source> {
  const { isNode, parseDocument } = await import('yaml')
  const document = parseDocument(text, { prettyErrors: false, merge: true, logLevel: 'error' })
  const offsetOf = (path: Path) => {
    const node = document.getIn(path, true)
    return isNode(node) ? node.range?.[0] : undefined
  }
  const invalid = (offset: number, problem: string) => ({
    error: { offset, message: `This is not valid YAML: ${problem}.` },
    offsetOf,
  })
  const [error] = document.errors
  if (error) return invalid(error.pos[0], error.message)
  try {
    return { value: document.toJS(), offsetOf }
  } catch (badAlias) {
    return invalid(0, messageOf(badAlias))
  }
}

const isMap = (value: unknown): value is object => typeof value === 'object' && value !== null && !Array.isArray(value)

/** Spells the fields of a map as `shape` does. One with nothing after it counts as left out. */
function tidyFields(map: object, shape: object): Record<string, unknown> {
  const spelled = (written: string) =>
    Object.keys(shape).find((field) => field.toLowerCase() === written.toLowerCase().replace(/[-_]/g, '')) ?? written
  const given = Object.entries(map).filter(([field, value]) => value !== null && field !== '$schema')
  return Object.fromEntries(given.map(([field, value]) => [spelled(field), value]))
}

/** A file's value in the form of `workflowSchema`, as far as it has one. A bare list is the steps. */
export function tidyWorkflow(value: unknown): Record<string, unknown> {
  const { steps, ...rest } = tidyFields(isMap(value) ? value : { steps: value }, workflowSchema.shape)
  const tidyStep = (step: unknown) => (isMap(step) ? tidyFields(step, stepSchema.shape) : step)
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
  const hint = field === 'task' && isMap(step?.task) ? '. Put a task that starts with "{" in quotes' : ''
  return { path, message: `${owner}${field && `${field}: `}${issue.message}${hint}.` }
}
