import { showsContent } from './git'
import { inspect } from './inspection'
import type { Invocation, Line } from './line'
import { likelyName, spell } from './words'

/** Programs that cut up or recode the lines that they are given, always or with one of these options. */
const CUTTERS = /^(rev|cut|tr|fold|fmt|od|xxd|hexdump|base32|dd|iconv|jq|[gmn]?awk|perl|ruby|python[\d.]*|node)$/
const CUTTING_OPTIONS: [RegExp, RegExp][] = [
  [/^([ef]?grep|rg)$/, /^(-[a-zA-Z]*o|--(only|replace))/],
  [/^(head|tail)$/, /^(-c|--b)/],
  [/^git$/, /^(-[a-zA-Z]*o|--(only|word-diff|color-words))/],
]

function cutsLines(command: Invocation): boolean {
  const [first, ...args] = command.words
  const name = likelyName(first.value)
  if (name === 'sed') return !inspect(command)
  const isTold = ([program, option]: [RegExp, RegExp]) =>
    program.test(name) && args.some(({ value }) => option.test(value))
  return CUTTERS.test(name) || CUTTING_OPTIONS.some(isTold)
}

/** Whether a line may show content from git in pieces, in which redaction would not know a secret again. */
export function cutsUpHistory({ commands }: Line): boolean {
  const shows = ({ words: [first, ...args] }: Invocation) => likelyName(first.value) === 'git' && showsContent(args)
  return commands.some(shows) && commands.some(cutsLines)
}

const SHOWS_NO_CONTENT = /^git (status|branch|remote|add|rev-parse|ls-files)\b(?! -\w*v)/

/** False only for a line whose programs are all known, and cannot read what git holds. Any script can. */
export function mayShowHistory({ commands, unknowns }: Line): boolean {
  const may = (command: Invocation) =>
    likelyName(command.words[0].value) === 'git' ? !SHOWS_NO_CONTENT.test(spell(command.words)) : !inspect(command)
  return unknowns.length > 0 || commands.some(may)
}
