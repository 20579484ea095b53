import { type Arg, fixedArg, spell } from './words'

/** What a program that runs other commands will run. */
export interface Wrapped {
  commands?: Arg[][]
  scripts?: string[]
  /** Set through the environment, as `NAME=value`. */
  assignments?: string[]
  /** It does nothing else worth judging, so allowing what it runs is enough. */
  transparent?: boolean
  /** It may change folder. */
  roams?: boolean
  /** What it runs cannot be told. */
  unknown?: boolean
  /** It may run more than is listed. */
  doubtful?: boolean
}

interface Syntax {
  /** Options that stand alone or carry their value. */
  flags?: RegExp
  /** Options whose value is the next word. */
  valued?: RegExp
  /** Words between the options and the command. */
  operands?: number
  transparent?: boolean
}

const UNKNOWN: Wrapped = { unknown: true }

const SUDO: Syntax = { flags: /^(-[AbEHknPS]+|--(user|group|preserve-env)=.*)$/, valued: /^(-[ugp]|--user|--group)$/ }

const PREFIXES = new Map<string, Syntax>([
  ['builtin', { transparent: true }],
  ['command', { flags: /^-p$/, transparent: true }],
  ['exec', { flags: /^-[cl]+$/, valued: /^-a$/, transparent: true }],
  ['env', { flags: /^(-[i0v]*|--ignore-environment|-u.+|--unset=.*)$/, valued: /^(-u|--unset)$/, transparent: true }],
  ['nice', { flags: /^(-n?-?\d+|--adjustment=.*)$/, valued: /^(-n|--adjustment)$/, transparent: true }],
  ['nohup', { transparent: true }],
  ['stdbuf', { flags: /^(-[ioe].+|--\w+=.*)$/, valued: /^-[ioe]$/, transparent: true }],
  ['time', { flags: /^(-[plv]+|--verbose)$/, valued: /^(-f|--format)$/, transparent: true }],
  [
    'timeout',
    {
      flags: /^(-v|-[sk].+|--(signal|kill-after)=.*|--foreground|--preserve-status|--verbose)$/,
      valued: /^(-[sk]|--signal|--kill-after)$/,
      operands: 1,
      transparent: true,
    },
  ],
  ['setsid', { flags: /^(-[cfw]+|--fork|--wait)$/ }],
  ['ionice', { flags: /^(-t|-[cn]\d)$/, valued: /^-[cn]$/ }],
  ['taskset', { flags: /^-[ac]+$/, operands: 1 }],
  ['flock', { flags: /^-[sxnoF]+$/, valued: /^-[wE]$/, operands: 1 }],
  ['chroot', { operands: 1 }],
  ['strace', { flags: /^-[cfqtT]+$/, valued: /^-[eos]$/ }],
  ['caffeinate', { flags: /^-[dimsu]+$/, valued: /^-[tw]$/ }],
  ['xvfb-run', { flags: /^(-a|--auto-servernum|--server-args=.*)$/, valued: /^-[sn]$/ }],
  ['busybox', {}],
  ['sudo', SUDO],
  ['doas', SUDO],
])

const XARGS: Syntax = {
  flags: /^(-[0rtx]+|-[dEInLPs].+|--(null|no-run-if-empty|verbose)|--(max-\w+|delimiter)=.*)$/s,
  valued: /^-[dEInLPs]$/,
}

const SHELLS = new Set(['sh', 'dash', 'ash'])
/** Syntax that a plain POSIX shell splits into commands differently. */
const BASH_ONLY = /&>|\$['[]|\[\[|(?<!\$)\(\(/
const OTHER_SHELLS = new Set(['zsh', 'ksh', 'mksh', 'fish', 'csh', 'tcsh'])
/** They hand text to a shell in ways of their own. */
const OPAQUE = new Set(['su', 'runuser', 'script', 'parallel'])

export function isWrapper(name: string): boolean {
  return unwrap(name, [fixedArg('-c'), fixedArg('x')]) !== undefined
}

/** Undefined for a program that is not known to run its arguments. */
export function unwrap(name: string, args: Arg[]): Wrapped | undefined {
  if (name === 'command' && /^-[vV]$/.test(args[0]?.value ?? '')) return undefined
  const syntax = PREFIXES.get(name)
  if (syntax) return unwrapPrefix(args, syntax)
  if (name === 'bash' || (SHELLS.has(name) && !BASH_ONLY.test(spell(args)))) return unwrapShell(args)
  if (SHELLS.has(name) || OTHER_SHELLS.has(name)) return { ...unwrapShell(args), doubtful: true }
  if (OPAQUE.has(name)) return UNKNOWN
  switch (name) {
    case 'eval':
      return { ...script(skipOptions(args, {})), transparent: true }
    case 'trap':
      return { ...script(skipOptions(args, { flags: /^-[lp]?$/ })?.slice(0, 1)), transparent: true }
    case 'watch':
      return script(skipOptions(args, { flags: /^(-[dtc]+|-n.+)$/, valued: /^-n$/ }))
    case 'source':
    case '.':
      return { ...scriptFile(args[0]), roams: true }
    case 'xargs':
      return unwrapXargs(args)
    case 'find':
      return unwrapFind(args)
    default:
      return undefined
  }
}

/** The words after the options. Undefined if an option is unfamiliar, since then so is where the command starts. */
function skipOptions(args: Arg[], { flags, valued, operands = 0 }: Syntax): Arg[] | undefined {
  let index = 0
  for (let arg = args[0]; arg?.value.startsWith('-'); arg = args[index]) {
    index++
    if (arg.value === '--') break
    if (arg.dynamic) return undefined
    if (valued?.test(arg.value)) index++
    else if (!flags?.test(arg.value)) return undefined
  }
  const unsure = args.slice(0, index).some(({ splits }) => splits)
  return unsure || args.slice(index, index + operands).some(({ dynamic }) => dynamic)
    ? undefined
    : args.slice(index + operands)
}

function unwrapPrefix(args: Arg[], syntax: Syntax): Wrapped {
  const rest = skipOptions(args, syntax)
  if (!rest) return UNKNOWN
  const start = rest.findIndex(({ head, splits }) => splits || !head.includes('='))
  // With no command it does a job of its own: `env` prints the environment.
  if (start < 0) return {}
  if (rest[start]?.value.startsWith('-')) return UNKNOWN
  const assignments = rest.slice(0, start).map(({ value }) => value)
  return { commands: [rest.slice(start)], assignments, transparent: syntax.transparent }
}

function script(args: Arg[] | undefined): Wrapped {
  return !args || args.some(({ dynamic }) => dynamic) ? UNKNOWN : { scripts: [spell(args)] }
}

/** A script in a file is a program like any other, but one that arrives on a pipe is part of the line. */
function scriptFile(file: Arg | undefined): Wrapped {
  if (!file || /^(-|<\()|(^|\/)(dev|proc)\//.test(file.value)) return UNKNOWN
  return { doubtful: file.dynamic }
}

function unwrapShell(args: Arg[]): Wrapped {
  if (args.length === 1 && args[0]?.value === '--version') return {}
  const rest = skipOptions(args, { flags: /^(-[celnuvx]+|--(login|norc|noprofile))$/, valued: /^-[celnuvx]*o$/ })
  if (!rest || rest[0]?.value.startsWith('+')) return UNKNOWN
  const options = args.slice(0, args.length - rest.length)
  if (options.some(({ value }) => !/^(-|(pipefail|errexit|nounset|xtrace)$)/.test(value))) return UNKNOWN
  if (!options.some(({ value }) => /^-\w*c/.test(value))) return scriptFile(rest[0])
  return { ...script(rest.slice(0, 1)), transparent: true }
}

/** Marks the words in which the wrapper will put something else. */
function fillIn(args: Arg[], placeholder: string): Arg[] {
  return args.map((arg) => {
    const at = arg.value.indexOf(placeholder)
    return at < 0 ? arg : { ...arg, head: arg.head.slice(0, at), dynamic: true, glob: false }
  })
}

const MORE_WORDS: Arg = { value: '…', head: '', dynamic: true, splits: true }

function unwrapXargs(args: Arg[]): Wrapped {
  const rest = skipOptions(args, XARGS)
  if (!rest) return UNKNOWN
  const options = args.slice(0, args.length - rest.length)
  if (options.some(({ dynamic }) => dynamic)) return UNKNOWN
  let command = rest.length > 0 ? rest : [fixedArg('echo')]
  for (const [index, { value }] of options.entries()) {
    if (value.startsWith('-I')) command = fillIn(command, value.slice(2) || (options[index + 1]?.value ?? ''))
  }
  return { commands: [[...command, MORE_WORDS]], transparent: true }
}

function unwrapFind(args: Arg[]): Wrapped {
  const commands: Arg[][] = []
  let current: Arg[] | undefined
  for (const arg of args) {
    if (!current) {
      if (!/^-(exec|ok)(dir)?$/.test(arg.value)) continue
      current = []
      commands.push(current)
    } else if (arg.value === ';') current = undefined
    else if (arg.value === '+' && current.at(-1)?.value === '{}') {
      current.push(MORE_WORDS)
      current = undefined
    } else current.push(arg)
  }
  return {
    commands: commands.map((command) => fillIn(command, '{}')),
    roams: args.some(({ value }) => /^-(exec|ok)dir$/.test(value)),
    // A computed word could be `-exec`, or the `;` that ends one.
    doubtful: args.some(({ dynamic }) => dynamic),
  }
}
