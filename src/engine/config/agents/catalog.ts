import type { Agent } from '../../../protocol/agents'
import { Refusal } from '../../../protocol/errors'
import { type Definition, displacesLead, isNative } from './definition'
import {
  type AgentFile,
  configDefinitions,
  type Folder,
  findAgentFiles,
  loadBuiltIns,
  projectFolders,
  readAgentFile,
  userFolders,
} from './sources'

interface Options {
  home: string
  userHome: string
  trusted(project: string): boolean
  /** The `agent` block of the settings in force. */
  configured(project?: string): Record<string, unknown>
  pluginFolders?(project?: string): Folder[]
  /** Agents that are other programs. */
  external?(project?: string): Promise<Agent[]>
  /** Agent files changed, in a place that was listed before. */
  onChange(): void
}

interface Scan {
  files: AgentFile[]
  stamp: string
  /** On the clock of `performance.now()`. */
  goodUntil: number
  /** The agents that these files gave, and with which config entries and external agents. */
  loaded?: { entries: string; agents: Promise<Agent[]> }
}

const POLL_MS = 2000
/** A scan is reused for this many times as long as it took, so that a burst of launches does not repeat it. */
const SCAN_REUSE = 10

/**
 * Every agent that can be used in a project. It looks at the folders again when asked, rather than watching them: most
 * do not exist, and files that are links change without an event.
 */
export class AgentCatalog {
  readonly #options: Options
  readonly #builtIns = loadBuiltIns()
  /** By trusted project. All others share the user's scan, under undefined. */
  readonly #scans = new Map<string | undefined, Scan>()
  readonly #poll = setInterval(() => {
    for (const project of this.#scans.keys()) this.#scan(project)
  }, POLL_MS).unref()

  constructor(options: Options) {
    this.#options = options
  }

  /** In a stable order, built-ins first. Hidden and unusable agents are included, disabled ones are not. */
  async list(project?: string): Promise<Agent[]> {
    const trusted = project !== undefined && this.#options.trusted(project) ? project : undefined
    const external = (await this.#options.external?.(trusted)) ?? []
    const scan = this.#scan(trusted)
    const [inForce, usersOwn] = [this.#options.configured(trusted), this.#options.configured()]
    const entries = JSON.stringify([inForce, usersOwn, external])
    if (scan.loaded?.entries !== entries)
      scan.loaded = { entries, agents: this.#load(scan.files, inForce, usersOwn, external) }
    return scan.loaded.agents
  }

  /** By exact name, else by the only match in any letter case. Refuses one whose definition could not be read. */
  async get(name: string, project?: string): Promise<Agent | undefined> {
    const wanted = name.toLowerCase()
    const matches = (await this.list(project)).filter((agent) => agent.name.toLowerCase() === wanted)
    const found = matches.length === 1 ? matches[0] : matches.find((agent) => agent.name === name)
    if (found?.unusable) throw new Refusal(found.warnings.join(' '))
    return found
  }

  /** After a write of our own, which must show at once. */
  refresh(): void {
    for (const scan of this.#scans.values()) scan.goodUntil = 0
  }

  close(): void {
    clearInterval(this.#poll)
  }

  #scan(project: string | undefined): Scan {
    const last = this.#scans.get(project)
    const began = performance.now()
    if (last && began < last.goodUntil) return last
    const { home, userHome, pluginFolders } = this.#options
    const files = findAgentFiles([
      ...userFolders(home, userHome),
      ...(project ? projectFolders(project) : []),
      ...(pluginFolders?.(project) ?? []),
    ])
    const stamp = files.map((found) => found.file + found.stamp).join('\n')
    const unchanged = last?.stamp === stamp
    const goodUntil = began + (performance.now() - began) * SCAN_REUSE
    const scan = { files, stamp, goodUntil, loaded: unchanged ? last.loaded : undefined }
    this.#scans.set(project, scan)
    if (last && !unchanged) queueMicrotask(() => this.#options.onChange())
    return scan
  }

  async #load(
    files: AgentFile[],
    inForce: Record<string, unknown>,
    usersOwn: Record<string, unknown>,
    external: Agent[],
  ) {
    const builtIns = await this.#builtIns
    const definitions = configDefinitions(inForce, usersOwn, builtIns)
    for (const agent of external) {
      definitions.push({ agent, origin: { source: agent.source, inProject: false, name: agent.name }, disabled: false })
    }
    for (const file of files) {
      const definition = await readAgentFile(file, builtIns)
      if (definition) definitions.push(definition)
    }
    return resolveNameClashes(builtIns, definitions)
  }
}

/**
 * Gives every agent a name of its own, and leaves out the disabled. Native definitions replace built-ins, and a
 * project's override the user's of the same kind. Any other clash keeps both: the later is prefixed with its source or plugin.
 */
function resolveNameClashes(builtIns: readonly Agent[], definitions: Definition[]): Agent[] {
  const overriding = new Set(definitions.filter((d) => d.origin.inProject && !d.agent.unusable).map(identity))
  const inForce = definitions.filter((d) => d.origin.inProject || !overriding.has(identity(d)))
  // A native entry can switch off an agent from any source.
  const off = new Set(inForce.filter((d) => d.disabled && isNative(d.origin)).map((d) => d.agent.name))

  const agents = new Map(builtIns.map((agent) => [agent.name, agent]))
  for (const { agent } of inForce.filter((d) => !d.disabled).sort((a, b) => rank(a) - rank(b))) {
    const builtIn = builtIns.find(({ name }) => name === agent.name.toLowerCase())
    const mayReplace = isNative(agent) && !agent.unusable && !displacesLead(agent) && agents.get(agent.name) === builtIn
    if (builtIn ? mayReplace : !agents.has(agent.name)) agents.set(agent.name, agent)
    else if (builtIn || !off.has(agent.name)) {
      const renamed = prefixed(agent, agents)
      agents.set(renamed.name, renamed)
    }
  }
  return [...agents.values()].filter((agent) => !off.has(agent.name))
}

function identity({ agent }: Definition): string {
  return `${isNative(agent) ? 'native' : agent.source}:${agent.plugin}:${agent.name}`
}

/** The lowest rank keeps its name. */
function rank({ agent, origin }: Definition): number {
  return (agent.unusable ? 4 : 0) + (isNative(origin) ? 0 : 2) + (origin.inProject ? 0 : 1)
}

function prefixed(agent: Agent, taken: Map<string, Agent>): Agent {
  const base = `${agent.plugin ?? agent.source}:${agent.name}`
  let name = base
  for (let count = 2; taken.has(name); count++) name = `${base}-${count}`
  const warning = `Another agent is named "${agent.name}", so this one is "${name}".`
  return { ...agent, name, warnings: [...agent.warnings, warning] }
}
