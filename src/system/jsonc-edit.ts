import {
  applyEdits,
  createScanner,
  type Edit,
  findNodeAtLocation,
  getNodeValue,
  type Node,
  stripComments,
} from 'jsonc-parser'
import { isRecord, parseJson } from './documents'

/**
 * Sets the value at `path` in a valid file, or removes it if there is none. A new key goes last. The library's own
 * `modify` would delete the comments beside a removed key, and move those beside the last one.
 */
export function editJsonc(text: string, path: (string | number)[], value: unknown): string {
  const eol = text.includes('\r\n') ? '\r\n' : '\n'
  const { root } = parseJson(text)
  if (!root) return editJsonc(`${text}${/[^\n\uFEFF]$/.test(text) ? eol : ''}{}${eol}`, path, value)

  const node = findNodeAtLocation(root, path)
  if (value === undefined) return node?.parent ? applyEdits(text, removal(text, node.parent)) : text

  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  '
  const layout = { step, eol }
  if (node) {
    const content = rewritten(text, node, value, indentOf(text, node), layout)
    return applyEdits(text, [{ offset: node.offset, length: node.length, content }])
  }

  const [above, key = ''] = [path.slice(0, -1), path.at(-1)]
  const parent = findNodeAtLocation(root, above)
  if (parent?.type !== 'object') return editJsonc(text, above, { [key]: value })

  const outer = indentOf(text, parent)
  const close = endOf(parent) - 1
  const offset = text.slice(0, close).trimEnd().length
  const last = parent.children?.at(-1)
  const trailingComma = last && commaAfter(text, last) !== undefined
  const entry = `${outer}${step}${JSON.stringify(key)}: ${written(value, outer + step, layout)}${trailingComma ? ',' : ''}`
  const added = applyEdits(text, [{ offset, length: close - offset, content: eol + entry + eol + outer }])
  return last && !trailingComma ? applyEdits(added, [{ offset: endOf(last), length: 0, content: ',' }]) : added
}

interface Layout {
  step: string
  eol: string
}

function written(value: unknown, indent: string, { step, eol }: Layout): string {
  return JSON.stringify(value, null, step).replaceAll('\n', eol + indent)
}

/** A property or a list's item, with the comments on the lines above it and those after it on its line. */
interface Entry {
  node: Node
  above: string[]
  beside: string[]
}

const COMMENT = /\/\/[^\r\n]*|\/\*[\s\S]*?\*\//g

/** `opening` stand on the line of the opening bracket, and `closing` below the last entry. */
function entriesOf(text: string, container: Node): { opening: string[]; entries: Entry[]; closing: string[] } {
  const entries = (container.children ?? []).map((node): Entry => ({ node, above: [], beside: [] }))
  const [opening, closing]: [string[], string[]] = [[], []]
  for (let index = 0; index <= entries.length; index++) {
    const [before, after] = [entries[index - 1], entries[index]]
    const gap = text.slice(before ? endOf(before.node) : container.offset, after?.node.offset ?? endOf(container))
    for (const { 0: comment, index: at } of gap.matchAll(COMMENT)) {
      const owner = gap.slice(0, at).includes('\n') ? (after?.above ?? closing) : (before?.beside ?? opening)
      owner.push(comment)
    }
  }
  return { opening, entries, closing }
}

/** What tells an entry from its siblings: its key, or in a list its `id`, or else its whole value. */
const identityOf = (item: unknown) => JSON.stringify(isRecord(item) ? (item.id ?? item) : item)

/** The text for a new value of `node`. Comments move with their entries, and those of an entry that is gone go last. */
function rewritten(text: string, node: Node, value: unknown, indent: string, layout: Layout): string {
  const source = text.slice(node.offset, endOf(node))
  const isList = Array.isArray(value)
  const sameShape = isList ? node.type === 'array' : isRecord(value) && node.type === 'object'
  if (JSON.stringify(getNodeValue(node)) === JSON.stringify(value)) return source
  if (!sameShape || stripComments(source) === source) return written(value, indent, layout)

  const { opening, entries, closing } = entriesOf(text, node)
  const inner = indent + layout.step
  const wanted = Object.entries(value as object).filter(([, item]) => item !== undefined)
  const lines = wanted.flatMap(([key, item], index) => {
    const at = entries.findIndex(({ node }) =>
      isList ? identityOf(getNodeValue(node)) === identityOf(item) : node.children?.[0]?.value === key,
    )
    const [old] = at < 0 ? [] : entries.splice(at, 1)
    const oldValue = isList ? old?.node : old?.node.children?.[1]
    const body =
      old && oldValue
        ? text.slice(old.node.offset, oldValue.offset) + rewritten(text, oldValue, item, inner, layout)
        : (isList ? '' : `${JSON.stringify(key)}: `) + written(item, inner, layout)
    return [...(old?.above ?? []), [body + (index < wanted.length - 1 ? ',' : ''), ...(old?.beside ?? [])].join(' ')]
  })
  const left = [...entries.flatMap(({ above, beside }) => [...above, ...beside]), ...closing]
  const within = [...lines, ...left].map((line) => inner + line)
  return [[source[0], ...opening].join(' '), ...within, indent + source.at(-1)].join(layout.eol)
}

/** Puts a key after its siblings, with its value as it was written. */
export function moveLast(text: string, path: (string | number)[]): string {
  const nodeIn = (source: string) => findNodeAtLocation(parseJson(source).root as Node, path) as Node
  const node = nodeIn(text)
  if (node.parent?.parent?.children?.at(-1) === node.parent) return text
  const moved = editJsonc(editJsonc(text, path, undefined), path, null)
  const { offset, length } = nodeIn(moved)
  return applyEdits(moved, [{ offset, length, content: text.slice(node.offset, endOf(node)) }])
}

function removal(text: string, property: Node): Edit[] {
  const siblings = property.parent?.children ?? []
  const previous = siblings[siblings.indexOf(property) - 1]
  const comma = commaAfter(text, property) ?? (previous && commaAfter(text, previous))
  const alone = /^,?[ \t]*\r?\n/.test(text.slice(endOf(property)))
  const lead = alone ? (/\r?\n[ \t]*$/.exec(text.slice(0, property.offset))?.[0].length ?? 0) : 0
  const edits = [{ offset: property.offset - lead, length: property.length + lead, content: '' }]
  return comma === undefined ? edits : [...edits, { offset: comma, length: 1, content: '' }]
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true)
  scanner.setPosition(endOf(node))
  scanner.scan()
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined
}

function indentOf(text: string, node: Node): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', node.offset) + 1))?.[0] ?? ''
}

function endOf(node: Node): number {
  return node.offset + node.length
}
