import { existsSync, readdirSync } from 'node:fs'
import { basename, isAbsolute, resolve } from 'node:path'
import { isEnvFile } from '../../system/sensitive-paths'
import { isLiteral, wildcardAnyCase } from '../../system/wildcard'
import { ask, type Finding, strictest } from './findings'
import { judgePath } from './paths'
import { locate, type Place, pathFrom } from './places'
import type { Policy } from './policy'
import type { Line } from './shell/line'

const MAX_MOVES = 4
/** Looking up paths blocks the engine, so a line gets this many path segments. The rest counts as not known. */
const MAX_SEGMENTS = 10_000

/** Such a file may be in git's history though not on disk. `process.env` is far more likely a search term. */
const isPlainlyEnvFile = (name: string) => /^\.env/i.test(name) && isEnvFile(name)

/** Judges the files that a shell line names, from every folder that the line could be in by then. */
export class CommandFiles {
  private readonly folders: string[] | undefined
  private readonly located = new Map<string, Place[] | undefined>()
  private readonly judged = new Map<string, Finding>()
  private segments = 0

  constructor(
    { moves }: Line,
    private readonly cwd: string,
    private readonly policy: Policy,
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
        .filter(({ real }) => existsSync(real) || isPlainlyEnvFile(basename(real)))
        .map((place) => judgePath({ kind: 'read', tool: 'read' }, place, this.policy))
    })
  }

  /** What is there of the places that this word may mean. Empty if that cannot be told. */
  existing(word: string): Place[] {
    return this.follows(word) ? (this.places(word) ?? []).filter(({ real }) => existsSync(real)) : []
  }

  /** At least the paths that the shell would put in place of a word such as `src/*.ts`. Undefined if they are too many. */
  matches(glob: string): string[] | undefined {
    let paths = ['']
    for (const [index, segment] of glob.split('/').entries()) {
      const pattern = segment.replace(/\[.*\]/s, '*')
      const fits = (name: string) =>
        (segment.startsWith('.') || !name.startsWith('.')) && wildcardAnyCase(pattern, name)
      paths = paths.flatMap((path) => {
        const folder = index === 0 ? '' : `${path}/`
        if (isLiteral(pattern)) return folder + segment
        const names = (this.places(folder || '.') ?? []).flatMap(({ real }) => namesIn(real))
        return [...new Set(names)].filter(fits).map((name) => folder + name)
      })
      if (this.segments + paths.length > MAX_SEGMENTS) return undefined
    }
    return paths
  }

  private once(key: string, judge: () => Finding[]): Finding {
    const finding = this.judged.get(key) ?? strictest(judge())
    this.judged.set(key, finding)
    return finding
  }

  /** Undefined once the line has used up its look-ups. */
  places(path: string): Place[] | undefined {
    if (!this.located.has(path)) {
      const paths = (this.folders ?? [this.cwd]).map((folder) => pathFrom(folder, path))
      for (const one of paths) this.segments += one.split(/[\\/]/).length
      this.located.set(path, this.segments > MAX_SEGMENTS ? undefined : paths.flatMap((one) => locate(one) ?? []))
    }
    return this.located.get(path)
  }
}

function namesIn(folder: string): string[] {
  try {
    // Before bash 5.2, `.*` matches the parent too.
    return ['..', ...readdirSync(folder)]
  } catch {
    return []
  }
}
