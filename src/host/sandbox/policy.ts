import { existsSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import type { Confinement } from '../../protocol/permissions'
import type { Launch } from '../commands/command'

export interface Policy extends Confinement {
  /** The run's own writable folder for temporary files and caches. */
  scratch: string
  /** Paths that cannot be read, beside the `.env` files of the project. They need not exist. */
  hidden: string[]
}

export interface ConfinedLaunch extends Launch {
  /** To be called when the command has ended. */
  cleanUp(): void
}

export type Backend = (launch: Launch, policy: Policy) => Promise<ConfinedLaunch>

/** What in a git directory makes git run programs, later and outside the sandbox. */
export const GIT_CONTROLS = ['hooks', 'config', 'config.worktree', 'commondir']

/** A repository's own directory, or that of one of its worktrees or submodules. */
export function isGitDirectory(folder: string): boolean {
  return existsSync(join(folder, 'HEAD')) && ['objects', 'commondir'].some((name) => existsSync(join(folder, name)))
}

/** Points programs at a private temp folder, and at caches inside it: a shared cache could be poisoned. */
export function scratchEnvironment(temp: string): Record<string, string> {
  const cache = join(temp, '.cache')
  return {
    TMPDIR: temp,
    TMP: temp,
    TEMP: temp,
    XDG_CACHE_HOME: cache,
    npm_config_cache: join(cache, 'npm'),
    GOCACHE: join(cache, 'go-build'),
  }
}

/** The real paths of those that exist, each once. */
export function existing(paths: string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path)))]
}
