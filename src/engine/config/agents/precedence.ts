import type { Agent } from '../../../protocol/agents'
import { type Definition, isNative } from './definition'

/**
 * Gives every agent a name of its own, and leaves out the disabled. Native definitions replace built-ins, and a
 * project's override the user's of the same kind. Any other clash keeps both: the later is prefixed with its source or plugin.
 */
export function settleNames(builtIns: readonly Agent[], definitions: Definition[]): Agent[] {
  const overriding = new Set(definitions.filter((d) => d.origin.inProject && !d.agent.unusable).map(identity))
  const inForce = definitions.filter((d) => d.origin.inProject || !overriding.has(identity(d)))
  // A native entry can switch off an agent from any source.
  const off = new Set(inForce.filter((d) => d.disabled && isNative(d.origin)).map((d) => d.agent.name))

  const agents = new Map(builtIns.map((agent) => [agent.name, agent]))
  for (const { agent } of inForce.filter((d) => !d.disabled).sort((a, b) => rank(a) - rank(b))) {
    const builtIn = builtIns.find(({ name }) => name === agent.name.toLowerCase())
    const mayReplace = isNative(agent) && !agent.unusable && agents.get(agent.name) === builtIn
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
