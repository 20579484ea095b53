import { Refusal } from '../../../protocol/errors'
import type { Step } from '../../../protocol/workflows'

/** After one of these, quotes may not mean what they usually do, or the shell may evaluate a quoted word. */
const UNSURE = /^(?:`|<<|\(\(|\$\(\(|\$\[|\$'|\[\[|\$\{(?!\w+\}))/

/** Its braces are kept apart, so that a later filling finds no placeholder in it. */
const quote = (value: string) => `'${value.replaceAll("'", "'\\''").replace(/\{(?=\{)/g, "{''")}'`

/** Those of a step's fields that are commands, with their placeholders filled. */
export function fillCommands(
  { run, check }: Pick<Step, 'run' | 'check'>,
  placeholder: RegExp,
  valueFor: (field: string) => string,
) {
  return {
    ...(run && { run: fillCommand(run, placeholder, valueFor) }),
    ...(check && { check: fillCommand(check, placeholder, valueFor) }),
  }
}

/** Puts a value in each placeholder's place as literal text, whether that place is bare or inside quotes. */
function fillCommand(line: string, placeholder: RegExp, valueFor: (field: string) => string): string {
  const places = new Map([...line.matchAll(placeholder)].map((match) => [match.index, match]))
  if (!places.size) return line
  /** The quotes and parentheses that are open. */
  const open: string[] = []
  let unsure: string | undefined
  let filled = ''
  let previous = ''
  for (let at = 0; at < line.length; ) {
    const quoting = open.at(-1) === '(' ? '' : (open.at(-1) ?? '')
    const place = places.get(at)
    if (place) {
      if (unsure) {
        throw new Refusal(
          `${place[0]} cannot be quoted safely after ${unsure}. Begin the command with value=${place[0]}; and use "$value" there.`,
        )
      }
      filled += quoting + quote(valueFor(place[1] ?? '')) + quoting
      at += place[0].length
      previous = place[0]
      continue
    }
    const rest = line.slice(at)
    const startsWord = !quoting && /^[\s;&|(]?$/.test(previous)
    const pattern = quoting === "'" ? /^./s : startsWord ? /^(?:#[^\n]*|<<<|\\.|\$\(|.)/s : /^(?:<<<|\\.|\$\(|.)/s
    const [token = rest] = pattern.exec(rest) ?? []
    if (quoting !== "'" && token !== '<<<') {
      const found = UNSURE.exec(rest)?.[0]
      if (found && (!quoting || /^(`|\$[^'])/.test(found))) unsure ??= found
      // The patterns of a `case` close parentheses that they never opened.
      if (startsWord && open.length && /^case\s/.test(rest)) unsure ??= 'case'
    }
    if (token === quoting || (token === ')' && !quoting)) open.pop()
    else if (token === '$(') open.push('(')
    else if (!quoting && /^['"(]$/.test(token)) open.push(token)
    filled += token
    // A backslash before a line's end joins the lines, and leaves no trace.
    if (token !== '\\\n') previous = token === '$(' ? '(' : token
    at += token.length
  }
  return filled
}
