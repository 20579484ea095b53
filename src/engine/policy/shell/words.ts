import { win32 } from 'node:path'
import type { Word, WordPart } from 'unbash'

/** A word of a command, as far as it is known before the line runs. */
export interface Arg {
  /** Without quotes. Expansions stay as they were written. */
  value: string
  /** What it is sure to start with. For a word that is not dynamic, all of it. */
  head: string
  /** The shell fills some of it in. */
  dynamic: boolean
  /** It may turn into several words, or none. */
  splits: boolean
  /** All that the shell does with it is match file names, as for `*.ts`. */
  glob?: boolean
}

export function fixedArg(value: string): Arg {
  return { value, head: value, dynamic: false, splits: false }
}

export function readWord(word: Word, userHome: string): Arg {
  if (/^~[^/]/.test(word.text)) return { value: word.value, head: '', dynamic: true, splits: false }
  const expand = (text: string) => (word.text.startsWith('~') ? userHome + text.slice(1) : text)
  const arg: Arg = { ...fixedArg(expand(word.value)), head: word.parts ? '' : word.value }
  const add = (part: WordPart, quoted: boolean) => {
    if (part.type === 'Literal' || part.type === 'SingleQuoted' || part.type === 'AnsiCQuoted') {
      if (!arg.dynamic) arg.head += part.value
    } else if (part.type === 'DoubleQuoted' || part.type === 'LocaleString') {
      for (const inner of part.parts) add(inner, true)
    } else {
      arg.glob = part.type === 'Glob' && (arg.glob ?? true)
      arg.dynamic = true
      arg.splits ||= !quoted || (part.type !== 'CommandExpansion' && part.text.includes('@'))
    }
  }
  for (const part of word.parts ?? []) add(part, false)
  arg.head = expand(arg.head)
  return arg.dynamic ? arg : fixedArg(arg.head)
}

/** The name under which a program is known: `/usr/bin/git` is `git`, but `./git` is something else. */
export function trustedName(name: string): string {
  return name.replace(/^(\/usr)?\/bin\/(?=[^/]+$)/, '')
}

/** The name of the file that a word may mean, wherever it lies and on a disk that ignores letter case. */
export function likelyFile(name: string): string {
  return win32.basename(name).toLowerCase()
}

/** The program that a word may mean. On Windows `git.exe` is `git`, and `npm.cmd` is `npm`. */
export function likelyName(name: string): string {
  return likelyFile(name).replace(/\.(exe|cmd|bat)$/, '')
}

export function spell(args: Arg[]): string {
  return args.map(({ value }) => value).join(' ')
}
