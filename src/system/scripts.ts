import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { basename, resolve } from 'node:path'
import { MAX_FILE_BYTES, statOf } from './files'
import { isWithin, slashed } from './paths'

const INTERPRETER = /^((ba|z|da)?sh|source|\.|node|deno|bun|tsx|ts-node|python[\d.]*|uv|ruby|perl|php|pwsh)$/
const WRAPPER = /^(\w+=.*|env|exec|nice|nohup|time|if|then|else|do|[!{])$/s
const WORD = /(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s;&|()<>`"'])+|[;&|()`\n]|[<>]+/g
/** These change with every install, and differ in each worktree. */
const INSTALLED = /^\/(.*\/)?(node_modules|\.?venv)\//

interface Place {
  cwd: string
  /** The folder that the program calls `CLAUDE_PROJECT_DIR`, and the project, which differ in a worktree. */
  root: string
  project: string
}

/**
 * The project's files that a command line, or a program with its arguments, starts as scripts, each with a digest of its content.
 * What a script starts in turn cannot be known.
 */
export function scriptsOf(command: string | string[], { cwd, root, project }: Place) {
  const expand = (word: string) =>
    word.replace(/\$\{?(CLAUDE|OFFSHOOT)_PROJECT_DIR(:-[^}]*)?\}?/g, (_, whose) =>
      whose === 'CLAUDE' ? root : project,
    )
  const paths: string[] = []
  let folder = cwd
  for (const all of typeof command === 'string' ? commandsIn(command) : [command]) {
    const words = all.map(expand)
    const [program = '', operand = ''] = words.filter((word) => !WRAPPER.test(word))
    if (program === 'cd') folder = resolve(folder, operand)
    const interpreter = words.findIndex((word) => INTERPRETER.test(basename(word)))
    const script = words
      .slice(interpreter < 0 ? words.length : interpreter + 1)
      .find((word) => statOf(resolve(folder, word))?.isFile())
    for (const word of [program.includes('/') && program, script]) if (word) paths.push(resolve(folder, word))
  }
  return paths.flatMap((path) => {
    const home = [root, project].find((one) => isWithin(one, path))
    const stats = home && !INSTALLED.test(slashed(path.slice(home.length))) ? statOf(path) : undefined
    if (!stats?.isFile()) return []
    return { path, digest: digestOf(path, stats.size) }
  })
}

/** The words of each command, up to its first redirection. */
function commandsIn(line: string): string[][] {
  const commands: string[][] = [[]]
  for (const word of line.match(WORD) ?? []) {
    if (/^[;&|()`\n]$/.test(word)) commands.push([])
    else commands.at(-1)?.push(word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'))
  }
  return commands.map((words) => words.filter((_, at) => !words.slice(0, at + 1).some((word) => /^[<>]+$/.test(word))))
}

function digestOf(path: string, size: number): string {
  try {
    return size > 100 * MAX_FILE_BYTES ? `size-${size}` : hash('sha256', readFileSync(path), 'base64url')
  } catch {
    return 'unreadable'
  }
}

/** Tools that take their orders from the project's files, so that any change may be what they run. */
export const RUNNER =
  /^[^#\n]*?(?<![\w./-])(npm|npx|yarn|pnpm|bunx?|deno|make|just|task|cargo|go|gradle|mvn|bundle|rake|composer|pytest|tox|uv|poetry|eslint|prettier|lint-staged|lefthook|overcommit|pre_commit|pre-commit(?= run)|python3?(?= -m))(?= |$)/m
