import { mkdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { AgentCatalog } from './agents/catalog'
import { Extensions } from './extensions/extensions'
import { externalAgents } from './external/agents'
import { homeOf, userHomeOf } from './home'
import { HostPool } from './hosts/pool'
import { Ownership } from './ownership/ownership'
import { hostChecks } from './requests/host-checks'
import { Drivers } from './runs/drivers'
import { Scheduler } from './scheduler/scheduler'
import { Setup } from './setup/setup'
import { Signals } from './signals'
import { IN_MEMORY } from './store/open'
import { openStore, type Store } from './store/store'

export interface EngineOptions {
  env: NodeJS.ProcessEnv
  /** The script that a subagent process runs. */
  hostPath: string
  /** Keep runs in memory only. */
  ephemeral?: boolean
  /** Start a host ahead of need. Default: true. */
  warm?: boolean
}

/** The parts of one engine, which its functions take as their first argument. */
export interface Core {
  /** A real path. */
  home: string
  userHome: string
  /** Nothing of its runs may be left on disk. */
  ephemeral: boolean
  store: Store
  signals: Signals
  setup: Setup
  agents: AgentCatalog
  extensions: Extensions
  hosts: HostPool
  scheduler: Scheduler
  ownership: Ownership
  drivers: Drivers
}

export async function assembleCore({ env, hostPath, ephemeral = false, warm = true }: EngineOptions): Promise<Core> {
  const dedicated = () => setup.settings().subagents.processes === 'dedicated'
  const hosts = new HostPool({ hostPath, env, dedicated, handlers: hostChecks(() => core) })

  mkdirSync(homeOf(env), { recursive: true, mode: 0o700 })
  const home = realpathSync.native(homeOf(env))
  const userHome = userHomeOf(env)
  const signals = new Signals()
  const scheduler = new Scheduler((project) => setup.settings(project).subagents.maxRunning)
  const onChange = () => {
    scheduler.limitsChanged()
    signals.setupChanged()
  }
  const setup: Setup = new Setup({ home, env, onChange })
  const extensions = new Extensions({ home, userHome, env, setup, onChange })
  const trusted = (project: string) => setup.trusted(project)
  const agents = new AgentCatalog({
    home,
    userHome,
    trusted,
    configured: (project) => setup.settings(project).agent,
    pluginFolders: (project) => extensions.agentFolders(project),
    // As another engine's external agent it offers none, or it could start itself without end.
    external: async (project) => (env.OFFSHOOT_SUBAGENT ? [] : externalAgents(setup, project)),
    onChange,
  })
  // The host takes longest to start, so the rest happens meanwhile.
  if (warm) hosts.warm()

  const store = await openStore(ephemeral ? IN_MEMORY : join(home, 'offshoot.db'), signals).catch(async (error) => {
    await hosts.close()
    throw error
  })
  const ownership = new Ownership(store, signals, ephemeral ? null : join(home, 'locks'))
  const core: Core = {
    home,
    userHome,
    ephemeral,
    store,
    signals,
    setup,
    agents,
    extensions,
    hosts,
    scheduler,
    ownership,
    drivers: new Drivers(() => core),
  }
  return core
}
