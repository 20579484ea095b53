import type { Agent } from '../../../protocol/agents'
import { Refusal } from '../../../protocol/errors'
import type { Profile } from '../../../protocol/runs'
import { wildcard } from '../../../system/wildcard'
import { DELEGATION as DELEGATION_PLUGIN } from '../plugins/plugin'

/** In the order in which a model is offered them. */
export const BUILT_IN_TOOLS =
  'read write edit ls find grep bash fetch todo history ask_user fork subagent subagents workflow'.split(' ')

/** These come together, and to a child only when `subagent` is named. */
const DELEGATION = ['subagent', 'subagents', 'workflow']
export const EDITING = ['write', 'edit']
export const NOT_FOR_ROLES = [...DELEGATION, 'fork', 'ask_user']

export interface ToolOptions {
  agent?: Pick<Agent, 'tools' | 'withTools' | 'withoutTools' | 'role'>
  /** The launching call's list, which can only narrow the agent's. */
  asked?: string[]
  /** The most that it may have. */
  ceiling?: string[]
  child: boolean
  readOnly: boolean
}

function matches(patterns: string[], tool: string): boolean {
  return patterns.some((pattern) => wildcard(pattern, tool))
}

export function builtInTools(plugins?: string[]): string[] {
  const delegates = plugins?.includes(DELEGATION_PLUGIN) ?? true
  return BUILT_IN_TOOLS.filter((tool) => delegates || !DELEGATION.includes(tool))
}

/** The most that a run can give its children. One that can only delegate is a coordinator, and passes on its own bound. */
export function ceilingBelow({ tools, ceiling }: Pick<Profile, 'tools' | 'ceiling'>): string[] | undefined {
  return tools.every((tool) => DELEGATION.includes(tool)) ? ceiling : tools
}

/**
 * The bound on a child's own children. A call may leave the child nothing but delegation, and that must not make a coordinator
 * of an agent whose definition limits its tools.
 */
export function childCeiling(available: string[], { agent, ceiling }: ToolOptions): string[] | undefined {
  if (!agent?.tools && !agent?.withoutTools.length) return ceiling
  return ceilingBelow({ tools: chooseTools(available, { agent, ceiling, child: false, readOnly: false }), ceiling })
}

export function chooseTools(available: string[], { agent, asked, ceiling, child, readOnly }: ToolOptions): string[] {
  const unknown = asked?.find(
    (name) => !['none', 'submit'].includes(name) && !available.some((tool) => wildcard(name, tool)),
  )
  if (unknown) throw new Refusal(`There is no tool "${unknown}". The tools are: ${available.join(', ')}.`)

  const defined = [...(agent?.tools ?? ['*']), ...(agent?.withTools ?? [])]
  // A definition with no list of its own leaves it to the call whether the child delegates.
  const isDefined = (tool: string) =>
    DELEGATION.includes(tool) ? !child || !agent?.tools || defined.includes('subagent') : matches(defined, tool)
  const added = asked?.find((name) => available.includes(name) && !isDefined(name))
  if (added) {
    const own = defined.join(', ') || 'none'
    throw new Refusal(`This agent cannot be given "${added}": tools can only narrow its own, which are: ${own}.`)
  }

  const wanted = asked ?? defined
  const delegates = child ? wanted.includes('subagent') : matches(wanted, 'subagent')
  const barred = [...(agent?.withoutTools ?? []), ...(readOnly ? EDITING : []), ...(agent?.role ? NOT_FOR_ROLES : [])]
  const tools = available
    .filter(isDefined)
    .filter((tool) =>
      DELEGATION.includes(tool)
        ? delegates && !matches(barred, 'subagent') && !matches(barred, tool)
        : matches(wanted, tool) && !matches(barred, tool),
    )

  if (!ceiling) return tools
  const beyond = tools.find((tool) => asked?.includes(tool) && !ceiling.includes(tool))
  if (beyond) throw new Refusal(`You cannot give a child "${beyond}", since you do not have that tool yourself.`)
  return tools.filter((tool) => ceiling.includes(tool))
}
