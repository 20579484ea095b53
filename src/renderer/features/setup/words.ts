import type { Agent } from '../../../protocol/agents'

const SOURCES: Record<string, string> = {
  user: 'Yours',
  project: 'This project',
  'built-in': 'Built in',
  plugin: 'Plugin',
  acp: 'External',
  claude: 'Claude Code',
  opencode: 'OpenCode',
  codex: 'Codex',
  pi: 'pi',
  skill: 'Skill',
}

/** Where an agent, a plugin, a skill or a server comes from. */
export function sourceLabel({ source, plugin }: { source: string; plugin?: string }): string {
  return plugin ? `Plugin ${plugin}` : (SOURCES[source] ?? source)
}

export function describeUse({ mode, role, external }: Agent): string {
  if (external) return 'Subagent, run by another program'
  if (role) return 'Read-only role'
  return { primary: 'Main agent', subagent: 'Subagent', all: 'Main agent or subagent' }[mode]
}

/** The agents that have every word of `query`: first those whose name has, then by source, the person's own first. */
export function findAgents(agents: Agent[], query: string): Agent[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean)
  const hasAll = (text: string) => words.every((word) => text.toLowerCase().includes(word))
  const order = Object.keys(SOURCES)
  const rank = ({ name, source }: Agent) => order.indexOf(source) + (hasAll(name) ? 0 : order.length)
  const textOf = (agent: Agent) =>
    [
      agent.name,
      agent.description,
      sourceLabel(agent),
      agent.model,
      agent.tools,
      agent.warnings[0] && 'warnings',
    ].join()
  return agents.filter((agent) => hasAll(textOf(agent))).sort((a, b) => rank(a) - rank(b))
}
