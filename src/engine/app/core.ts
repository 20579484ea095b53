import { mkdirSync, realpathSync } from 'node:fs'
import { chmod } from 'node:fs/promises'
import { join } from 'node:path'
import { type Log, openLog } from '../../system/log'
import { AgentCatalog } from '../config/agents/catalog'
import { Config } from '../config/config'
import { homeOf, userHomeOf } from '../config/home'
import { Extensions } from '../features/extensions/extensions'
import { externalAgents } from '../features/external/agents'
import { Drivers } from '../runtime/drivers'
import type { HostPool } from '../runtime/hosts/pool'
import { Ownership } from '../runtime/ownership/ownership'
import { Scheduler } from '../runtime/scheduler/scheduler'
import { IN_MEMORY, STORE_FILE } from '../store/open'
import { Signals } from '../store/signals'
import { openStore, type Store } from '../store/store'
import type { EngineOptions } from './engine'

/** The parts of one engine, which its functions take as their first argument. */
export interface Core {
  /** A real path. */
  home: string
  userHome: string
  /** Nothing of its runs may be left on disk. */
  ephemeral: boolean
  attended: boolean
  log: Log
  store: Store
  signals: Signals
  config: Config
  agents: AgentCatalog
  extensions: Extensions
  hosts: HostPool
  scheduler: Scheduler
  ownership: Ownership
  drivers: Drivers
}

export async function assembleCore(
  env: NodeJS.ProcessEnv,
  { ephemeral = false, attended = false }: EngineOptions,
  hosts: HostPool,
): Promise<Core> {
  mkdirSync(homeOf(env), { recursive: true, mode: 0o700 })
  const home = realpathSync.native(homeOf(env))
  // A folder that was there before may be open to others. One that is not ours to change stays as it is.
  await chmod(home, 0o700).catch(() => {})
  const userHome = userHomeOf(env)
  const signals = new Signals()
  const scheduler = new Scheduler((project) => config.settings(project).subagents.maxRunning)
  const onChange = () => {
    scheduler.limitsChanged()
    signals.setupChanged()
  }
  const config: Config = new Config({ home, env, onChange })
  const log: Log = ephemeral ? () => {} : openLog(join(home, 'logs', 'offshoot.log'), (text) => config.redact(text))
  const extensions = new Extensions({ home, userHome, env, config, onChange })
  const trusted = (project: string) => config.trusted(project)
  const agents = new AgentCatalog({
    home,
    userHome,
    trusted,
    configured: (project) => config.settings(project).agent,
    pluginFolders: (project) => extensions.agentFolders(project),
    // As another engine's external agent it offers none, or it could start itself without end.
    external: async (project) => (env.OFFSHOOT_SUBAGENT ? [] : externalAgents(config, project)),
    onChange,
  })
  const store = await openStore(ephemeral ? IN_MEMORY : join(home, STORE_FILE), signals, log)
  const ownership = new Ownership(store, signals, log, ephemeral ? null : join(home, 'locks'))
  const core: Core = {
    home,
    userHome,
    ephemeral,
    attended,
    log,
    store,
    signals,
    config,
    agents,
    extensions,
    hosts,
    scheduler,
    ownership,
    drivers: new Drivers(() => core),
  }
  return core
}
