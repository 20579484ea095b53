import type { Agent } from '../../../protocol/agents'
import type { Served } from '../../../protocol/api/endpoint'
import type { grantsApi, setupApi } from '../../../protocol/api/setup'
import { isTooWide } from '../../policy/grants'
import { modelOf } from '../../runtime/profile'
import type { Parts } from '../../runtime/runtime'
import { storedProject } from './projects'

export function serveSetup({ store, config }: Parts<'store' | 'config'>): Served<typeof setupApi & typeof grantsApi> {
  async function withModelWarning(agent: Agent, project?: string): Promise<Agent> {
    if (!agent.model || (await modelOf(config, agent, project))) return agent
    return {
      ...agent,
      warnings: [...agent.warnings, `The model "${agent.model}" is unknown or has no key, so the caller's is used.`],
    }
  }

  return {
    ...config.endpoints,
    async agents(input) {
      const project = storedProject(input.project)
      return Promise.all((await config.agents.list(project)).map((agent) => withModelWarning(agent, project)))
    },
    grants: () =>
      store.grants
        .list()
        .map((grant) => ({ ...grant, active: !!(grant.conversation ?? grant.project) && !isTooWide(grant) })),
    revokeGrant: ({ id }) => store.write((tx) => tx.grants.revoke(id)),
  }
}
