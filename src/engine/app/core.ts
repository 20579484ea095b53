import { mkdirSync, realpathSync } from 'node:fs'
import { chmod } from 'node:fs/promises'
import { join } from 'node:path'
import { type Log, openLog } from '../../system/log'
import { followProxy } from '../../system/proxy'
import { Config } from '../config/config'
import { homeOf } from '../config/home'
import { attempts } from '../features/attempts/feature'
import { changes } from '../features/changes/feature'
import { checks } from '../features/checks/feature'
import { subagent } from '../features/delegation/subagent'
import { subagents } from '../features/delegation/subagents'
import { submit } from '../features/delegation/submit'
import { Extensions } from '../features/extensions/extensions'
import { promptCommands } from '../features/extensions/mcp/prompts'
import { externalAgentRuns } from '../features/external/turn'
import { fork } from '../features/forks/forks'
import { inheritedSubagents } from '../features/forks/inherited'
import { hooks } from '../features/hooks/feature'
import { nestedInstructions } from '../features/instructions/nested'
import { Machines } from '../features/machines/machines'
import { commandFiles, skillCommands } from '../features/slash-commands/files'
import { inlineContent } from '../features/slash-commands/inline'
import { SlashCommands } from '../features/slash-commands/registry'
import { titles } from '../features/titles/titles'
import { askUser } from '../features/tools/ask-user'
import { history } from '../features/tools/history'
import { todo } from '../features/tools/todo'
import { workspaceTools } from '../features/tools/workspace-tools'
import { workflows } from '../features/workflows/feature'
import { launchPrepared } from '../features/workflows/for-person'
import { worktrees } from '../features/worktrees/feature'
import { Features } from '../runtime/features'
import type { HostPool } from '../runtime/hosts/pool'
import { Drivers } from '../runtime/loop'
import { Ownership } from '../runtime/ownership/ownership'
import type { Runtime } from '../runtime/runtime'
import { Scheduler } from '../runtime/scheduler/scheduler'
import { refreshSituation } from '../runtime/situation'
import { agentRuns } from '../runtime/turn'
import { IN_MEMORY, STORE_FILE } from '../store/open'
import { Signals } from '../store/signals'
import { openStore } from '../store/store'
import type { EngineOptions } from './engine'

/** One whole engine. Only this folder sees it. */
export interface Core extends Runtime {
  extensions: Extensions
  machines: Machines
  commands: SlashCommands
  ownership: Ownership
}

export async function assembleCore(
  env: NodeJS.ProcessEnv,
  { ephemeral = false, attended = false, nobodyAnswers = false }: EngineOptions,
  hosts: HostPool,
): Promise<Core> {
  mkdirSync(homeOf(env), { recursive: true, mode: 0o700 })
  const home = realpathSync.native(homeOf(env))
  // A folder that was there before may be open to others. One that is not ours to change stays as it is.
  await chmod(home, 0o700).catch(() => {})
  const signals = new Signals()
  const scheduler = new Scheduler((project) => config.settings(project).subagents.maxRunning)
  const onChange = () => {
    scheduler.limitsChanged()
    signals.setupChanged()
  }
  const config: Config = new Config({ home, env, onChange })
  const log: Log = ephemeral ? () => {} : openLog(join(home, 'logs', 'offshoot.log'), (text) => config.redact(text))
  try {
    followProxy(env)
  } catch {
    // Its message may hold the proxy's password. Stored conversations must still open.
    log('The proxy in HTTPS_PROXY or HTTP_PROXY cannot be used.')
  }
  const extensions = new Extensions({ env, config, onChange })
  const machines = new Machines({ config, scheduler, hosts })
  const features = new Features([
    agentRuns,
    { tools: { ...workspaceTools, todo, history, ask_user: askUser, fork, subagent, subagents, submit } },
    { installedTools: extensions },
    workflows,
    changes,
    machines.placing,
    worktrees,
    machines.sending,
    checks,
    { beforeTurn: refreshSituation },
    externalAgentRuns,
    // After worktrees, since a hook runs in the run's folder, and before a blocked message could run a command.
    hooks,
    inlineContent,
    nestedInstructions,
    inheritedSubagents,
    titles,
    attempts,
    // Last, since it reads a message only once the run is ready for its turn.
    { beforeTurn: launchPrepared },
  ])
  const commands = new SlashCommands([
    commandFiles(config),
    skillCommands(extensions),
    promptCommands(extensions.servers),
  ])
  const store = await openStore(ephemeral ? IN_MEMORY : join(home, STORE_FILE), signals, log)
  const ownership = new Ownership(store, signals, log, ephemeral ? null : join(home, 'locks'))
  const drivers = new Drivers(() => runtime, ownership)
  signals.runQueued = (key) => drivers.start(key)
  const runtime: Runtime = {
    store,
    config,
    signals,
    features,
    hosts,
    scheduler,
    drivers,
    log,
    ephemeral,
    attended,
    nobodyAnswers,
  }
  return { ...runtime, extensions, machines, commands, ownership }
}
