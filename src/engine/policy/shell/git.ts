import type { Arg } from './words'

const VALUED_OPTIONS = /^(-[Cc]|--(git-dir|work-tree|namespace|config-env|attr-source))$/

/** Splits git's arguments at its subcommand. */
export function splitGit(args: Arg[]): { options: Arg[]; rest: Arg[] } {
  let index = 0
  for (let arg = args[0]; arg?.value.startsWith('-') && !arg.splits; arg = args[index]) {
    index += VALUED_OPTIONS.test(arg.value) && !args[index + 1]?.splits ? 2 : 1
  }
  return { options: args.slice(0, index), rest: args.slice(index) }
}

/** Whether git, given these arguments, can sweep away work that others in the same folder have not committed. */
export function sweepsWork(args: Arg[]): boolean {
  const [subcommand, ...rest] = splitGit(args).rest
  const has = (pattern: RegExp) => rest.some(({ value }) => pattern.test(value))
  const mayHave = (pattern: RegExp) => has(pattern) || rest.some(({ dynamic }) => dynamic)
  if (subcommand?.dynamic) return true
  switch (subcommand?.value) {
    case 'stash':
      return !/^(list|show|create)$/.test(rest[0]?.value ?? '')
    case 'reset':
      return mayHave(/^--(ha|me|k)/)
    case 'checkout':
      // A name alone may be a branch or a file to overwrite.
      return !has(/^-[bB]$/) || has(/^(-f|--f)/)
    case 'switch':
      return has(/^(-f|--force$|--di)/)
    case 'restore':
      return !has(/^(--staged|-S)$/) || mayHave(/^(--w|-\w*W)/)
    case 'clean':
      return !has(/^(-[dfxX]*n[dfxX]*|--dry-run)$/)
    case 'rm':
    case 'checkout-index':
      return has(/^(-\w*f|--f)/)
    case 'read-tree':
      return has(/^-\w*u/)
    case 'worktree':
      return has(/^(remove|prune)$/)
    default:
      return false
  }
}

const BEYOND_ROUTINE = new Map([
  ['add', /^(-[a-zA-Z]*[fpie]|--(f|pat|int(er|$)|e))/],
  ['commit', /^(-[aqsioe]*[vnp]|--(v|am|no-v|pat|inter))/],
  ['status', /^(-[a-z]*v|--v)/],
])

/** Whether an everyday use of git is made to add ignored files, show content, skip hooks or rewrite a commit. */
export function exceedsRoutine(args: Arg[]): boolean {
  const [subcommand, ...rest] = splitGit(args).rest
  return rest.some(({ value }) => BEYOND_ROUTINE.get(subcommand?.value ?? '')?.test(value))
}

/** Whether git, given these arguments, may print what files hold or once held. */
export function showsContent(args: Arg[]): boolean {
  const [subcommand, ...rest] = splitGit(args).rest
  const has = (pattern: RegExp) => rest.some(({ value }) => pattern.test(value))
  const name = subcommand?.value ?? ''
  if (/^(log|reflog|stash|whatchanged|status)$/.test(name))
    return has(/^(-[a-z]*[pucvLU]|--(patch|unified|cc|word-diff|color-words|verbose))/)
  if (/^(show|diff)/.test(name)) return !has(/^--(name-only|name-status|(num|short)?stat)$/) || has(/^(-p|--patch)|:/)
  return /^(grep|cat-file|blame|annotate|archive|format-patch|fast-export)$/.test(name)
}
