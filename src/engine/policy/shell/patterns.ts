import { hasSubcommands, launchesNext } from '../../../system/tools'
import { isLiteral, literalHead, wildcard } from '../../../system/wildcard'
import type { Matcher } from '../rules'
import { splitGit } from './git'
import type { Invocation } from './line'
import { type Arg, fixedArg, likelyFile, likelyName, spell, trustedName } from './words'
import { isWrapper } from './wrappers'

/** `rm *` also matches `rm` alone. */
function matchesText(pattern: string, text: string): boolean {
  return wildcard(pattern, text) || (pattern.endsWith(' *') && wildcard(pattern.slice(0, -2), text))
}

/** The command as written, then without its folder or extension, and git without the options before its subcommand. */
function spellings([first, ...args]: Invocation['words']): Arg[][] {
  const name = fixedArg(likelyName(first.value))
  const all = [
    [first, ...args],
    [fixedArg(likelyFile(first.value)), ...args],
    [name, ...args],
  ]
  return name.value === 'git' ? [...all, [name, ...splitGit(args).rest]] : all
}

/** `echo:*` is Claude Code's way to write `echo *`. It also keeps its plain meaning, for `npm run test:*`. */
function meanings(written: string): string[] {
  const pattern = written.trim().replace(/ +/g, ' ')
  return [...new Set([pattern, pattern.replace(/(?<=\S) ?:\*$/, ' *')])]
}

export function commandMatcher({ words, source }: Invocation): Matcher {
  const [first, ...args] = words
  // A program called "ls /../x" is not `ls`.
  const exact = /\s/.test(first.value) ? [] : [spell(words), spell([fixedArg(trustedName(first.value)), ...args])]
  if (source !== undefined) exact.push(source)
  const loose = [...exact, ...spellings(words).map(spell)]
  const matches: Matcher = (pattern, action) => {
    if (action === 'allow') return exact.some((text) => matchesText(pattern, text))
    // Whoever denies `git push` does not mean to let `git push origin` through.
    return loose.some((text) => matchesText(pattern.endsWith('*') ? pattern : `${pattern} *`, text))
  }
  return (written, action) => meanings(written).some((pattern) => matches(pattern, action))
}

/** Whether the command could turn out to match a pattern, once the shell has filled in its dynamic words. */
export function mightMatch({ words }: Invocation, pattern: string): boolean {
  const heads = meanings(pattern).map(literalHead)
  return spellings(words).some((spelling) => {
    const index = spelling.findIndex(({ dynamic }) => dynamic)
    if (index < 0) return false
    const known = `${spell(spelling.slice(0, index))} ${spelling[index]?.head}`
    return heads.some((head) => head.startsWith(known) || (known.startsWith(head) && !isLiteral(pattern)))
  })
}

const INTERPRETER =
  /^(node|nodejs|deno|bun|tsx|ts-node|python[\d.]*|pypy\d*|ruby|perl|php|lua|java|rscript|osascript|pwsh)$/
/** Whatever their first arguments, later ones can be a program. */
const PROGRAMMABLE = /^([gmn]?awk|sed|ssh|vim?|nvim|emacs|gdb|sqlite3|psql|expect|tmux|screen)$/
/** Words after which the next one says what runs. */
const LAUNCHES = /^(run|run-script|exec|x|dlx|tool|compose|-m)$/

const runsAnything = (name: string) => INTERPRETER.test(name) || PROGRAMMABLE.test(name) || isWrapper(name)

/** Their arguments are files or words to work on, whereas the first word after any other program may say what it does. */
const TAKES_OPERANDS =
  /^(touch|mkdir|echo|printf|ls|find|tree|du|wc|stat|file|which|sleep|pytest|unittest|mypy|black|eslint|prettier|tsc|jest|mocha|rspec)$/
const PLAIN_WORD = /^[a-z][\w:-]*$/i

/** How many words name the program, script or subcommand, and how many with the word that says what that is to do. */
function headOf({ words }: Invocation): { program: number; task: number } {
  const name = likelyName(words[0].value)
  let program = INTERPRETER.test(name) || hasSubcommands(name) ? 2 : 1
  while (program > 1 && LAUNCHES.test(words[program - 1]?.value ?? '')) program++
  const isSubcommand = hasSubcommands(name) && program === 2 && !launchesNext([name])
  const isScript = /^(npm|pnpm|yarn|bun|cargo|go)$/.test(name) && /^run/.test(words[1]?.value ?? '')
  if (isSubcommand || isScript || TAKES_OPERANDS.test(likelyName(words[program - 1]?.value ?? '')))
    return { program, task: program }
  const next = words.slice(program).findIndex(({ value }) => PLAIN_WORD.test(value))
  return { program, task: program + next + 1 }
}

/** Whether a granted pattern stops short of the word that says what this command does, as `rake *` for `rake db:drop`. */
export function stopsShort(pattern: string, command: Invocation): boolean {
  const { program, task } = headOf(command)
  return task > program && pattern.endsWith(' *') && pattern.split(' ').length - 1 <= program
}

/** A pattern for commands like this one, such as `npm test *`. Undefined if any such pattern would allow everything. */
export function suggestPattern(command: Invocation): string | undefined {
  const { words } = command
  const name = likelyName(words[0].value)
  const launcher = INTERPRETER.test(name) || hasSubcommands(name)
  if (!launcher && runsAnything(name)) return undefined
  const { program, task } = headOf(command)
  const kept = words.slice(0, task)
  if (kept.some(({ value, dynamic }) => dynamic || !isLiteral(value) || !/^\S+$/.test(value))) return undefined
  if (kept.length < program) return INTERPRETER.test(name) ? undefined : spell(kept)
  const last = kept[program - 1]?.value ?? ''
  const open = /^(-|eval$|config$|\/dev\/)/.test(last) || runsAnything(likelyName(last))
  return launcher && open ? undefined : `${spell(kept)} *`
}
