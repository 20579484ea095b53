// biome-ignore-start lint/suspicious/noControlCharactersInRegex: finding them is this file's job
const ESCAPES =
  /(?:\x1b\]|\x9d)[^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)?|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]/g
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g
const INVISIBLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\p{Cf}\u2028\u2029]/gu
// biome-ignore-end lint/suspicious/noControlCharactersInRegex: see above

const DIRECTION_OVERRIDES = /[\u202a-\u202e\u2066-\u2069]/g

/** What is shown in place of a secret. */
export const REDACTED = '[redacted]'

/** Removes terminal escapes and control characters, keeping tabs and newlines. */
export function stripEscapes(text: string): string {
  return text.replace(ESCAPES, '').replace(CONTROLS, '')
}

/** Spells out control, bidirectional and zero-width characters, for text that the person must judge exactly. */
export function showInvisible(text: string): string {
  return text.replace(INVISIBLE, (char) => `\\u{${char.codePointAt(0)?.toString(16).toUpperCase()}}`)
}

/** A plain one-line preview of at most `max` characters. */
export function oneLine(text: string, max: number): string {
  const line = stripEscapes(text.slice(0, max * 8))
    .replace(DIRECTION_OVERRIDES, '')
    .replace(/\s+/g, ' ')
    .trim()
  return line.length > max ? `${sliceWhole(line, max - 1)}…` : line
}

/** The first `length` code units, less one if that would split a surrogate pair. */
export function sliceWhole(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, '')
}

export function plural(count: number, noun: string, many = `${noun}s`): string {
  // The first `toLocaleString` of a process takes as long as a whole turn.
  return `${String(count).replace(/(?<!\.\d*)\B(?=(\d{3})+(?!\d))/g, ',')} ${count === 1 ? noun : many}`
}

const PATHS_NAMED = 20

export function listPaths(paths: string[], total = paths.length): string {
  const named = paths.slice(0, PATHS_NAMED).map((path) => oneLine(path, 200))
  return named.join(', ') + (total > named.length ? ` and ${total - named.length} more` : '')
}

/** As one word for a POSIX shell, in quotes only if it needs them. */
export const shellWord = (word: string) => (/^[\w./:=@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)
