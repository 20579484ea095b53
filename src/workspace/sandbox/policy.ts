import { existsSync, realpathSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'
import type { Confinement } from '../../protocol/permissions'

export interface Launch {
  argv: string[]
  cwd: string
  env: Record<string, string>
}

export interface Policy extends Confinement {
  /** The run's own writable folder for temporary files and caches. */
  scratch: string
  /** Paths that cannot be read, beside the secret files of the project. They need not exist. */
  hidden: string[]
  /** The user's home, as Offshoot and as the command know it. */
  userHomes: string[]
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

/** On our own PATH: the command's may lead into the project, where an earlier command could have planted one. */
export function ownProgram(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)
  return existing(folders.map((folder) => join(folder, name)))[0]
}

/** The real paths of those that exist, each once. */
export function existing(paths: string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path)))]
}
