import { join } from 'node:path'
import type { Config } from '../../config/config'
import type { Sources } from '../../config/plugins/sources'
import type { RunContext } from '../../runtime/prompt'
import type { Tool } from '../../runtime/tool'
import { ServerPool } from './mcp/pool'
import { CALL, callTool, offeredNames, SEARCH, searchTool, serverInstructions, unwrapCall } from './mcp/search'
import { type McpServer, TIMING } from './mcp/server'
import { mcpTool } from './mcp/tool'
import { type Skill, SkillReader } from './skills/skills'
import { skillTool } from './skills/tool'

interface Options {
  /** The engine's own, for `{env:NAME}`. */
  env: NodeJS.ProcessEnv
  config: Config
  timing?: Partial<typeof TIMING>
  /** A server's status or tools changed. */
  onChange(): void
}

/** What an agent is limited to. An absent list means all. */
interface AgentFilter {
  plugins?: string[]
  skills?: string[]
}

/** What the person has added to the built-in tools and agents: MCP servers, skills and plugins. */
export class Extensions {
  readonly #sources: Sources
  readonly servers: ServerPool
  readonly #skills = new SkillReader()
  readonly #closing = new AbortController()

  constructor({ env, config, timing, onChange }: Options) {
    this.#sources = config.sources
    const serverOptions = { env, config, timing: { ...TIMING, ...timing }, onChange }
    this.servers = new ServerPool(
      join(config.home, 'cache', 'mcp'),
      (project) => this.#sources.servers(project),
      serverOptions,
    )
  }

  /** Aborted when the engine closes. */
  get signal(): AbortSignal {
    return this.#closing.signal
  }

  /** A run's tools beyond the built-in ones, in a stable order. Starts its servers, and waits only briefly for them. */
  async names(project: string, filter: AgentFilter): Promise<string[]> {
    await Promise.all(this.#serversFor(project, filter).map((server) => server.listing()))
    return this.knownToolNames(project, filter)
  }

  /** The same as last seen, without starting anything. */
  async knownToolNames(project: string | undefined, filter: AgentFilter): Promise<string[]> {
    const skills = await this.#skillsFor(project, filter)
    const aliases = this.#serversFor(project, filter).flatMap(({ known }) => known.tools.map((tool) => tool.alias))
    return [...(skills.length ? ['skill'] : []), ...aliases.sort()]
  }

  readonly offered = offeredNames
  readonly unwrap = unwrapCall

  instructions(context: RunContext): string[] {
    return serverInstructions(this.servers, context)
  }

  /** For `skill`, the two tools that stand in for many, and any name that begins with `mcp__`. Its `define` needs only the name. */
  find(name: string): Tool | undefined {
    if (name === 'skill') return skillTool(({ project, profile }) => this.#skillsFor(project, profile))
    if (name === SEARCH) return searchTool(this.servers)
    if (name === CALL) return callTool
    return name.startsWith('mcp__') ? mcpTool(this.servers, name) : undefined
  }

  /** Those that could not be read are included. */
  skills(project?: string): Promise<Skill[]> {
    return this.#skills.list(this.#sources.skillFolders(project))
  }

  close(): Promise<void> {
    this.#closing.abort()
    return this.servers.close()
  }

  #serversFor(project: string | undefined, filter: AgentFilter): McpServer[] {
    return this.servers.in(project).filter(({ spec }) => allowsPlugin(filter, spec.plugin))
  }

  async #skillsFor(project: string | undefined, filter: AgentFilter): Promise<Skill[]> {
    const named = ({ name, plugin }: Skill) =>
      filter.skills?.some((listed) => [name, `${plugin}:${name}`].includes(listed))
    return (await this.skills(project)).filter(
      (skill) => !skill.problem && allowsPlugin(filter, skill.plugin) && (named(skill) ?? true),
    )
  }
}

function allowsPlugin({ plugins }: AgentFilter, plugin: string | undefined): boolean {
  return !plugin || !plugins || plugins.includes(plugin)
}
