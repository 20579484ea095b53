import { basename, isAbsolute, resolve } from 'node:path'
import { pathFrom } from '../../system/paths'
import { isEnvFile } from '../../system/sensitive-paths'
import type { ResolvedPath } from '../../workspace/interface'
import type { InformedPolicy } from './facts'
import { ask, type Finding, strictest } from './findings'
import { judgePath } from './paths'
import type { Line } from './shell/line'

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
    for (const move of moves) this.folders.push(...this.folders.map((folder) => resolve(folder, move)))
  }

  /** Whether it is known where this path leads. */
  follows(path: string): boolean {
    return (isAbsolute(path) || this.folders !== undefined) && !!this.places(path)?.length
  }

  redirect(kind: 'read' | 'edit', path: string, lenient: boolean): Finding {
    const use = { kind, tool: kind === 'edit' ? 'write' : 'read', lenient }
    return this.once(
      `${kind} ${lenient} ${path}`,
      () => this.places(path)?.map((place) => judgePath(use, place, this.policy)) ?? [],
    )
  }

  /** For a word that may or may not be a path: one that leads nowhere is taken for a pattern or the like. */
  argument(word: string): Finding {
    return this.once(`argument ${word}`, () => {
      const places = this.places(word)
      if (!places) return [ask('The line names too many paths to check.')]
      return places
        .filter(({ real, exists }) => exists || isPlainlyEnvFile(basename(real)))
        .map((place) => judgePath({ kind: 'read', tool: 'read' }, place, this.policy))
    })
  }

  /** What is there of the places that this word may mean. Empty if that cannot be told. */
  existing(word: string): ResolvedPath[] {
    return this.follows(word) ? (this.places(word) ?? []).filter(({ exists }) => exists) : []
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
  places(path: string): ResolvedPath[] | undefined {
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
