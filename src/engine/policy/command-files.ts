import { basename, dirname, isAbsolute } from 'node:path'
import { pathFrom, resolveFrom } from '../../system/paths'
import { isEnvFile } from '../../system/sensitive-paths'
import type { ResolvedPath } from '../../workspace/interface'
import type { InformedPolicy } from './facts'
import { isInProject, judgePath, rightsName, secretName } from './paths'
import { ask, type Finding, strictest } from './rules'
import { exceedsRoutine } from './shell/git'
import { inspect } from './shell/inspection'
import { HARMLESS_FILES, type Invocation, type Line } from './shell/line'
import { type Arg, fixedArg, likelyName, trustedName } from './shell/words'

const MAX_MOVES = 4
/** Looking up paths blocks a host, so a line gets this many path segments. The rest counts as not known. */
const MAX_SEGMENTS = 10_000

/** Such a file may be in git's history though not on disk. `process.env` is far more likely a search term. */
const isPlainlyEnvFile = (name: string) => /^\.env/i.test(name) && isEnvFile(name)

/** Judges the files that a shell line names, from every folder that the line could be in by then. */
export class CommandFiles {
  private readonly folders: string[] | undefined
  private readonly located = new Map<string, ResolvedPath[] | undefined>()
  private readonly judged = new Map<string, Finding>()
  private segments = 0

  constructor(
    { moves }: Line,
    private readonly cwd: string,
    private readonly policy: InformedPolicy,
  ) {
    // Any `cd` may fail or be skipped, so each doubles the possibilities.
    if (!moves || moves.length > MAX_MOVES) return
    this.folders = [cwd]
    for (const move of moves) this.folders.push(...this.folders.map((folder) => resolveFrom(folder, move)))
  }

  /** Whether it is known where this path leads. */
  follows(path: string): boolean {
    return (isAbsolute(path) || this.folders !== undefined) && !!this.resolutions(path)?.length
  }

  redirect(kind: 'read' | 'edit', path: string, lenient: boolean): Finding {
    const use = { kind, tool: kind === 'edit' ? 'write' : 'read', lenient }
    return this.once(
      `${kind} ${lenient} ${path}`,
      () => this.resolutions(path)?.map((resolved) => judgePath(use, resolved, this.policy)) ?? [],
    )
  }

  /** For a word that may or may not be a path: one that leads nowhere is taken for a pattern or the like. */
  argument(word: string): Finding {
    return this.once(`argument ${word}`, () => {
      const resolutions = this.resolutions(word)
      if (!resolutions) return [ask('The line names too many paths to check.')]
      return resolutions
        .filter(({ real, exists }) => exists || isPlainlyEnvFile(basename(real)))
        .map((resolved) => judgePath({ kind: 'read', tool: 'read' }, resolved, this.policy))
    })
  }

  /** What is there of the places that this word may mean. Empty if that cannot be told. */
  existing(word: string): ResolvedPath[] {
    return this.follows(word) ? (this.resolutions(word) ?? []).filter(({ exists }) => exists) : []
  }

  /** At least the paths that the shell would put in place of a word such as `src/*.ts`. Undefined if they are too many. */
  matches(glob: string): string[] | undefined {
    return this.policy.facts.expand(glob, this.folders ?? [this.cwd])
  }

  private once(key: string, judge: () => Finding[]): Finding {
    const finding = this.judged.get(key) ?? strictest(judge())
    this.judged.set(key, finding)
    return finding
  }

  /** Undefined once the line has used up its look-ups. */
  resolutions(path: string): ResolvedPath[] | undefined {
    if (!this.located.has(path)) {
      const paths = (this.folders ?? [this.cwd]).map((folder) => pathFrom(folder, path))
      for (const one of paths) this.segments += one.split(/[\\/]/).length
      this.located.set(
        path,
        this.segments > MAX_SEGMENTS ? undefined : paths.flatMap((one) => this.policy.facts.resolve(one) ?? []),
      )
    }
    return this.located.get(path)
  }
}

/** From the widest to the narrowest. */
const COVERS = ['pattern', 'exact', 'none'] as const
export type Cover = (typeof COVERS)[number]

const narrowest = (covers: Cover[]): Cover => COVERS.findLast((cover) => covers.includes(cover)) ?? 'pattern'

/**
 * The widest kind of grant that may cover a line, going by what it names now. A pattern covers only plain words that stay
 * in the project. An exact line also covers what its text shows: paths outside, and file name patterns. Nothing covers a
 * secret, a computed word or a link that leads out, since the same text can mean something else the next time.
 */
export function widestCover(line: Line, cwd: string, policy: InformedPolicy): Cover {
  const files = new CommandFiles(line, cwd, policy)

  function ofResolved(resolved: ResolvedPath): Cover {
    if (secretName(resolved, policy)) return 'none'
    const { action, rule } = judgePath({ kind: 'read', tool: 'read' }, resolved, policy)
    // A rule that shuts off the `read` tool says nothing about this place.
    if (action === 'deny' && (rule?.pattern !== '*' || rule.name === 'external_directory')) return 'none'
    if (isInProject(resolved.real, policy)) return rightsName(resolved, policy.project) ? 'exact' : 'pattern'
    return isInProject(resolved.written, policy) ? 'none' : 'exact'
  }

  function ofPath(path: string, counts: (resolved: ResolvedPath) => boolean = () => true): Cover {
    if (HARMLESS_FILES.test(path)) return 'pattern'
    const resolutions = files.resolutions(path.replace(/^~(?=\/|$)/, () => policy.userHome))
    return resolutions ? narrowest(resolutions.filter(counts).map(ofResolved)) : 'none'
  }

  function ofWord({ value, dynamic, glob }: Arg): Cover {
    if (dynamic && !glob) return 'none'
    const matches = glob ? files.matches(value) : []
    if (!matches) return 'none'
    const { likely, possible } = pathsIn(value)
    return narrowest([
      glob ? 'exact' : 'pattern',
      ...[...likely, ...matches].map((path) => ofPath(path)),
      ...possible.map((path) => ofPath(path, couldBeMeant)),
    ])
  }

  function ofCommand(command: Invocation): Cover {
    const [program, ...args] = command.words
    // To a filter `/` is a separator or a pattern.
    const isFilter = inspect(command)?.selfContained && program.value !== 'cd'
    // Programs in a project are often links to installed ones, so only where the name itself points counts.
    const leaves = (files.resolutions(trustedName(program.value)) ?? []).some(
      ({ written }) => !isInProject(written, policy),
    )
    const named = args.filter(({ value, dynamic }) => dynamic || !isFilter || !/^(-\w)?\/$/.test(value))
    const isUnusual = likelyName(program.value) === 'git' && exceedsRoutine(args)
    return narrowest([leaves || isUnusual ? 'exact' : 'pattern', ...named.map(ofWord)])
  }

  if (!files.follows('.')) return 'none'
  // `.` stands for every folder that the line may move to.
  const words = [fixedArg('.'), ...line.values, ...line.redirects.map(({ target }) => target)]
  return narrowest([...words.map(ofWord), ...line.commands.filter(({ transparent }) => !transparent).map(ofCommand)])
}

/** The first word of the line that names a secret file which is there. */
export function secretFileIn(line: Line, cwd: string, policy: InformedPolicy): string | undefined {
  const files = new CommandFiles(line, cwd, policy)
  return [...line.commands.flatMap(({ words }) => words.slice(1)), ...line.redirects.map(({ target }) => target)]
    .flatMap(({ value, glob }) => (glob ? (files.matches(value) ?? []) : pathsIn(value).likely))
    .find((path) => files.existing(path).some((resolved) => secretName(resolved, policy)))
}

/**
 * The paths that a program may see in a word. `likely`: all of it, and its pieces, as in `--out=a`, `-oa`, `HEAD:a`, `@a`
 * or `a,b`. `possible`: what follows a later letter of `-abc`, and the words of a sentence, which are mostly no paths.
 */
function pathsIn(word: string): { likely: string[]; possible: string[] } {
  // The path of a web address is not on this machine.
  const text = word.replace(/\bfile:\/\/(localhost)?/gi, '').replace(/\b[a-z][a-z\d+]*:\/\/[^\s,]*/gi, '')
  const pieces = text.split(/[\s=:,;@<>|&()'"]+/)
  const [afterFirst = '', ...afterLater] = [...(/^-(\w{1,8})/.exec(text)?.[1] ?? '')].map((_, at) => text.slice(at + 2))
  const whole = [word, text, text.slice(text.indexOf('=') + 1), afterFirst]
  const [likely, possible] = /\s/.test(text) ? [whole, [...pieces, ...afterLater]] : [[...whole, ...pieces], afterLater]
  return { likely: [...new Set(likely)].filter(Boolean), possible: [...new Set(possible)].filter(Boolean) }
}

/** Whether a file is or could be made there. `/` and `/api` in a sentence are not meant as files. */
function couldBeMeant({ real, exists, parentExists }: ResolvedPath): boolean {
  const folder = dirname(real)
  return folder !== real && (dirname(folder) === folder ? exists : parentExists)
}
