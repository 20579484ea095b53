import { Refusal } from '../../../protocol/errors'

const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g

/** Splits at spaces outside quotes. Nothing is expanded, and a backslash is itself, as Windows paths need. */
export function readCommandLine(line: string): { command: string; args: string[] } {
  if (line.replace(WORD, '').trim()) throw new Refusal('The command has a quote that is never closed.')
  const [command, ...args] = (line.match(WORD) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'))
  if (!command) throw new Refusal('Enter the command that starts it.')
  return { command, args }
}

export function writeCommandLine({ command, args = [] }: { command?: string; args?: string[] }): string {
  const quoted = (word: string) => (/^[^\s"']+$/.test(word) ? word : `"${word.replaceAll('"', `"'"'"`)}"`)
  return command ? [command, ...args].map(quoted).join(' ') : ''
}

type Separator = '=' | ': '

/** Reads one `NAME=value`, or `Name: value`, from each line. */
export function readPairs(text: string, separator: Separator): Record<string, string> {
  const pairs = text.split('\n').flatMap((line, index) => {
    if (!line.trim()) return []
    const at = line.indexOf(separator.trim())
    const name = line.slice(0, Math.max(at, 0)).trim()
    if (!/^\S+$/.test(name)) throw new Refusal(`Write line ${index + 1} as NAME${separator}value.`)
    const value = line.slice(at + 1).trim()
    return [[name, value.replace(/^(["'])(.*)\1$/, '$2')]]
  })
  return Object.fromEntries(pairs)
}

export function writePairs(pairs: Record<string, string> | undefined, separator: Separator): string {
  return Object.entries(pairs ?? {})
    .map((pair) => pair.join(separator))
    .join('\n')
}
