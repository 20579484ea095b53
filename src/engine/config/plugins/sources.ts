import { join } from 'node:path'
import type { SkillView } from '../../../protocol/api/extensions'
import { isSwitchedOff } from '../../../protocol/settings'
import { readJsonObject } from '../../../system/documents'
import { isQuarantined } from '../../../system/quarantine'
import type { Folder } from '../agents/sources'
import type { Config } from '../config'
import { DELEGATION, type Plugin, pluginsUnder } from './plugin'
import { readServerEntries, type ServerEntry, type ServerSpec } from './server-specs'

export interface SkillFolder extends Pick<SkillView, 'source' | 'plugin'> {
  path: string
  pluginRoot?: string
}

export type InstalledPlugin = Plugin & { inProject: boolean }

/** What is installed, as it is on disk now. Nothing of a project's counts until it is trusted. */
export class Sources {
  /** By project. */
  readonly #fromEditor = new Map<string | undefined, Map<string, ServerEntry>>()

  constructor(
    private readonly home: string,
    private readonly userHome: string,
    private readonly config: Config,
  ) {}

  /** A project's plugin stands in place of the user's of the same name. */
  plugins(project?: string): InstalledPlugin[] {
    const trusted = this.#trusted(project)
    const under = (folder: string, inProject: boolean) =>
      pluginsUnder(join(folder, 'plugins')).map((plugin) => [plugin.name, { ...plugin, inProject }] as const)
    const plugins = new Map([...under(this.home, false), ...(trusted ? under(join(trusted, '.offshoot'), true) : [])])
    plugins.delete(DELEGATION)
    return [...plugins.values()]
  }

  agentFolders(project?: string): Folder[] {
    return this.plugins(project).flatMap(({ name, root, agents, inProject }) =>
      agents.map((path) => ({ source: 'plugin', plugin: { name, root }, inProject, path })),
    )
  }

  /** In order of precedence. */
  commandFolders(project?: string): Folder[] {
    const trusted = this.#trusted(project)
    const places = (own: string, base: string, opencode: string, inProject: boolean): Folder[] => [
      { source: inProject ? 'project' : 'user', path: join(own, 'commands'), inProject },
      { source: 'claude', path: join(base, '.claude/commands'), inProject },
      ...['commands', 'command'].map((name) => ({ source: 'opencode', path: join(base, opencode, name), inProject })),
    ]
    return [
      ...(trusted ? places(join(trusted, '.offshoot'), trusted, '.opencode', true) : []),
      ...places(this.home, this.userHome, '.config/opencode', false),
      ...this.plugins(project).flatMap(({ name, root, commands, inProject }) =>
        commands.map((path) => ({ source: 'plugin', plugin: { name, root }, inProject, path })),
      ),
    ]
  }

  /** In order of precedence. */
  skillFolders(project?: string): SkillFolder[] {
    const trusted = this.#trusted(project)
    const inProject = trusted ? ['.offshoot/skills', '.claude/skills'].map((path) => join(trusted, path)) : []
    const usersOwn = [join(this.home, 'skills'), join(this.userHome, '.claude/skills')]
    return [
      ...inProject.map((path) => ({ path, source: 'project' as const })),
      ...usersOwn.map((path) => ({ path, source: 'user' as const })),
      ...this.plugins(project).flatMap(({ name, root, skills }) =>
        skills.map((path) => ({ path, source: 'plugin' as const, plugin: name, pluginRoot: root })),
      ),
    ]
  }

  /**
   * Each has a name of its own: a config.json wins over `.mcp.json`, and a plugin's server that clashes is prefixed.
   * The user's servers start in their home, because even `npx` would run code from an untrusted project that it started in.
   */
  servers(project?: string, problems: string[] = []): ServerSpec[] {
    const trusted = this.#trusted(project)
    const specs = new Map<string, ServerSpec>()
    const add = (
      name: string,
      entry: ServerEntry,
      source: ServerSpec['source'],
      inProject: boolean,
      plugin?: Plugin,
    ) => {
      if (inProject && trusted && !this.config.trusts(trusted, entry)) {
        problems.push(`The MCP server ${name} is new or has changed, so it waits until you trust the project again.`)
        return
      }
      const folder = (inProject && trusted) || this.userHome
      const given = {
        ...(inProject && { CLAUDE_PROJECT_DIR: folder }),
        ...(plugin && {
          CLAUDE_PLUGIN_ROOT: plugin.root,
          CLAUDE_PLUGIN_DATA: join(this.home, 'plugin-data', plugin.name),
        }),
      }
      const options = plugin && optionsOf(plugin, this.config.settings().pluginOptions[plugin.name])
      if (!specs.has(name)) specs.set(name, { ...entry, name, source, plugin: plugin?.name, folder, given, options })
    }

    const usersOwn = this.config.settings().mcp
    for (const [name, entry] of Object.entries(this.config.settings(project).mcp)) {
      if (isSwitchedOff(entry)) continue
      const inProject = entry !== usersOwn[name]
      add(name, entry, inProject ? 'project' : 'user', inProject)
    }
    for (const [name, entry] of this.#fromEditor.get(project) ?? []) {
      // The editor would start it in the project too.
      if (project && !specs.has(name)) specs.set(name, { ...entry, name, source: 'editor', folder: project, given: {} })
    }
    const file = trusted && join(trusted, '.mcp.json')
    if (file && !isQuarantined(this.home, file)) {
      for (const [name, entry] of readServerEntries(readJsonObject(file, problems) ?? {}, file, problems))
        add(name, entry, '.mcp.json', true)
    }
    for (const plugin of this.plugins(project)) {
      for (const [name, entry] of plugin.servers) {
        add(specs.has(name) ? `${plugin.name}-${name}` : name, entry, 'plugin', plugin.inProject, plugin)
      }
    }
    return [...specs.values()]
  }

  /** Returns what is wrong with any of them. Those that other sessions named stay. */
  addEditorServers(project: string, servers: Record<string, unknown>): string[] {
    const problems: string[] = []
    const added = readServerEntries({ mcpServers: servers }, "The editor's MCP servers", problems)
    this.#fromEditor.set(project, new Map([...(this.#fromEditor.get(project) ?? []), ...added]))
    return problems
  }

  #trusted(project?: string): string | undefined {
    // What lies in the user's home loads as theirs.
    const own = project === this.userHome || (project && join(project, '.offshoot') === this.home)
    return project && !own && this.config.trusted(project) ? project : undefined
  }
}

/** What the person set, over the defaults in the plugin's `userConfig`. */
function optionsOf({ manifest }: Plugin, set: Record<string, unknown> = {}): ServerSpec['options'] {
  const declared = Object(manifest.userConfig)
  const option = (name: string) => {
    const { default: usual, required, sensitive } = Object(declared[name])
    const value = set[name] ?? usual ?? (required ? undefined : '')
    return [name, { value: value?.toString(), sensitive: sensitive === true }]
  }
  return Object.fromEntries(Object.keys({ ...declared, ...set }).map(option))
}
