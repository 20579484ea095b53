import { readdir, readFile, stat } from 'node:fs/promises'
import { extname, join, parse } from 'node:path'
import { findNodeAtLocation, getNodeValue, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'
import type { SavedWorkflow } from '../../protocol/api/workflows'
import { messageOf, Refusal } from '../../protocol/errors'
import { findGraphFault, type Workflow, workflowSchema } from '../../protocol/workflows'
import type { Core } from '../core'
import { StepFault } from './check'

const MAX_FILE_BYTES = 2_000_000
const EXTENSIONS = ['.yaml', '.yml', '.json', '.jsonc']

type Path = PropertyKey[]

/** A parsed file. `offsetOf` finds where the value at a path is written. */
interface Source {
  value: unknown
  error?: { offset: number; message: string }
  offsetOf(path: Path): number | undefined
}

function parseJson(text: string): Source {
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

async function parseYaml(text: string): Promise<Source> {
  const { isNode, parseDocument } = await import('yaml')
  const document = parseDocument(text, { prettyErrors: false, merge: true })
  const [error] = document.errors
  return {
    // A key with nothing after it counts as left out.
    value: error
      ? undefined
      : document.toJS({ reviver: (key, value) => (key === 'needs' && value === null ? undefined : value) }),
    error: error && { offset: error.pos[0], message: `This is not valid YAML: ${error.message}.` },
    offsetOf(path) {
      const node = document.getIn(path, true)
      return isNode(node) ? node.range?.[0] : undefined
    },
  }
}

/** Reads a YAML or JSON workflow. Its faults, and those that `check` finds, are refused with the file and line. */
export async function readWorkflowFile(file: string, check?: (workflow: Workflow) => Promise<void>): Promise<Workflow> {
  const stats = await stat(file).catch(() => undefined)
  if (!stats?.isFile()) throw new Refusal(`There is no workflow file ${file}.`)
  if (stats.size > MAX_FILE_BYTES) throw new Refusal(`${file} is too large: a workflow can have at most 2 MB.`)
  const text = new TextDecoder().decode(await readFile(file))
  const source = extname(file).toLowerCase().startsWith('.json') ? parseJson(text) : await parseYaml(text)
  const faultAt = (offset: number, message: string) =>
    new Refusal(`${file}:${text.slice(0, offset).split('\n').length}: ${message}`)
  const nearest = (path: Path): number => source.offsetOf(path) ?? (path.length ? nearest(path.slice(0, -1)) : 0)

  if (source.error) throw faultAt(source.error.offset, source.error.message)
  const { data, error } = workflowSchema.safeParse(source.value)
  if (error) {
    const { path = [], message } = error.issues[0] ?? {}
    throw faultAt(nearest(path), `${path.join('.') || 'A workflow has a name and steps'}: ${message}`)
  }
  const workflow = { ...data, name: data.name ?? parse(file).name }
  try {
    const fault = findGraphFault(workflow.steps)
    if (fault) throw new StepFault(fault.index, fault.message)
    await check?.(workflow)
    return workflow
  } catch (error) {
    throw error instanceof StepFault ? faultAt(nearest(['steps', error.index]), error.message) : error
  }
}

export function userWorkflowFolder({ home }: Core): string {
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
export async function savedWorkflows(core: Core, project: string): Promise<SavedWorkflow[]> {
  const folders = [
    ...(await core.extensions.workflowFolders(project)),
    userWorkflowFolder(core),
    ...(core.setup.trusted(project) ? [join(project, '.offshoot', 'workflows')] : []),
  ]
  const all = (await Promise.all(folders.map(readFolder))).flat()
  return [...new Map(all.map((saved) => [saved.name.toLowerCase(), saved])).values()]
}

/** By its own name or its file's. */
export async function findSavedWorkflow(core: Core, project: string, name: string) {
  const all = await savedWorkflows(core, project)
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
