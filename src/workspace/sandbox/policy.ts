import { existsSync, realpathSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'
import { Refusal } from '../../protocol/errors'
import type { Confinement } from '../../protocol/permissions'
import { platform } from '../../system/platform'
import type { Copy } from './scratch-copy'

export interface Launch {
  argv: string[]
  cwd: string
  env: Record<string, string>
}

/** What a command gets from its run. */
export interface Inside {
  /** The run's own writable folder for temporary files and caches. */
  scratch: string
  /** What stands in for the user's home. */
  scratchHome?: string
  /** What stands in for folders that it may not change. */
  copies?: Copy[]
  /** The words that put it on the run's loopback. Without them it has one of its own. */
  enter?: string[]
}

export interface Policy extends Confinement, Inside {
  /** Paths that cannot be read, beside the secret files of the project. They need not exist. */
  hidden: string[]
  /** The user's home, as the command and as Offshoot know it. */
  userHomes: string[]
}

export interface ConfinedLaunch extends Launch {
  /** To be called when the command has ended. */
  cleanUp(): void
}

/** A running command's sandbox. */
export interface Enclosure {
  /** For how long it has waited for the person. */
  waitedMs(): number
  /** Is shown the command's output. */
  watch(lines: string): void
  /** What the model should know of the sandbox's part in the output since the last call. */
  notes(failed: boolean): string[]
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
    // With a fresh cache npm looks for updates, so a mere `npm test` would ask the person for the network.
    npm_config_update_notifier: 'false',
    GOCACHE: join(cache, 'go-build'),
  }
}

/** On our own PATH: the command's may lead into the project, where an earlier command could have planted one. */
export function ownProgram(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)
  return existing(folders.map((folder) => join(folder, platform.programFile(name))))[0]
}

export function neededProgram(name: string, systemPackage: string): string {
  const program = ownProgram(name)
  if (!program) throw new Refusal(`The sandbox needs ${systemPackage}. Install the package of that name.`)
  return program
}

/** The real paths of those that exist, each once. */
export function existing(paths: string[]): string[] {
  return [...new Set(paths.filter((path) => existsSync(path)).map((path) => realpathSync.native(path)))]
}
