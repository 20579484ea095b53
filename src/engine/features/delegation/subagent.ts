import { z } from 'zod'
import type { Agent } from '../../../protocol/agents'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { type Job, jobSchema } from '../../../protocol/jobs'
import { oneLine } from '../../../protocol/text'
import type { Config } from '../../config/config'
import { withinLaunchLimit } from '../../runtime/budget'
import { type Call, Malformed, memoOf, startOnce, type Tool } from '../../runtime/tool'
import { listMachines } from '../machines/choice'
import { assertDepth, prepareLaunch, subagentsOf } from './launch'
import { waitAndCollect, waitInterrupted, waitingFields } from './reports'

/** However many agents are installed, this is all that they add to a request. */
const AGENT_LIST_BYTES = 4000

const input = jobSchema.partial().extend({
  tasks: z
    .array(jobSchema.extend(waitingFields))
    .min(1)
    .optional()
    .describe('In place of task. Each entry takes the fields above'),
  ...waitingFields,
})

export async function delegableAgents({ agents }: Config, project: string): Promise<Agent[]> {
  return (await agents.list(project)).filter((agent) => agent.mode !== 'primary' && !agent.hidden)
}

/** What an agent may do, so that the model gives it no task that it has no tools for. */
function abilitiesOf({ external, tools, withTools, withoutTools, readOnly, permission }: Agent): string {
  if (external) return 'external, with tools of its own'
  const listed = [...(tools ?? []), ...withTools]
  const usual = [readOnly ? 'those that only look' : 'all', withoutTools.length && `except ${withoutTools.join(', ')}`]
  const limited = Object.entries(permission).flatMap(([tool, rule]) =>
    (typeof rule === 'string' ? [rule] : Object.values(rule)).includes('deny') ? tool : [],
  )
  return [
    readOnly && 'read-only',
    listed.includes('subagent') && 'delegates',
    limited.length && `rules restrict ${limited.join(', ')}`,
    `tools: ${tools ? listed.join(', ') || 'none' : usual.filter(Boolean).join(' ')}`,
  ]
    .filter(Boolean)
    .join('; ')
}

export function agentLine(agent: Agent, length: number): string {
  return `- ${agent.name}: ${oneLine(agent.description, length)} (${oneLine(abilitiesOf(agent), length)})`
}

function listAgents(agents: Agent[]): string {
  let room = AGENT_LIST_BYTES
  const lines = agents
    .map((agent) => agentLine(agent, 160))
    .filter((line) => {
      room -= Buffer.byteLength(line)
      return room >= 0
    })
  const rest = agents.length - lines.length
  if (rest)
    lines.push(`${rest} more are installed. Find one by keywords with subagents {"action":"agents","message":"…"}.`)
  return lines.join('\n')
}

async function launch(
  call: Call,
  { tasks, ...defaults }: Omit<z.infer<typeof input>, 'mode' | 'waitSeconds'>,
): Promise<RunKey[]> {
  const { session } = call
  if (tasks && defaults.task)
    throw new Refusal('Give task or tasks, not both. Put what all children share in instructions.')
  if (!tasks && !defaults.task) throw new Malformed('Give task, or tasks.')
  assertDepth(session.config, session.run())
  const numbered = (index: number) => (defaults.label && tasks?.[1] ? { label: `${defaults.label}-${index + 1}` } : {})
  const jobs = tasks?.map(({ mode, waitSeconds, ...entry }, index) => ({
    ...defaults,
    ...numbered(index),
    ...entry,
  })) ?? [defaults as Job]
  const start = await prepareLaunch(call, jobs)
  return startOnce(call, (tx) =>
    withinLaunchLimit(tx, session.config, session.run(), subagentsOf(jobs), start).map((child) => child.key),
  )
}

export const subagent: Tool<z.infer<typeof input>> = {
  input,
  async define({ name, description, parameters }, config, { project, profile }) {
    const [agents, models] = await Promise.all([delegableAgents(config, project), config.models.offered(project)])
    const sections = [
      description,
      `Agents:\n${listAgents(agents)}`,
      `You run on ${profile.model}. Models: ${models.join(', ')}`,
      listMachines(config),
    ].filter(Boolean)
    // An entry's fields are explained once, at the top level.
    const explainedOnce = structuredClone(parameters) as { properties: { tasks: { items: { properties: object } } } }
    for (const field of Object.values(explainedOnce.properties.tasks.items.properties)) delete field.description
    return { name, description: sections.join('\n\n'), parameters: explainedOnce }
  },
  async run({ mode, waitSeconds, ...given }, call) {
    const refuse = (error: unknown): never => {
      if (error instanceof Refusal) error.message = `Nothing was started. ${error.message}`
      throw error
    }
    return waitAndCollect(
      call,
      memoOf<RunKey[]>(call) ?? (await launch(call, given).catch(refuse)),
      { mode, waitSeconds },
      given.tasks,
    )
  },
  interrupted: waitInterrupted,
}
