import type { JSONPath, Node } from 'jsonc-parser'
import { z } from 'zod'
import { messageOf } from '../../../protocol/errors'
import { type Settings, settingsSchema } from '../../../protocol/settings'
import { showInvisible } from '../../../protocol/text'
import { type JsonErrorCode, lineAt, parseJson } from '../../../system/documents'
import { readSmallFile } from '../../../system/files'
import { closestMatch } from '../../../system/spelling'
import { agentFaults, type Reason, toolNameFaults } from '../agents/config-faults'
import { BUILT_IN_PROVIDERS } from '../models/built-in-providers'

const MAX_PROBLEMS = 20

/** A valid config file. */
export interface ConfigFile {
  /** Only what the file says. */
  given: z.input<typeof settingsSchema>
  /** The same, with the defaults. */
  settings: Settings
}

type Fault = Reason & { offset: number }

const SYNTAX_HINTS: Partial<Record<JsonErrorCode, string>> = {
  InvalidSymbol: 'Unexpected text. Names and text go in straight double quotes.',
  PropertyNameExpected: 'A name in double quotes is missing.',
  ValueExpected: 'A value is missing.',
  ColonExpected: 'A colon is missing.',
  CommaExpected: 'A comma is missing before this.',
  CloseBraceExpected: 'A closing } is missing.',
  CloseBracketExpected: 'A closing ] is missing.',
  EndOfFileExpected: 'There is more text after the closing }.',
  UnexpectedEndOfComment: 'A comment is never closed with */.',
  UnexpectedEndOfString: 'A closing quote is missing.',
  InvalidEscapeCharacter: 'A backslash has to be written twice.',
}

/** Either a config or faults. Neither, if the text has nothing but comments. No fault quotes a value: it may be a key. */
export function parseConfig(text: string): { config?: ConfigFile; faults: Fault[] } {
  const { root, value, error: syntax, offsetOf } = parseJson(text)
  if (syntax) return { faults: [{ ...syntax, message: SYNTAX_HINTS[syntax.code] ?? 'This is not valid JSON.' }] }
  if (!root) return { faults: [] }

  const given = value as ConfigFile['given']
  const { data: settings, error } = settingsSchema.safeParse(given)
  const reasons = settings ? beyondSchema(settings) : error.issues.flatMap((issue) => explain(issue))
  const faults = [...duplicates(root), ...reasons.map((reason) => ({ ...reason, offset: offsetOf(reason.path) }))]
  if (settings && !faults.length) return { config: { given, settings }, faults }
  return { faults: faults.sort((a, b) => a.offset - b.offset).slice(0, MAX_PROBLEMS) }
}

/** `subagents.maxDepth: Expected …` */
export function describeReason({ path, message }: Reason): string {
  return showInvisible(path.length ? `${z.core.toDotPath(path)}: ${message}` : message)
}

/** `/path/config.json:7: subagents.maxDepth: Expected …` */
function describeFault(file: string, text: string, fault: Fault): string {
  return `${file}:${lineAt(text, fault.offset)}: ${describeReason(fault)}`
}

function explain(issue: z.core.$ZodIssue, above: JSONPath = []): Reason[] {
  const path = [...above, ...(issue.path as JSONPath)]
  if (issue.code === 'unrecognized_keys') {
    const known = keysAt(settingsSchema, path)
    return issue.keys.map((key) => {
      const near = closestMatch(key, known)
      const hint = near ? `Did you mean "${near}"?` : `The keys here are ${known.join(', ')}.`
      return { path: [...path, key], message: `Unknown key. ${hint}` }
    })
  }
  if (issue.code === 'invalid_union') {
    const all = issue.errors.flat()
    const inner = all.filter((branch) => branch.path.length)
    return (inner.length ? inner : all.slice(0, 1)).flatMap((branch) => explain(branch, path))
  }
  const message =
    issue.code === 'invalid_value'
      ? `Expected one of ${issue.values.map((value) => JSON.stringify(value)).join(', ')}`
      : issue.message.replace('Invalid input: e', 'E').replace(/\bint\b/, 'a whole number')
  return [{ path, message: message.replace(/\.?$/, '.') }]
}

function keysAt(schema: z.core.$ZodType, path: JSONPath): string[] {
  const [first, ...rest] = path
  if (schema instanceof z.ZodObject) {
    return first === undefined ? Object.keys(schema.shape) : keysAt(schema.shape[first], rest)
  }
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, rest)
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest)
  return keysAt((schema as z.ZodOptional).unwrap(), path)
}

function beyondSchema(settings: Settings): Reason[] {
  return [
    ...incompleteProviders(settings),
    ...Object.keys(settings.permission).flatMap((name) => toolNameFaults(name, ['permission', name])),
    ...agentFaults(settings.agent),
  ]
}

function incompleteProviders({ providers }: Settings): Reason[] {
  return Object.entries(providers).flatMap(([id, { api, baseUrl }]) => {
    const path = ['providers', id]
    if (!/^[^/\s]+$/.test(id)) return [{ path, message: 'The id of a provider has no slashes or spaces.' }]
    if (BUILT_IN_PROVIDERS.has(id) || (api && baseUrl)) return []
    const near = closestMatch(id, [...BUILT_IN_PROVIDERS.keys()])
    const hint = near && !baseUrl ? ` Did you mean "${near}"?` : ''
    return [{ path, message: `A provider that is not built in needs both "api" and "baseUrl".${hint}` }]
  })
}

/** JSON keeps only the last of two equal keys, which could drop a deny rule unseen. */
function duplicates(node: Node, path: JSONPath = []): Fault[] {
  const children = node.children ?? []
  if (node.type !== 'object') return children.flatMap((child, index) => duplicates(child, [...path, index]))
  const seen = new Set<string>()
  return children.flatMap(({ offset, children: [name, value] = [] }) => {
    const inner = [...path, name?.value]
    if (seen.has(name?.value)) return [{ offset, path: inner, message: 'This key is given twice. Merge the two.' }]
    seen.add(name?.value)
    return value ? duplicates(value, inner) : []
  })
}

export interface ConfigState {
  /** While there are problems, the last good one. Absent if the file sets nothing, or has never been good. */
  config?: ConfigFile
  problems: string[]
}

export function readConfig(path: string): ConfigState & { text: string } {
  try {
    const text = readSmallFile(path)
    const { config, faults } = parseConfig(text)
    return { text, config, problems: faults.map((fault) => describeFault(path, text, fault)) }
  } catch (error) {
    return { text: '', problems: [`${path}: The file cannot be read. ${messageOf(error)}`] }
  }
}
