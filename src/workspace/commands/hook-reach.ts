// What a hook starts, as far as reading its line and its scripts can tell.
import { basename, dirname, join } from 'node:path'
import { realPathOf } from '../../system/files'
import { isWithin } from '../../system/paths'
import { type Step, stepsOf } from '../../system/scripts'
import { isSecretFile, RIGHTS_FOLDERS, smallText } from '../../system/sensitive-paths'
import { runsProject } from '../../system/tools'
import type { HookRequest } from '../interface'

const SHELL = /^((ba|z|da)?sh|eval|source|\.)$/
/** Programs that start one that is named among their arguments. */
const STARTER = /^(xargs|timeout|find|sudo|command|setsid|flock|parallel|while|until|elif|-.*)$/
/** With these git runs its own hooks, which are often the project's scripts. */
const GIT_WITH_HOOKS = /^(commit|push|merge|rebase|pull)$/
/** In a language other than the shell's: a text that begins with a program, and signs that programs are started at all. */
const QUOTED_COMMAND = /["'`]([\w.-]+)(?:["'`],\s*\[?\s*["'`]| |(?=["'`]))([\w-]*)/g
const STARTS_PROGRAMS = /subprocess|child_process|\b(system|popen|spawn|exec)\w*\b/i
const IMPORTS_FROM_ABOVE = /\b(require|import|from|load)\w*\b.*(\.\.\/|PROJECT_DIR|cwd)|sys\.path/
/** Tools whose names are far more often just words. */
const PLAIN_WORD = /^(task|just|go|mix)$/
const MAX_DEPTH = 8

interface Reach {
  /** What makes it run code that an agent can change in `folders`, if anything does. */
  projectCode?: string
  /** The files beyond those folders that it starts, or the `hooks` folders that they lie in. */
  scripts: string[]
}

export function reachOf({ command, cwd, env, trusted }: HookRequest, folders: string[]): Reach {
  // No agent changes these unasked, so in a project that the person trusts they are as good as the person's own.
  const guarded = trusted
    ? RIGHTS_FOLDERS.flatMap((name) => [join(trusted.root, name), join(trusted.project, name)])
    : []
  const liesIn = (some: string[], path: string) => some.some((folder) => isWithin(folder, path))
  const isChangeable = (path: string) => liesIn(folders, path) && !liesIn(guarded, realPathOf(path))
  const causes: string[] = []
  const scripts = new Set<string>()

  function readLine(line: string, from: string, depth: number): void {
    if (depth > MAX_DEPTH) return
    for (const step of stepsOf(line, from, env)) {
      const { folder, words, starts, inner } = step
      const isShell = SHELL.test(basename(words[0] ?? ''))
      if (liesIn(folders, folder)) causes.push(...runnersOf(step))
      for (const path of starts) {
        // One that is named by a variable which only the script knows is not found.
        if (!isChangeable(path)) readScript(path, folder, isShell, depth)
        else if (!path.includes('$')) causes.push(basename(path))
      }
      const given = isShell ? words.filter((word) => /\s/.test(word)) : []
      for (const line of [...inner, ...given]) readLine(line, folder, depth + 1)
    }
  }

  function readScript(path: string, folder: string, isShell: boolean, depth: number): void {
    if (scripts.has(path) || isSecretFile(path)) return
    scripts.add(path)
    const text = smallText(path)
    if (text.includes('\0')) return
    if (isShell || /^#!.*sh\b/.test(text) || path.endsWith('.sh')) {
      const beside = text.replace(/\$\(dirname "?\$\{?(0|BASH_SOURCE(\[0])?)\}?"?\)/g, () => dirname(path))
      readLine(withoutProse(beside), folder, depth + 1)
    } else if (liesIn(guarded, path) && IMPORTS_FROM_ABOVE.test(text)) causes.push(basename(path))
    else if (liesIn(folders, folder) && STARTS_PROGRAMS.test(text)) {
      for (const [, name = '', next] of text.matchAll(QUOTED_COMMAND))
        if (!PLAIN_WORD.test(name) && runsProject(name, next)) causes.push(name)
    }
  }

  readLine(command, cwd, 0)
  return {
    projectCode: causes[0],
    scripts: [...scripts].map((path) => /^.*\/hooks(?=\/)/.exec(path)?.[0] ?? path),
  }
}

/** Only a word in a program's place counts, so that `notify-send "task done"` is no use of `task`. */
function runnersOf({ words }: Step): string[] {
  const [program = '', ...rest] = words.map((word) => (/\s/.test(word) ? word : basename(word)))
  if (program === 'git') return rest.some((word) => GIT_WITH_HOOKS.test(word)) ? [program] : []
  if (/^(node|ruby)$/.test(program) && rest.some((code) => /(require|import)\w*\W+\.\//.test(code))) return [program]
  const candidates = STARTER.test(program) ? rest : [program]
  return candidates.filter((name) => runsProject(name, rest[rest.indexOf(name) + 1]))
}

/** A shell script less its comments and the patterns of its `case`s, which would read as commands. */
function withoutProse(script: string): string {
  return script.replace(/(^|\s)#.*/g, '').replace(/^\s*[^\s()]+\)/gm, '')
}
