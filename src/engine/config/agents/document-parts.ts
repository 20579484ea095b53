import { type Field, fieldOf, RIGHTS } from './fields'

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
export function splitDocument(text: string): Parts | undefined {
  const opening = OPENING.exec(text)?.[0]
  if (!opening) return findMisplaced(text)
  const inside = text.slice(opening.length)
  return cut(opening, inside, CLOSING.exec(inside) ?? /\n\n|$/.exec(inside))
}

/** Below a heading, in a code fence or with no opening mark. To miss it would give the agent every tool. */
function findMisplaced(text: string): Parts | undefined {
  const lines = text.split('\n', MAX_LEAD_LINES)
  for (const [index, line] of lines.entries()) {
    if (!KEY_LINE.test(line.trim())) continue
    const above = lines.slice(0, index)
    const opening = above.map((line) => `${line}\n`).join('')
    const leadEnd = above.findLastIndex((line) => line.trim() && !MARK_LINE.test(line)) + 1
    const marked = above.slice(leadEnd).some((line) => line.trim())
    // With no mark above it, `Note: …` is prose, and an indented key is part of an example.
    if (!marked && (!fieldAt(line) || /^\s/.test(line))) continue
    const inside = text.slice(opening.length)
    const closing = LOOSE_CLOSING.exec(inside)
    // After an empty line, a lone `---` is a rule in the prompt.
    const closes = closing && (marked || inside[closing.index - 2] !== '\n')
    const parts = cut(opening, inside, closes ? closing : END_OF_KEYS.exec(inside))
    if (definesAgent(parts.block)) return { ...parts, lead: above.slice(0, leadEnd).join('\n') }
  }
  return undefined
}

/** A capital marks a label in prose, as in `Tools: Docker`. */
function fieldAt(line: string): Field | undefined {
  const key = KEY_LINE.exec(line.trim())?.[1] ?? ''
  return /^[a-z]/.test(key) ? fieldOf(key) : undefined
}

/** Goes by the first paragraph, or prose between two rules could pass on the strength of an example within it. */
function definesAgent(block: string): boolean {
  const [paragraph = ''] = block.split('\n\n', 1)
  const fields = new Set(paragraph.split('\n').flatMap((line) => fieldAt(line) ?? []))
  return RIGHTS.some((field) => fields.has(field)) || (fields.has('description') && fields.size > 1)
}

function cut(opening: string, inside: string, end: RegExpExecArray | null): Parts {
  const [block, closing = ''] = [inside.slice(0, end?.index), end?.[0]]
  return { opening, block, closing, rest: inside.slice(block.length + closing.length) }
}
