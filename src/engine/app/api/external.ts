import type { Served } from '../../../protocol/api/endpoint'
import type { externalApi } from '../../../protocol/api/external'
import { findProgram } from '../../config/agents/external'
import { KNOWN_AGENTS } from '../../features/external/known'
import { testExternalAgent } from '../../features/external/turn'
import type { Parts } from '../../runtime/runtime'

export function serveExternal({ config, hosts }: Parts<'config' | 'hosts'>): Served<typeof externalApi> {
  return {
    async externalAgents({ project }) {
      const { acp } = config.settings(project)
      // An entry's variables may hold keys, so they stay out of the view.
      const configured = Object.entries(acp).map(async ([name, entry]) => {
        const { command, args, description = '' } = entry
        return { name, description, command, args, path: await findProgram(config, entry, project).catch(() => null) }
      })
      const known = KNOWN_AGENTS.filter(({ name }) => !acp[name]).map(async (agent) => ({
        ...agent,
        path: await findProgram(config, agent),
      }))
      return { configured: await Promise.all(configured), known: await Promise.all(known) }
    },

    testExternalAgent: ({ name, project }) => testExternalAgent(config, hosts, name, project),
  }
}
