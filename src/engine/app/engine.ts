import type { Client } from '../../protocol/api'
import { HostPool } from '../runtime/hosts/pool'
import type { RemoteAccess } from './api/remote'
import type { HostLink } from './host-link'

interface Surroundings {
  env: NodeJS.ProcessEnv
  /** The script that a subagent process runs. */
  hostPath: string
  /** Start a host ahead of need. Default: true. */
  warm?: boolean
}

export interface EngineOptions {
  /** Keep runs in memory only. */
  ephemeral?: boolean
  /** A person can type into commands' terminals. */
  attended?: boolean
  /** Nobody is there to answer requests, which runs are told beforehand. */
  nobodyAnswers?: boolean
}

/** A paired device that makes a call, and the folder that its server was started on. */
export interface Caller {
  device: string
  project?: string
}

export interface Engine extends Client {
  home: string
  remote: RemoteAccess
  /** As `call`, within what that device may do. */
  callAs(caller: Caller, name: string, input: unknown): Promise<unknown>
  /** What the person should know about the store. A change to these is published as `everything`. */
  notices(): string[]
  /** Some run of this engine is at work, and not just waiting for the person. */
  busy(): boolean
  /** Resolves once what no run waits for, such as a title, is done. Closing cuts that off. */
  untilBackgroundEnds(): Promise<void>
  /** For a program that the front end starts: the login shell's PATH, and no keys. */
  commandEnvironment(): Promise<Record<string, string>>
  /** Leaves live runs paused, to be resumed by any engine. */
  close(): Promise<void>
}

export function openEngine(options: Surroundings & EngineOptions): Promise<Engine> {
  return prepareEngine(options).open(options)
}

/**
 * A host takes as long to start as the rest of the engine does to load, so this starts one and loads nothing. Then either
 * `open` the engine, once, or `stopHosts`.
 */
export function prepareEngine({ env, hostPath, warm = true }: Surroundings) {
  // A host asks nothing before it has been given work, but it can be lost before that.
  let link: HostLink | undefined
  const linked = () => link as HostLink
  const hosts = new HostPool({
    hostPath,
    env,
    dedicated: () => linked().dedicated(),
    log: (entry) => link?.log(entry),
    handlers: {
      readable: (params) => linked().readable(params),
      redirect: (params) => linked().redirect(params),
      network: (params, { signal }) => linked().network(params, signal),
      jobEnded: (params) => linked().jobEnded(params),
    },
    onJobs: (run) => linked().onJobs(run),
    onJobLost: (job, reason) => linked().onJobLost(job, reason),
  })
  if (warm) hosts.warm()

  async function open(options: EngineOptions): Promise<Engine> {
    const [{ assembleCore }, { serve }, { linkHosts }] = await Promise.all([
      import('./core'),
      import('./service'),
      import('./host-link'),
    ])
    const core = await assembleCore(env, options, hosts).catch(async (error) => {
      await hosts.close()
      throw error
    })
    link = linkHosts(core)
    return serve(core)
  }
  return { open, stopHosts: () => hosts.close() }
}
