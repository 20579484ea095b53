import { z } from 'zod'
import type { Agent } from '../agents'
import type { Action, Mode } from '../permissions'
import { returns } from './endpoint'

/** Without one, only what the user has installed. A project adds its own once it is trusted. */
const project = z.string().min(1).optional()
const name = z.string().min(1).max(200)
const text = z.string().max(500_000)

export interface PluginView {
  name: string
  description: string
  version?: string
  /** `built-in` is `delegation` alone, which has no folder. */
  source: 'built-in' | 'user' | 'project'
  folder?: string
  removable: boolean
  /** The names of what it brings. */
  agents: string[]
  skills: string[]
  commands: string[]
  workflows: string[]
  /** Each with its event and command line. */
  hooks: string[]
  /** With the command line or address, so that the person can see what would run. */
  servers: { name: string; target: string }[]
  warnings: string[]
}

export interface Installation {
  installed: string[]
  /** A sentence for each entry of a marketplace, or link, that was left out. */
  skipped: string[]
}

export interface SkillView {
  name: string
  description: string
  source: 'user' | 'project' | 'plugin'
  plugin?: string
  /** Its `SKILL.md`. */
  file: string
  /** Why agents are not offered it. */
  problem?: string
}

export interface McpServerView {
  name: string
  /** `user` and `project` are the `mcp` block of a config.json; edit the user's with `setSetting`. */
  source: 'user' | 'project' | '.mcp.json' | 'plugin' | 'editor'
  plugin?: string
  /** Its command line or address as written, with variables not filled in. */
  target: string
  /** `idle`: no run has needed it yet. A `failed` one is started again by the next call to it. */
  status: 'idle' | 'starting' | 'ready' | 'failed'
  /** `needed`: it turned us away, and the person has to sign in. */
  signIn?: 'needed' | 'done'
  /** With `failed`: the cause, and the end of what the server printed. It may have several lines. */
  error?: string
  /** As last seen, also by an earlier engine. Models and rules know a tool by its `alias`. */
  tools: { name: string; alias: string; description: string; readOnly: boolean }[]
  /** Tools that no model is offered, because a provider would refuse the whole request. */
  leftOut: { name: string; reason: string }[]
}

export interface AgentSource {
  /** The file as it is, or for an agent that has none, the Markdown that would define it. */
  text: string
  /** It is a Markdown file of the user's own, so `saveAgent` and `deleteAgent` accept it. Any other can be duplicated. */
  editable: boolean
  /** `setAgentPlugins` accepts it. */
  pluginsEditable: boolean
}

export interface AgentCheck {
  /** While there are any, it cannot be saved. */
  errors: string[]
  /** What the text defines, with its `warnings`. Absent if it cannot be read at all. */
  agent?: Agent
}

/** What an agent may do: as a subagent if that is its mode, else as a conversation's agent. Its callers may tighten this. */
export interface AgentAccess {
  /** Decides where no rule does. */
  mode: Mode
  tools: {
    name: string
    /** What the rules say of a use that none of `rules` singles out. Null: the mode decides. */
    action: Action | null
    /** Although `action` denies, some of the uses that `rules` single out get through. */
    excepted?: true
    /** The rules about this tool, in order. `set` reads like "your config". An `allow` that can widen nothing is `ignored`. */
    rules: { set: string; pattern: string; action: Action; ignored: boolean }[]
  }[]
}

/** After a change to any of this, and when a server's status or tools change, `Changes.setup` is true. */
export const extensionsApi = {
  plugins: returns<PluginView[]>('owner')(z.object({ project })),
  /**
   * Copies the plugin at `source`, or all those of a marketplace there, into the user's `plugins/`: all or none. `source` is an
   * absolute folder, or a git URL with an optional `#branch`. It may take two minutes. Nothing of the plugin's is run.
   */
  installPlugin: returns<Installation>('owner')(
    z.object({
      source: z.string().trim().min(1).max(4096),
      /** Of a marketplace, just these. */
      only: z.array(name).min(1).optional(),
      /** Otherwise a name that is already installed is refused. */
      replace: z.boolean().default(false),
    }),
  ),
  /** Deletes its folder. Ask first. */
  removePlugin: returns('owner')(z.object({ name })),
  skills: returns<SkillView[]>('read')(z.object({ project })),
  /** Starts none of them. `problems` are about files that list servers and could not be read. */
  mcpServers: returns<{ servers: McpServerView[]; problems: string[] }>('owner')(z.object({ project })),
  /** Servers that an editor names over ACP, as in an `.mcp.json`. They last as long as this engine. Returns what is wrong. */
  addEditorServers: returns<string[]>('owner')(
    z.object({ project: z.string().min(1), servers: z.record(name, z.unknown()) }),
  ),
  /** Also starts an idle one, so it serves as a connection test. Resolves once it is `ready` or `failed`. */
  restartMcpServer: returns<McpServerView>('owner')(z.object({ name, project })),

  agentSource: returns<AgentSource>('owner')(z.object({ name, project })),
  /** What `saveAgent` would make of the same input. Writes nothing. */
  validateAgent: returns<AgentCheck>('owner')(z.object({ text, name: name.optional() })),
  /**
   * With `name`, rewrites that agent's file; without, creates one, for which the text needs a `name` field. `was` is the text
   * that the editor began with: if the file has changed since, nothing is written.
   */
  saveAgent: returns<Agent>('owner')(z.object({ text, name: name.optional(), was: text.optional() })),
  /** Writes any agent but an external one as a new Markdown file of the user's. The copy gets no `allow` that the original lacked. */
  duplicateAgent: returns<Agent>('owner')(z.object({ name, as: name, project })),
  /** Deletes its file. Ask first. */
  deleteAgent: returns('owner')(z.object({ name })),
  /** Null gives it every plugin, which is the default. The names are those of `plugins`, `delegation` among them. */
  setAgentPlugins: returns('owner')(z.object({ name, plugins: z.array(name).nullable() })),
  /** Starts no server: it lists the MCP tools that were last seen. */
  agentAccess: returns<AgentAccess>('read')(z.object({ name, project })),
}
