// Reads Markdown with front matter as people really write it, which is often not valid YAML.
import { isRecord, parseYaml } from './documents'

/** What a kind of file makes of its keys. */
export interface Keys {
  /**
   * How a key's value is read, if it is known. `prose` is taken whole, colons and `#` included, and a `description` may also
   * go on with example dialogue at the margin. Only in a `typed` map are numbers and switches sure to keep their types.
   */
  kindOf(key: string): 'description' | 'prose' | 'plain' | 'typed' | undefined
  /** Whether these known keys are front matter even where none belongs, rather than an example in the text. */
  areFrontMatter(keys: string[]): boolean
}

export interface Markdown {
  /** Null when the file has no front matter. */
  values: Record<string, unknown> | null
  body: string
  warnings: string[]
  /** Its front matter was not where it belongs, and so may be a mere example. */
  misplaced?: boolean
}

/** Of any value that is not prose. */
const MAX_VALUE_LENGTH = 20_000
const PAIR = /^("[^"\\]*" *|'[^']*' *|[^\s"'[{].*?):(?: +(.*))?$/
const SCALAR = /^(?:"[^"\\]*"|'[^']*'|[^\s"'[{&|>!].*)$/
/** Keys that are really a line of an example dialogue in the description. */
const PROSE_KEY = /^(?:[A-Z].*|user|assistant|context|commentary|https?)$/

/**
 * Reads Markdown with front matter, given with `\n` line ends.
 *
 * Many real agent files are not valid YAML, so the block is split at its keys and each value is read by itself: one
 * untidy value cannot spoil the rest. Only unusual values go to the YAML parser: for 500 files it would add over 100 ms to
 * start-up, and it would cut a description at the first `#`.
 */
export async function readFrontMatter(text: string, keys: Keys): Promise<Markdown> {
  const parts = splitFrontMatter(text, keys)
  if (!parts) return { values: null, body: text.trim(), warnings: [] }
  const values = await readBlock(parts.block, keys)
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

async function readBlock(block: string, keys: Keys): Promise<Record<string, unknown>> {
  if (block.trimStart().startsWith('{')) {
    const values = fromJson(block) ?? (await fromYaml(block))
    if (!isRecord(values)) throw new Error('its front matter is neither JSON nor YAML')
    return values
  }
  const values: [string, unknown][] = []
  for (const [key, lines] of splitAtKeys(dedent(block.split('\n')), keys)) {
    const kind = keys.kindOf(key)
    const isProse = kind === 'description' || kind === 'prose'
    if (kind && !isProse && lines.join('\n').length > MAX_VALUE_LENGTH) {
      throw new Error(`"${key}" is longer than ${MAX_VALUE_LENGTH} characters`)
    }
    values.push([key, kind && (await (isProse ? readProse(lines) : readValue(lines, kind === 'typed')))])
  }
  return Object.fromEntries(values)
}

/** For each key, what follows its colon and then the lines below it. */
function splitAtKeys(lines: string[], keys: Keys): Map<string, string[]> {
  const entries = new Map<string, string[]>()
  let current: string[] = []
  let inDescription = false
  for (const line of lines) {
    const [, key, head = ''] = KEY_LINE.exec(line) ?? []
    if (key && (keys.kindOf(key) || !(inDescription && PROSE_KEY.test(key)))) {
      current = [head.trim()]
      entries.set(key, current)
      inDescription = keys.kindOf(key) === 'description'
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
  return (await parseYaml(text, { uniqueKeys: false })).value
}

/** `opening`, `block`, `closing` and `rest` add up to the text. */
interface Parts {
  opening: string
  block: string
  closing: string
  rest: string
  /** Only if the front matter is not at the top behind `---`: what `opening` has beside the marks. */
  lead?: string
}

export const KEY_LINE = /^["']?([A-Za-z][\w-]*)["']?[ \t]*:(.*)$/s
const OPENING = /^\s*(?:<!--(?:(?!-->)[\s\S])*-->\s*)?---[ \t]*\n/
const CLOSING = /^(?:-{3,}|\.{3})[ \t]*$/m

/** Further down, what looks like front matter is more likely an example in the prompt. */
const MAX_LEAD_LINES = 20
const MARK_LINE = /^\s*(?:-{3,}|`{3,}|~{3,})\w*\s*$/
const LOOSE_CLOSING = /^[ \t]*(?:-{3,}|`{3,}|~{3,})[ \t]*$(?:\n+(?:-{3,}|`{3,}|~{3,})[ \t]*$)?/m
/** Before the first line that is no key, list item or indented. */
const END_OF_KEYS = /\n(?![ \t]+\S|- |\n*[a-z][\w-]*:)|$/

/** Finds the front matter of a text with `\n` line ends. Undefined if it has none. */
export function splitFrontMatter(text: string, keys: Keys): Parts | undefined {
  const opening = OPENING.exec(text)?.[0]
  if (!opening) return findMisplaced(text, keys)
  const inside = text.slice(opening.length)
  return cut(opening, inside, CLOSING.exec(inside) ?? /\n\n|$/.exec(inside))
}

/** Below a heading, in a code fence or with no opening mark. To miss it would give an agent every tool. */
function findMisplaced(text: string, keys: Keys): Parts | undefined {
  const lines = text.split('\n', MAX_LEAD_LINES)
  for (const [index, line] of lines.entries()) {
    if (!KEY_LINE.test(line.trim())) continue
    const above = lines.slice(0, index)
    const opening = above.map((line) => `${line}\n`).join('')
    const leadEnd = above.findLastIndex((line) => line.trim() && !MARK_LINE.test(line)) + 1
    const marked = above.slice(leadEnd).some((line) => line.trim())
    // With no mark above it, `Note: …` is prose, and an indented key is part of an example.
    if (!marked && (!knownKeyAt(line, keys) || /^\s/.test(line))) continue
    const inside = text.slice(opening.length)
    const closing = LOOSE_CLOSING.exec(inside)
    // After an empty line, a lone `---` is a rule in the prompt.
    const closes = closing && (marked || inside[closing.index - 2] !== '\n')
    const parts = cut(opening, inside, closes ? closing : END_OF_KEYS.exec(inside))
    // The first paragraph decides, or prose between two rules could pass on the strength of an example within it.
    const [paragraph = ''] = parts.block.split('\n\n', 1)
    const known = paragraph.split('\n').flatMap((line) => knownKeyAt(line, keys) ?? [])
    if (keys.areFrontMatter(known)) return { ...parts, lead: above.slice(0, leadEnd).join('\n') }
  }
  return undefined
}

/** A capital marks a label in prose, as in `Tools: Docker`. */
function knownKeyAt(line: string, keys: Keys): string | undefined {
  const key = KEY_LINE.exec(line.trim())?.[1] ?? ''
  return /^[a-z]/.test(key) && keys.kindOf(key) ? key : undefined
}

function cut(opening: string, inside: string, end: RegExpExecArray | null): Parts {
  const [block, closing = ''] = [inside.slice(0, end?.index), end?.[0]]
  return { opening, block, closing, rest: inside.slice(block.length + closing.length) }
}
