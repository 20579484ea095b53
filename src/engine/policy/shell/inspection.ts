import { splitGit } from './git'
import type { Invocation } from './line'
import { type Arg, spell, trustedName } from './words'

/** How a command that only looks at things does so. */
export interface Inspection {
  /** Every reading of its arguments as a path. */
  paths: string[]
  /** It reads no file but those named, and neither writes nor runs anything, so it needs no sandbox. */
  selfContained: boolean
  /** It shows the content of files that it does not name. */
  searches: boolean
}

const names = (list: string) => new Set(list.split(' '))

const PATHLESS = names(': true false echo printf pwd tr basename dirname seq sleep exit whoami uname nproc')
const FILTERS = names('cat head tail wc cut nl tac grep egrep fgrep sort test [ cd')
const LISTERS = names('ls find tree du stat file realpath readlink which type uniq cmp comm diff rg sed od sha256sum')

/** Options with which a program writes, runs something, follows links or takes its file names from a file. */
const UNSAFE_OPTIONS = new Map([
  ['printf', /^-v/],
  ['wc', /^--f/],
  ['sort', /^(-\w*[oT]|--(o|co|fil|te))/],
  ['grep', /^(-\w*[RS]|--der)/],
  ['ls', /^(-\w*L|--der)/],
  ['find', /^-(L|follow|delete|exec|ok|fpr|fls|files0)/],
  ['tree', /^(-\w*[loR]|--from)/],
  ['du', /^(-\w*L|--(der|fi))/],
  ['file', /^(-\w*[Cf]|--(co|f))/],
  ['diff', /^(-\w*r|--rec)/],
  ['rg', /^(-\w*[Lz]|--(follow|pre|hostname-bin|search-zip))/],
  ['sha256sum', /^(-\w*c|--c)/],
  ['git', /^(-\w*O|--(ou|op|ext-|textc|filters|no-ind|show-sig|help))/],
])

const GIT_LISTERS = names(
  'status rev-parse rev-list ls-files ls-tree describe merge-base shortlog show-ref check-ignore',
)
const GIT_SEARCHERS = names('diff log show blame grep cat-file')
/** Subcommands that change things unless they are called just so. */
const GIT_LISTINGS =
  /^(branch( (-[arv]+|--(all|list|show-current)))*|tag( -l| --list)?|remote( -v)?|(stash|worktree) list)$/

/** Undefined unless the command is known only to look. Says nothing about dynamic arguments. */
export function inspect({ words: [first, ...args] }: Invocation): Inspection | undefined {
  const name = trustedName(first.value).replace(/^[ef]grep$/, 'grep')
  const has = (pattern: RegExp | undefined) => args.some(({ value }) => pattern?.test(value))
  if (has(UNSAFE_OPTIONS.get(name))) return undefined
  if (PATHLESS.has(name) || (name === 'command' && has(/^-[vV]$/)))
    return { paths: [], selfContained: true, searches: false }
  const paths = args.flatMap(readings)
  if (name === 'git') return inspectGit(args, paths)
  if (name === 'sed' && !printsLines(args)) return undefined
  const searches = name === 'rg' || name === 'diff' || (name === 'grep' && has(/^(-\w*[rd]|--(rec|di))/))
  if (LISTERS.has(name) || searches) return { paths, selfContained: false, searches }
  if (!FILTERS.has(name)) return undefined
  // To a filter `/` is a separator or a pattern.
  return { paths: paths.filter((path) => path !== '/' || name === 'cd'), selfContained: true, searches }
}

function inspectGit(args: Arg[], paths: string[]): Inspection | undefined {
  const { options, rest } = splitGit(args)
  if (!/^( ?(--no-pager|--no-optional-locks|-C \S+))*$/.test(spell(options))) return undefined
  const subcommand = rest[0]?.value ?? ''
  const verbose = rest.some(({ value }) => /^(-\w*v|--v)/.test(value))
  const searches = GIT_SEARCHERS.has(subcommand) || (subcommand === 'status' && verbose)
  const known = searches || GIT_LISTERS.has(subcommand) || GIT_LISTINGS.test(spell(rest))
  return known ? { paths, selfContained: false, searches } : undefined
}

/** As in `sed -n 10,20p file`. Other scripts can write files and run commands. */
function printsLines([flag, script, ...files]: Arg[]): boolean {
  const plain = files.every(({ value }) => !value.startsWith('-'))
  return plain && flag?.value === '-n' && /^(\d+|\$)(,(\d+|\$))?p$/.test(script?.value ?? '')
}

/** A path may be the whole word, or follow `--option=`, `revision:` or any letter of `-abc`. */
function readings({ value }: Arg): string[] {
  const letters = /^-(\w{1,8})/.exec(value)?.[1] ?? ''
  const afterLetters = [...letters].map((_, index) => value.slice(index + 2))
  const afterMarks = [value.indexOf('='), value.lastIndexOf(':')].map((index) => value.slice(index + 1))
  return [...new Set([value, ...afterLetters, ...afterMarks])].filter(Boolean)
}
