import type { Client } from '../protocol/api'
import type { Core } from './core'
import { HostPool } from './hosts/pool'
import type { Log } from './log'

export interface EngineOptions {
  env: NodeJS.ProcessEnv
  /** The script that a subagent process runs. */
  hostPath: string
  /** Keep runs in memory only. */
  ephemeral?: boolean
  /** A person can type into commands' terminals. */
  attended?: boolean
  /** Start a host ahead of need. Default: true. */
  warm?: boolean
}

export interface Engine extends Client {
  home: string
  /** What the person should know about the store. A change to these is published as `everything`. */
  notices(): string[]
  /** Some run of this engine is at work, and not just waiting for the person. */
  busy(): boolean
  /** For a program that the front end starts: the login shell's PATH, and no keys. */
  commandEnvironment(): Promise<Record<string, string>>
  /** Leaves live runs paused, to be resumed by any engine. */
  close(): Promise<void>
}

/** A host takes as long to start as the rest of the engine does to load, so it goes first and the two overlap. */
export async function openEngine(options: EngineOptions): Promise<Engine> {
  const { hostPath, env, warm = true } = options
  // A host asks nothing before it has been given work, but it can be lost before that.
  let log: Log = () => {}
  const hosts = new HostPool({
    hostPath,
    env,
    dedicated: () => core.setup.settings().subagents.processes === 'dedicated',
    log: (entry) => log(entry),
    handlers: {
      readable: (params) => checkReadable(core, params),
      redirect: (params) => checkRedirect(core, params),
    },
  })
  if (warm) hosts.warm()
  const [{ assembleCore }, { serve }, { checkReadable, checkRedirect }] = await Promise.all([
    import('./core'),
    import('./service'),
    import('./requests/host-checks'),
  ])
  const core: Core = await assembleCore(options, hosts).catch(async (error) => {
    await hosts.close()
    throw error
  })
  log = core.log
  return serve(core)
}
