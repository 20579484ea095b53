import { isRecord } from '../../../system/documents'
import { KEY_LINE, splitDocument } from './document-parts'
import { fieldOf } from './fields'

export interface Document {
  /** Null when the file has no front matter. */
  values: Record<string, unknown> | null
  body: string
  warnings: string[]
  /** Its front matter was not where it belongs, and so may be a mere example. */
  misplaced?: boolean
}

/** Of any field but the description and the prompt. */
const MAX_VALUE_LENGTH = 20_000
const PAIR = /^("[^"\\]*" *|'[^']*' *|[^\s"'[{].*?):(?: +(.*))?$/
const SCALAR = /^(?:"[^"\\]*"|'[^']*'|[^\s"'[{&|>!].*)$/
/** Keys that are really a line of an example dialogue in the description. */
const PROSE_KEY = /^(?:[A-Z].*|user|assistant|context|commentary|https?)$/

/**
 * Reads Markdown with front matter, given with `\n` line ends.
 *
 * Many real agent files are not valid YAML, so the block is split at its keys and each value is read by itself: one
 * untidy value cannot spoil the rest. Only unusual values go to the YAML parser: for 500 files it would take 200 ms.
 */
export async function readDocument(text: string): Promise<Document> {
  const parts = splitDocument(text)
  if (!parts) return { values: null, body: text.trim(), warnings: [] }
  const values = await readBlock(parts.block)
  if (parts.lead !== undefined) {
    const body = `${parts.lead.trim()}\n\n${parts.rest.trim()}`.trim()
    return {
      values,
      body,
      misplaced: true,
      warnings: ['The front matter belongs at the top, between two "---" lines.'],
    }
  }
  return {
    values,
    body: parts.rest.trim(),
    warnings: parts.closing.trim()
      ? []
      : ['The front matter has no closing "---", so it ends at the first empty line.'],
  }
}

async function readBlock(block: string): Promise<Record<string, unknown>> {
  if (block.trimStart().startsWith('{')) {
    const values = fromJson(block) ?? (await fromYaml(block))
    if (!isRecord(values)) throw new Error('its front matter is neither JSON nor YAML')
    return values
  }
  const values: [string, unknown][] = []
  for (const [key, lines] of splitAtKeys(dedent(block.split('\n')))) {
    const field = fieldOf(key)
    const isProse = field === 'description' || field === 'prompt'
    if (field && !isProse && lines.join('\n').length > MAX_VALUE_LENGTH) {
      throw new Error(`"${key}" is longer than ${MAX_VALUE_LENGTH} characters`)
    }
    values.push([key, field && (await (isProse ? readProse(lines) : readValue(lines, field === 'outputSchema')))])
  }
  return Object.fromEntries(values)
}

/** For each key, what follows its colon and then the lines below it. */
function splitAtKeys(lines: string[]): Map<string, string[]> {
  const entries = new Map<string, string[]>()
  let current: string[] = []
  let inDescription = false
  for (const line of lines) {
    const [, key, head = ''] = KEY_LINE.exec(line) ?? []
    if (key && (fieldOf(key) || !(inDescription && PROSE_KEY.test(key)))) {
      current = [head.trim()]
      entries.set(key, current)
      inDescription = fieldOf(key) === 'description'
    } else if (!line.startsWith('#')) current.push(line)
  }
  return entries
}

async function readProse([head = '', ...below]: string[]): Promise<string> {
  if (/^\|[-+\d]*(?:\s+#.*)?$/.test(head)) return dedent(below).join('\n')
  if (/^>[-+\d]*(?:\s+#.*)?$/.test(head)) return fold(below)
  const text = fold([head, ...below])
  const [, inner] = /^"(.*)"(?:\s+#.*)?$/s.exec(text) ?? []
  if (inner !== undefined) return String(fromJson(`"${inner}"`) ?? (await fromYaml(`"${inner}"`)) ?? inner)
  return /^'(.*)'(?:\s+#.*)?$/s.exec(text)?.[1]?.replaceAll("''", "'") ?? text
}

/** Only with `typed` do numbers and switches inside a map keep their types. */
async function readValue(lines: string[], typed: boolean): Promise<unknown> {
  const [head = '', ...rest] = lines.map(withoutComment)
  // After a finished value, a line at the margin is stray prose, whose words must not be taken for tools.
  const finished = /^(?:\[.*\]|[^[{"'|>].*[^,])$/.test(head)
  const below = rest.filter((line) => (finished ? /^\s+\S/ : /\S/).test(line))
  if (below.length === 0 && !head.includes('{')) return /^(?:null|~)$/.test(head) ? null : unquote(head)
  const plain = head || typed ? undefined : readPlain(below)
  if (plain !== undefined) return plain
  const yaml = [`value: ${head}`, ...below.map((line) => ` ${line.replaceAll('\t', '  ')}`)].join('\n')
  // In YAML a bare `*` starts an alias; here it always means a pattern.
  const parsed = await fromYaml(yaml.replace(/(^[ -]*|[{,] *|: +)(\*[^\s:,}"']*)(?=:| *$| *[,}])/gm, '$1"$2"'))
  return isRecord(parsed) ? parsed.value : [head, ...below].join('\n')
}

/** Indented lists and maps of plain or simply quoted text. Undefined for any other YAML. */
function readPlain(block: string[]): unknown {
  const lines = dedent(block)
  const [first = ''] = lines
  const isList = first.startsWith('- ')
  if (!isList && !PAIR.test(first)) return lines.length === 1 && SCALAR.test(first) ? unquote(first) : undefined

  const entries: [string, string[]][] = []
  for (const line of lines) {
    const [, key, head] = (isList ? /^(-) +(.*)$/ : PAIR).exec(line) ?? []
    if (key) entries.push([unquote(key.trim()), head ? [`  ${head}`] : []])
    else if (/^\s/.test(line)) entries.at(-1)?.[1].push(line)
    else return undefined
  }
  const values = entries.map(([key, below]) => [key, readPlain(below)] as const)
  if (values.some(([, value]) => value === undefined)) return undefined
  return isList ? values.map(([, value]) => value) : Object.fromEntries(values)
}

/** Keeps quoted text, and a colour such as `#f80`. */
function withoutComment(line: string): string {
  if (!line.includes('#') || /^#[\da-f]{3,8}$/i.test(line)) return line.trimEnd()
  return line.replace(/("[^"]*"|'[^']*')|(?:^|\s)#.*/g, '$1').trimEnd()
}

function unquote(text: string): string {
  return /^(?:"[^"]*"|'[^']*')$/.test(text) ? text.slice(1, -1) : text
}

/** Joins lines with spaces and keeps paragraphs, as YAML does. */
function fold(lines: string[]): string {
  if (lines.length === 1) return lines[0]?.trim() ?? ''
  const text = lines.map((line) => line.trim()).join('\n')
  return text.trim().replace(/\n(\n*)/g, (_, blank) => blank || ' ')
}

function dedent(lines: string[]): string[] {
  const indent = /^\s*/.exec(lines.find((line) => line.trim()) ?? '')?.[0]
  return indent ? lines.map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line)) : lines
}

function fromJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

async function fromYaml(text: string): Promise<unknown> {
  const { parse } = await import('yaml')
  try {
    return parse(text, { uniqueKeys: false, logLevel: 'error', prettyErrors: false })
  } catch {
    return undefined
  }
}
