import { shellWord } from '../../../protocol/text'
import { mentionedPaths } from '../../../system/mentions'
import type { Expansion } from './registry'

const INLINE = /(?<![\w`])!`([^`\n]+)`/
/** `$100` and `$1.50` are prices. */
const PLACEHOLDER = /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?![.,]?\d)/g

export const inlineCommand = (command: string) => `!\`${command}\``

/** Fills in a command's text. What the person typed never becomes an inline command, or shell syntax inside one. */
export function fillTemplate(template: string, argument: string): Expansion {
  const words = wordsIn(argument)
  const placeholders = [...template.matchAll(PLACEHOLDER)]
  // Claude Code has counted both from 1 and from 0. Only a file of the second kind has a `$0`.
  const first = placeholders.some(([, , digit]) => digit === '0') ? 0 : 1
  const fill = (text: string, isCommand: boolean) =>
    text.replace(PLACEHOLDER, (written, index: string | undefined, digit: string | undefined, at: number) => {
      const isWhole = (index ?? digit) === undefined
      const value = isWhole ? argument : words[index === undefined ? Number(digit) - first : Number(index)]
      if (value === undefined || !isCommand) return value ?? written
      const quote = openQuote(text.slice(0, at))
      return quote ? quote + shellWord(value) + quote : (isWhole ? words : [value]).map(shellWord).join(' ')
    })

  // Prose and commands take turns.
  const parts = template.split(INLINE).map((part, index) => fill(part, index % 2 === 1))
  const commands = parts.filter((_, index) => index % 2 === 1)
  const files = mentionedPaths(parts.filter((_, index) => index % 2 === 0).join(' '))
  const text = parts.map((part, index) => (index % 2 ? inlineCommand(part) : part)).join('')
  return {
    text: argument && !placeholders.length ? `${text}\n\nARGUMENTS: ${argument}` : text,
    pending: commands.length || files.length ? { commands, files } : undefined,
  }
}

/** The quotation mark that is still open at the end of this much of a command line. */
function openQuote(line: string): string | undefined {
  return /^(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^'"\\])*(['"])?/s.exec(line)?.[1]
}

/** Quotes keep words together. */
export function wordsIn(argument: string): string[] {
  return [...argument.matchAll(/"([^"]*)"|'([^']*)'(?!\S)|\S+/g)].map(
    ([bare, double, single]) => double ?? single ?? bare,
  )
}
