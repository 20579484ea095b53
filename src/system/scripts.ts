import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { basename, resolve } from 'node:path'
import { MAX_FILE_BYTES, statOf } from './files'
import { isWithin, slashed } from './paths'

const INTERPRETER = /^((ba|z|da)?sh|source|\.|node|deno|bun|tsx|ts-node|python[\d.]*|uv|ruby|perl|php|pwsh)$/
const WRAPPER = /^(\w+=.*|env|exec|nice|nohup|time|if|then|else|do|[!{])$/s
const WORD = /(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s;&|()<>`"'])+|[;&|()`\n]|[<>]+/g
const VARIABLE = /\$(?:\{(\w+)(?::-[^}]*)?\}|(\w+))/g
/** These change with every install, and differ in each worktree. */
const INSTALLED = /^\/(.*\/)?(node_modules|\.?venv)\//

interface Place {
  cwd: string
  /** The folder that the program calls `CLAUDE_PROJECT_DIR`, and the project, which differ in a worktree. */
  root: string
  project: string
}

/** A command of a line: the folder that it runs in, its words from the program on, and the files that it starts. */
export interface Step {
  folder: string
  words: string[]
  starts: string[]
  /** The lines within its words, as in `"$(date)"`. */
  inner: string[]
}

/** The commands of a line, or a program with its arguments, as far as can be told without running it. */
export function stepsOf(
  command: string | string[],
  cwd: string,
  variables: Record<string, string | undefined>,
): Step[] {
  const expand = (word: string) =>
    word
      .replace(/^~(?=\/|$)/, '$$HOME')
      .replace(
        VARIABLE,
        (whole, braced, bare) => (Object.hasOwn(variables, braced ?? bare) && variables[braced ?? bare]) || whole,
      )
  let folder = cwd
  return (typeof command === 'string' ? commandsIn(command) : [command]).map((written) => {
    const all = written.map(expand)
    const words = all.filter((word) => !WRAPPER.test(word))
    const [program = '', operand = ''] = words
    // A folder that is computed may well be the one that it was in.
    if (program === 'cd' && !operand.includes('$')) folder = resolve(folder, operand)
    const interpreter = all.findIndex((word) => INTERPRETER.test(basename(word)))
    const script = all
      .slice(interpreter < 0 ? all.length : interpreter + 1)
      .find((word) => statOf(resolve(folder, word))?.isFile())
    const starts = [program.includes('/') && program, script].flatMap((word) => (word ? resolve(folder, word) : []))
    return { folder, words, starts, inner: all.flatMap((word) => /\$\((.*)\)/s.exec(word)?.[1] ?? []) }
  })
}

/**
 * The project's files that a command line, or a program with its arguments, starts as scripts, each with a digest of its content.
 * What a script starts in turn cannot be known.
 */
export function scriptsOf(command: string | string[], { cwd, root, project }: Place) {
  const variables = { CLAUDE_PROJECT_DIR: root, OFFSHOOT_PROJECT_DIR: project }
  const paths = stepsOf(command, cwd, variables).flatMap(({ starts }) => starts)
  return paths.flatMap((path) => {
    const home = [root, project].find((one) => isWithin(one, path))
    const stats = home && !INSTALLED.test(slashed(path.slice(home.length))) ? statOf(path) : undefined
    if (!stats?.isFile()) return []
    return { path, ...contentOf(path, stats.size) }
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

/** From one read, so that the digest vouches for the text. */
function contentOf(path: string, size: number): { digest: string; text: string } {
  if (size > 100 * MAX_FILE_BYTES) return { digest: `size-${size}`, text: '' }
  try {
    const bytes = readFileSync(path)
    return { digest: hash('sha256', bytes, 'base64url'), text: bytes.toString('utf8', 0, MAX_FILE_BYTES) }
  } catch {
    return { digest: 'unreadable', text: '' }
  }
}
