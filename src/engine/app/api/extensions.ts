import { parse } from 'node:path'
import type { Served } from '../../../protocol/api/endpoint'
import type { extensionsApi, PluginView } from '../../../protocol/api/extensions'
import { entriesOf } from '../../../system/files'
import { findAgentFiles } from '../../config/agents/sources'
import { describeHook } from '../../config/hooks/definitions'
import { DELEGATION } from '../../config/plugins/plugin'
import { targetOf } from '../../config/plugins/server-specs'
import { accessOf } from '../../features/extensions/agent-access'
import type { Core } from '../core'
import { existingProject, storedProject } from './projects'

const editing = () => import('../../config/agents/editing')
const installing = () => import('../../features/extensions/install-plugin')

const BUILT_IN: PluginView = {
  name: DELEGATION,
  description: 'The tools for handing work to subagents and workflows.',
  source: 'built-in',
  removable: false,
  ...{ agents: [], skills: [], commands: [], workflows: [], hooks: [], servers: [], warnings: [] },
}

export function serveExtensions({
  config,
  extensions,
  signals,
}: Pick<Core, 'config' | 'extensions' | 'signals'>): Served<typeof extensionsApi> {
  const { agents } = config

  async function announced<T>(change: Promise<T>): Promise<T> {
    const result = await change
    agents.refresh()
    signals.setupChanged()
    return result
  }

  const listed = async (name: string, project?: string) =>
    (await editing()).findListed(config, name, storedProject(project))

  return {
    async plugins(input) {
      const project = storedProject(input.project)
      const [{ isRemovable }, allAgents, allSkills] = await Promise.all([
        installing(),
        agents.list(project),
        extensions.skills(project),
      ])
      const commandFolders = config.sources.commandFolders(project)
      const views = config.sources.plugins(project).map((plugin): PluginView => {
        const brought = (all: { name: string; plugin?: string }[]) =>
          all.filter((item) => item.plugin === plugin.name).map((item) => item.name)
        return {
          name: plugin.name,
          description: plugin.description,
          version: plugin.version,
          source: plugin.inProject ? 'project' : 'user',
          folder: plugin.root,
          removable: isRemovable(config, plugin),
          agents: brought(allAgents),
          skills: brought(allSkills),
          commands: findAgentFiles(commandFolders.filter((folder) => folder.plugin?.name === plugin.name)).map(
            ({ name }) => name,
          ),
          hooks: plugin.hooks.map(describeHook),
          workflows: plugin.workflows.flatMap(entriesOf).map((file) => parse(file).name),
          servers: [...plugin.servers].map(([name, entry]) => ({ name, target: targetOf(entry) })),
          warnings: plugin.warnings,
        }
      })
      return [BUILT_IN, ...views]
    },
    installPlugin: async (order) => announced((await installing()).installPlugin(config, extensions.signal, order)),
    removePlugin: async ({ name }) => announced((await installing()).removePlugin(config, name)),
    skills: async ({ project }) =>
      (await extensions.skills(storedProject(project))).map(({ pluginRoot, ...skill }) => skill),

    mcpServers(input) {
      const project = storedProject(input.project)
      const problems: string[] = []
      config.sources.servers(project, problems)
      const servers = extensions.servers.in(project).map((server) => server.view)
      return { servers, problems }
    },
    addEditorServers: ({ project, servers }) => config.sources.addEditorServers(existingProject(project), servers),
    async restartMcpServer({ name, project }) {
      const server = extensions.servers.named(name, storedProject(project))
      await server.restart()
      return server.view
    },

    agentSource: async ({ name, project }) => (await editing()).sourceOf(await listed(name, project)),
    validateAgent: async (draft) => (await editing()).checkDraft(config, draft),
    saveAgent: async (draft) => announced((await editing()).saveDraft(config, draft)),
    duplicateAgent: async ({ name, as, project }) =>
      announced((await editing()).duplicate(config, await listed(name, project), as)),
    deleteAgent: async ({ name }) => announced((await editing()).deleteFile(config, name)),
    setAgentPlugins: async ({ name, plugins }) =>
      announced((await editing()).setPlugins(config, name, plugins ?? undefined)),
    agentAccess: async ({ name, project }) =>
      accessOf(config, extensions, await listed(name, project), storedProject(project)),
  }
}
