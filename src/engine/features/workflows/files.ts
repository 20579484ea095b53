import { readdir, readFile, stat } from 'node:fs/promises'
import { extname, join, parse } from 'node:path'
import type { z } from 'zod'
import type { SavedWorkflow } from '../../../protocol/api/workflows'
import { messageOf, Refusal } from '../../../protocol/errors'
import { findGraphFault, stepSchema, type Workflow, workflowSchema } from '../../../protocol/workflows'
import { isRecord, lineAt, parseJson, parseYaml } from '../../../system/documents'
import type { Config } from '../../config/config'
import { StepFault } from './check'

const MAX_FILE_BYTES = 2_000_000
const FAULTS_SHOWN = 5
const EXTENSIONS = ['.yaml', '.yml', '.json', '.jsonc']

/** Reads a YAML or JSON workflow. Its faults, and those that `check` finds, are refused with the file and line. */
export async function readWorkflowFile(file: string, check?: (workflow: Workflow) => Promise<void>): Promise<Workflow> {
  const stats = await stat(file).catch(() => undefined)
  if (!stats?.isFile()) throw new Refusal(`There is no workflow file ${file}.`)
  if (stats.size > MAX_FILE_BYTES) throw new Refusal(`${file} is too large: a workflow can have at most 2 MB.`)
  const text = new TextDecoder().decode(await readFile(file))
  if (text.includes('\0')) throw new Refusal(`${file} is not UTF-8 text. Save it as UTF-8.`)
  const source = extname(file).toLowerCase().startsWith('.json')
    ? parseJson(text, { allowEmptyContent: false })
    : await parseYaml(text)
  const faultAt = (offset: number, message: string) => new Refusal(`${file}:${lineAt(text, offset)}: ${message}`)
  const faultIn = (path: Path, message: string) =>
    faultAt(source.offsetOf(Array.isArray(source.value) ? path.slice(1) : path), message)

  if (source.error) throw faultAt(source.error.offset, source.error.message)
  const tidied = tidyWorkflow(source.value)
  const { data, error } = workflowSchema.safeParse(tidied)
  if (error) {
    const faults = error.issues.map((issue) => explainIssue(issue, tidied))
    throw new Refusal(
      faults
        .slice(0, FAULTS_SHOWN)
        .map(({ path, message }) => faultIn(path, message).message)
        .join('\n'),
    )
  }
  const workflow = { ...data, name: data.name ?? parse(file).name }
  try {
    const fault = findGraphFault(workflow.steps)
    if (fault) throw new StepFault(fault.index, fault.message)
    await check?.(workflow)
    return workflow
  } catch (error) {
    throw error instanceof StepFault ? faultIn(['steps', error.index], error.message) : error
  }
}

export function userWorkflowFolder({ home }: Config): string {
  return join(home, 'workflows')
}

async function readFolder(folder: string): Promise<SavedWorkflow[]> {
  const names = (await readdir(folder).catch(() => [])).filter((name) =>
    EXTENSIONS.includes(extname(name).toLowerCase()),
  )
  const read = (file: string): Promise<SavedWorkflow> =>
    readWorkflowFile(file).then(
      (workflow) => ({ name: workflow.name, file, workflow }),
      (error) => ({ name: parse(file).name, file, problem: messageOf(error) }),
    )
  return Promise.all(names.sort().map((name) => read(join(folder, name))))
}

/** Those of plugins, the user and a trusted project. Of two with one name, the later counts. */
export async function savedWorkflows(config: Config, project: string): Promise<SavedWorkflow[]> {
  const folders = [
    ...config.sources.plugins(project).flatMap((plugin) => plugin.workflows),
    userWorkflowFolder(config),
    ...(config.trusted(project) ? [join(project, '.offshoot', 'workflows')] : []),
  ]
  const all = (await Promise.all(folders.map(readFolder))).flat()
  return [...new Map(all.map((saved) => [saved.name.toLowerCase(), saved])).values()]
}

/** By its own name or its file's. */
export async function findSavedWorkflow(config: Config, project: string, name: string) {
  const all = await savedWorkflows(config, project)
  const found = all.find((saved) =>
    [saved.name, parse(saved.file).name].some((known) => known.toLowerCase() === name.toLowerCase()),
  )
  if (!found)
    throw new Refusal(
      `There is no workflow "${name}". Saved ones: ${all.map((saved) => saved.name).join(', ') || 'none'}.`,
    )
  if ('problem' in found) throw new Refusal(found.problem)
  return found
}

export type Path = PropertyKey[]

/** Spells the fields of a map as `shape` does. One with nothing after it counts as left out. */
function tidyFields(map: object, shape: object): Record<string, unknown> {
  const spelled = (written: string) =>
    Object.keys(shape).find((field) => field.toLowerCase() === written.toLowerCase().replace(/[-_]/g, '')) ?? written
  const given = Object.entries(map).filter(([field, value]) => value !== null && field !== '$schema')
  return Object.fromEntries(given.map(([field, value]) => [spelled(field), value]))
}

/** A file's value in the form of `workflowSchema`, as far as it has one. A bare list is the steps. */
function tidyWorkflow(value: unknown): Record<string, unknown> {
  const { steps, ...rest } = tidyFields(isRecord(value) ? value : { steps: value }, workflowSchema.shape)
  const tidyStep = (step: unknown) => (isRecord(step) ? tidyFields(step, stepSchema.shape) : step)
  return { ...rest, steps: Array.isArray(steps) ? steps.map(tidyStep) : steps }
}

/** Where a tidied workflow is wrong and how, naming the step by its id. */
function explainIssue(issue: z.core.$ZodIssue, workflow: Record<string, unknown>): { path: Path; message: string } {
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
