import { existsSync } from 'node:fs'
import { basename, isAbsolute, resolve } from 'node:path'
import { isEnvFile } from '../../system/sensitive-paths'
import type { Finding } from './findings'
import { judgePath } from './paths'
import { locate, type Place, pathFrom } from './places'
import type { Policy } from './policy'
import type { Line } from './shell/line'

const MAX_MOVES = 4

/** Judges the files that a shell line names, from every folder that the line could be in by then. */
export class CommandFiles {
  private readonly folders: string[] | undefined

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
    return (isAbsolute(path) || this.folders !== undefined) && this.places(path).length > 0
  }

  redirect(kind: 'read' | 'edit', path: string, lenient: boolean): Finding[] {
    const use = { kind, tool: kind === 'edit' ? 'write' : 'read', lenient }
    return this.places(path).map((place) => judgePath(use, place, this.policy))
  }

  /** For a word that may or may not be a path: one that leads nowhere is taken for a pattern or the like. */
  argument(word: string): Finding[] {
    return this.places(word)
      .filter(({ real }) => existsSync(real) || isEnvFile(basename(real)))
      .map((place) => judgePath({ kind: 'read', tool: 'read' }, place, this.policy))
  }

  private places(path: string): Place[] {
    return (this.folders ?? [this.cwd]).flatMap((folder) => locate(pathFrom(folder, path)) ?? [])
  }
}
