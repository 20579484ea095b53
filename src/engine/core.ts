import { mkdirSync, realpathSync } from 'node:fs'
import { chmod } from 'node:fs/promises'
import { join } from 'node:path'
import { AgentCatalog } from './agents/catalog'
import type { EngineOptions } from './engine'
import { Extensions } from './extensions/extensions'
import { externalAgents } from './external/agents'
import { homeOf, userHomeOf } from './home'
import type { HostPool } from './hosts/pool'
import { type Log, openLog } from './log'
import { Ownership } from './ownership/ownership'

import { Drivers } from './runs/drivers'
import { Scheduler } from './scheduler/scheduler'
import { Setup } from './setup/setup'
import { Signals } from './signals'
import { IN_MEMORY, STORE_FILE } from './store/open'
import { openStore, type Store } from './store/store'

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
  setup: Setup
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
  const scheduler = new Scheduler((project) => setup.settings(project).subagents.maxRunning)
  const onChange = () => {
    scheduler.limitsChanged()
    signals.setupChanged()
  }
  const setup: Setup = new Setup({ home, env, onChange })
  const log: Log = ephemeral ? () => {} : openLog(join(home, 'logs', 'offshoot.log'), (text) => setup.redact(text))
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
