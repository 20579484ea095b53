import { applyEdits, createScanner, type Edit, findNodeAtLocation, type Node } from 'jsonc-parser'
import { parseJson } from './documents'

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
  const written = (indent: string) => JSON.stringify(value, null, step).replaceAll('\n', eol + indent)
  if (node)
    return applyEdits(text, [{ offset: node.offset, length: node.length, content: written(indentOf(text, node)) }])

  const [above, key = ''] = [path.slice(0, -1), path.at(-1)]
  const parent = findNodeAtLocation(root, above)
  if (parent?.type !== 'object') return editJsonc(text, above, { [key]: value })

  const outer = indentOf(text, parent)
  const close = endOf(parent) - 1
  const offset = text.slice(0, close).trimEnd().length
  const last = parent.children?.at(-1)
  const trailingComma = last && commaAfter(text, last) !== undefined
  const entry = `${outer}${step}${JSON.stringify(key)}: ${written(outer + step)}${trailingComma ? ',' : ''}`
  const added = applyEdits(text, [{ offset, length: close - offset, content: eol + entry + eol + outer }])
  return last && !trailingComma ? applyEdits(added, [{ offset: endOf(last), length: 0, content: ',' }]) : added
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
