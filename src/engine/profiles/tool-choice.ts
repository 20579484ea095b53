import type { Agent } from '../../protocol/agents'
import { Refusal } from '../../protocol/errors'

/** In the order in which a model is offered them. */
export const BUILT_IN_TOOLS = 'read write edit ls find grep bash fetch history ask_user fork subagent subagents'.split(
  ' ',
)

/** These come together, and to a child only when `subagent` is named. */
const DELEGATION = ['subagent', 'subagents']
export const EDITING = ['write', 'edit']
export const NOT_FOR_ROLES = [...DELEGATION, 'fork', 'ask_user']

export interface ToolWishes {
  agent?: Pick<Agent, 'tools' | 'withTools' | 'withoutTools' | 'role'>
  /** The launching call's list, which stands in place of the agent's. */
  asked?: string[]
  /** The most that it may have. */
  ceiling?: string[]
  child: boolean
  readOnly: boolean
}

function matches(patterns: string[], tool: string): boolean {
  const literal = (part: string) => part.replace(/[^\w]/g, '\\$&')
  return patterns.some((pattern) => new RegExp(`^${pattern.split('*').map(literal).join('.*')}$`).test(tool))
}

export function chooseTools(available: string[], { agent, asked, ceiling, child, readOnly }: ToolWishes): string[] {
  const unknown = asked?.find(
    (name) => !['none', 'submit'].includes(name) && !available.some((tool) => matches([name], tool)),
  )
  if (unknown) throw new Refusal(`There is no tool "${unknown}". The tools are: ${available.join(', ')}.`)

  const wanted = asked ?? [...(agent?.tools ?? ['*']), ...(agent?.withTools ?? [])]
  const delegates = child ? wanted.includes('subagent') : matches(wanted, 'subagent')
  const barred = [...(agent?.withoutTools ?? []), ...(readOnly ? EDITING : []), ...(agent?.role ? NOT_FOR_ROLES : [])]
  const tools = available.filter((tool) =>
    DELEGATION.includes(tool)
      ? delegates && !matches(barred, 'subagent')
      : matches(wanted, tool) && !matches(barred, tool),
  )

  // A caller that can do nothing but delegate is a coordinator: its list says nothing about what its workers may use.
  if (!ceiling || ceiling.every((tool) => DELEGATION.includes(tool))) return tools
  const beyond = tools.find((tool) => asked?.includes(tool) && !ceiling.includes(tool))
  if (beyond) throw new Refusal(`You cannot give a child "${beyond}", since you do not have that tool yourself.`)
  return tools.filter((tool) => ceiling.includes(tool))
}
