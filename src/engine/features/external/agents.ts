import type { Agent } from '../../../protocol/agents'
import { messageOf } from '../../../protocol/errors'
import type { Config } from '../../config/config'
import { launchOf } from './launch'

/** The entries under `acp`, as agents. One that cannot be started is hidden, and its warning says why. */
export function externalAgents(config: Config, project?: string): Promise<Agent[]> {
  const entries = Object.entries(config.settings(project).acp)
  return Promise.all(
    entries.map(async ([name, { description }]): Promise<Agent> => {
      const warnings = await launchOf(config, name, project).then(
        () => [],
        (error) => [messageOf(error)],
      )
      return {
        name,
        description: description ?? 'An external agent, with its own tools and model.',
        mode: 'subagent',
        source: 'acp',
        external: true,
        prompt: '',
        tools: [],
        withoutTools: [],
        withTools: [],
        permission: {},
        readOnly: false,
        role: false,
        hidden: warnings.length > 0,
        ...(warnings.length > 0 && { unusable: true }),
        warnings,
      }
    }),
  )
}
