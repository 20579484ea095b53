// Reads JSON, YAML and TOML, and says where in the text a value or a fault is. Markdown is in front-matter.ts.
import {
  findNodeAtLocation,
  getLocation,
  getNodeValue,
  type JSONPath,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser'
import { messageOf } from '../protocol/errors'
import { readSmallFile, statOf } from './files'

export type JsonErrorCode = ReturnType<typeof printParseErrorCode>

export interface Document<Detail = unknown> {
  value?: unknown
  /** The first syntax error. Later ones mostly follow from it. */
  error?: { offset: number; message: string } & Detail
  /** Where the value at a path is written, or else the nearest thing around it. */
  offsetOf(path: PropertyKey[]): number
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Counts from 1. */
export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split(/\r\n?|\n/).length
}

/** Takes comments, trailing commas and a byte order mark. No `root` means that the text holds no value. */
export function parseJson(
  text: string,
  { allowEmptyContent = true } = {},
): Document<{ code: JsonErrorCode; path: JSONPath }> & { root?: Node } {
  const errors: ParseError[] = []
  const root = parseTree(text.replace(/^\uFEFF/, ' '), errors, { allowTrailingComma: true, allowEmptyContent })
  const offsetOf = orEnclosing((path) => {
    const node = root && findNodeAtLocation(root, path as JSONPath)
    return node?.parent?.type === 'property' ? node.parent.offset : node?.offset
  })
  // The library's objects have no prototype, and so cannot be turned into text. Their clones have one.
  if (!errors[0]) return { root, value: root && structuredClone(getNodeValue(root)), offsetOf }
  const [code, offset] = [printParseErrorCode(errors[0].error), errors[0].offset]
  const path = getLocation(text, offset).path.filter((part) => part !== '')
  return { root, error: { offset, code, path, message: `This is not valid JSON (${code}).` }, offsetOf }
}

export async function parseYaml(text: string, { uniqueKeys = true } = {}): Promise<Document> {
  const { isNode, parseDocument } = await import('yaml')
  const document = parseDocument(text, { uniqueKeys, prettyErrors: false, merge: true, logLevel: 'error' })
  const offsetOf = orEnclosing((path) => {
    const node = document.getIn(path, true)
    return isNode(node) ? node.range?.[0] : undefined
  })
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

/** The library keeps no positions of values, so there is no `Document` to give. It throws on a syntax error. */
export async function parseToml(text: string): Promise<Record<string, unknown>> {
  return (await import('smol-toml')).parse(text)
}

/**
 * The object in a JSON file. Undefined if there is no such file, as when the sandbox holds the name with a folder, and if it
 * cannot be read, which adds to `problems`.
 */
export function readJsonObject(file: string, problems: string[]): Record<string, unknown> | undefined {
  if (!statOf(file)?.isFile()) return undefined
  try {
    const text = readSmallFile(file)
    const { value, error } = parseJson(text)
    const object = value ?? {}
    if (!error && isRecord(object)) return object
    problems.push(
      `${file}:${lineAt(text, error?.offset ?? 0)}: ${error ? `Not valid JSON (${error.code})` : 'Not an object'}.`,
    )
  } catch (error) {
    problems.push(`${file}: ${messageOf(error)}`)
  }
  return undefined
}

function orEnclosing(find: (path: PropertyKey[]) => number | undefined): Document['offsetOf'] {
  const offsetOf = (path: PropertyKey[]): number => find(path) ?? (path.length ? offsetOf(path.slice(0, -1)) : 0)
  return offsetOf
}
