import type { Agent } from '../../../protocol/agents'
import type { AgentAccess } from '../../../protocol/api/extensions'
import { builtInTools, chooseTools } from '../../config/agents/tool-choice'
import type { Config } from '../../config/config'
import { evaluate, rulesFor } from '../../policy/rules'
import type { Extensions } from './extensions'

export async function accessOf(
  config: Config,
  extensions: Extensions,
  agent: Agent,
  project?: string,
): Promise<AgentAccess> {
  const child = agent.mode === 'subagent'
  const available = [...builtInTools(agent.plugins), ...(await extensions.knownToolNames(project, agent))]
  const names = agent.external ? [] : chooseTools(available, { agent, child, readOnly: agent.readOnly })
  const sets = [
    ...config.ruleSets(project),
    { name: `agent ${agent.name}`, rules: agent.permission, mayAllow: !child && agent.source === 'user' },
  ]
  return {
    mode: agent.readOnly ? 'read-only' : config.settings(project).mode,
    tools: names.map((name) => {
      const actionOn = (use: string) =>
        evaluate(sets, name, (pattern) => pattern === '*' || pattern === use)?.action ?? null
      const action = actionOn('*')
      const isException = (pattern: string) => action === 'deny' && actionOn(pattern) !== 'deny'
      const rules = sets.flatMap((set) =>
        rulesFor(set, name).map(({ pattern, action }) => ({
          set: set.name,
          pattern,
          action,
          ignored: action === 'allow' && !set.mayAllow && !isException(pattern),
        })),
      )
      return { name, action, rules, excepted: rules.some(({ pattern }) => isException(pattern)) || undefined }
    }),
  }
}
