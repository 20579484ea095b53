import type { Agent } from '../../../protocol/agents'
import { isRecord } from '../../../system/documents'
import { type Definition, define, unusable } from './definition'
import { fieldOf } from './fields'

type Block = Record<string, unknown>

/** Reads the `agent` block in force. An entry counts as the user's only if it is exactly as in the user's own block. */
export function configDefinitions(inForce: Block, usersOwn: Block, builtIns: readonly Agent[]): Definition[] {
  const own = entriesOf(usersOwn)
  return [...new Map([...own, ...entriesOf(inForce)])].map(([name, values]) => {
    const inProject = JSON.stringify(values) !== JSON.stringify(own.get(name))
    const origin = { source: inProject ? 'project' : 'user', inProject, name }
    return isRecord(values)
      ? define(origin, { ...values, name }, '', builtIns)
      : unusable(origin, 'it is not an object')
  })
}

/** Neoism nests its definitions under a second `agent` key. An agent that is named `agent` has fields there instead. */
export function configEntries(block: Block): { path: string[]; name: string; values: unknown }[] {
  const under = (above: string[], entries: Block) =>
    Object.entries(entries).map(([name, values]) => ({ path: [...above, name], name, values }))
  const { agent: inner, ...rest } = block
  return isRecord(inner) && holdsDefinitions(inner)
    ? [...under(['agent'], inner), ...under([], rest)]
    : under([], block)
}

function holdsDefinitions(inner: Block): boolean {
  const [keys, values] = [Object.keys(inner), Object.values(inner)]
  return keys.some(fieldOf) ? values.every(isRecord) && !keys.every(fieldOf) : values.some(isRecord)
}

function entriesOf(block: Block): Map<string, unknown> {
  return new Map(configEntries(block).map(({ name, values }) => [name, values]))
}
