import { stat } from 'node:fs/promises'
import { z } from 'zod'
import { Refusal } from '../../protocol/errors'
import type { Run } from '../../protocol/runs'
import { oneLine } from '../../protocol/text'
import type { Core } from '../core'
import { childProfile } from '../profiles/profile'
import { brief } from '../profiles/prompt'
import { passedOnReports } from '../reports/passing-on'
import { authorize } from '../requests/authorize'
import { resource } from '../resources'
import { countLaunches } from '../scheduler/budget'
import { absolutePath } from '../tools/host-tools'
import { checkFor } from '../tools/output-schema'
import type { Call } from '../tools/tool'
import { createFreshRun } from './create'
import { admitForks, forkRun, latestReply } from './forks'
import { defuse } from './notes'

export const jobFields = {
  task: z.string().trim().min(1).describe('The goal, the inputs, the constraints and the report that you want'),
  label: z.string().describe('A short name, such as retry-scan'),
  agent: z.string().describe('Omitted: a copy of you'),
  instructions: z.string().describe('Added to its system prompt'),
  tools: z.array(z.string()).describe('Allowlist; * patterns; ["none"]. It can delegate only if this names subagent'),
  model: z.string().describe('provider/model or a unique fragment, with an optional :thinking level'),
  cwd: z.string().describe('Its working directory'),
  fork: z.boolean().describe('Start from your history. Takes no agent, model, tools, cwd or instructions'),
  reports: z.array(z.string()).describe('Ids of completed runs whose reports it gets word for word'),
  outputSchema: z.record(z.string(), z.unknown()).describe('JSON Schema that its result must fit'),
}

export type Job = Partial<z.infer<z.ZodObject<typeof jobFields>>> & { task: string }

const NOT_FOR_FORKS = ['agent', 'model', 'tools', 'cwd', 'instructions'] as const

/** Inside a write: starts one child. */
type Start = () => Run

/**
 * Checks every job, asking the person where one needs it. Returns the function that starts them all inside one write, so
 * that a bad job starts none.
 */
export async function prepareLaunch(call: Call, jobs: Job[]): Promise<() => Run[]> {
  const { session } = call
  const { core } = session
  const caller = session.run()
  const { maxDepth } = core.setup.settings(caller.project).subagents
  if (maxDepth && caller.depth >= maxDepth) {
    throw new Refusal(
      `Nothing was started: you are at the depth limit of ${maxDepth} (maxDepth). Do this work yourself.`,
    )
  }
  // Jobs mostly differ in their tasks alone, and then share the rest.
  const setups = new Map<string, ReturnType<typeof setUp>>()
  const starts: Start[] = []
  for (const [index, job] of jobs.entries()) {
    try {
      const { task, label, reports, ...rest } = job
      const key = JSON.stringify(rest)
      const setup = setups.get(key) ?? setUp(call, caller, job)
      setups.set(key, setup)
      starts.push(starter(core, call, job, await setup))
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      throw new Refusal(`Nothing was started. ${jobs.length > 1 ? `Task ${index + 1}: ` : ''}${error.message}`)
    }
  }
  return () => {
    const forks = jobs.filter((job) => job.fork).length
    if (forks) admitForks(core, session.run(), session.run(), forks)
    countLaunches(core, session.run(), jobs.length - forks)
    return starts.map((start) => start())
  }
}

/** A fork has no briefing of its own: it goes on with its source's. */
async function setUp(call: Call, caller: Run, job: Job) {
  const { core } = call.session
  const { outputSchema } = job
  if (outputSchema) await checkFor(outputSchema)
  if (job.fork) {
    const extra = NOT_FOR_FORKS.filter((field) => job[field] !== undefined)
    if (extra.length)
      throw new Refusal(`A fork keeps your own set-up, so it takes no ${extra.join(' or ')}. Drop that, or drop fork.`)
    await authorize(call, { tool: 'subagent', kind: 'plain', subject: caller.profile.agent })
    return { profile: { ...caller.profile, outputSchema, supervise: undefined }, cwd: caller.cwd }
  }
  const profile = await childProfile(core, caller, job)
  await authorize(call, { tool: 'subagent', kind: 'plain', subject: profile.agent })
  const cwd = job.cwd === undefined ? caller.cwd : await workingDirectory(call, job.cwd)
  return { profile, cwd, briefing: await brief(core, { profile, project: caller.project, cwd, child: true }) }
}

async function workingDirectory(call: Call, written: string): Promise<string> {
  const absolute = absolutePath(call.session, written)
  const stats = await stat(absolute).catch(() => undefined)
  if (!stats?.isDirectory()) throw new Refusal(`cwd ${absolute} is not a folder.`)
  return (await authorize(call, { tool: 'subagent', kind: 'directory', path: absolute })).path ?? absolute
}

function starter(
  core: Core,
  call: Call,
  job: Job,
  { profile, cwd, briefing }: Awaited<ReturnType<typeof setUp>>,
): Start {
  const { session } = call
  const reports = passedOnReports(core, session.run(), job.reports, cwd)
  const shared = { label: job.label || oneLine(job.task, 32), task: job.task, callId: call.id, profile, cwd }
  return () => {
    const caller = session.run()
    const { tree, project, budget } = caller
    if (briefing) {
      const fields = { ...shared, tree, project, budget, badge: job.agent ? profile.agent : 'copy' }
      const assignment = { role: 'user', source: 'assignment', text: defuse(job.task) + reports } as const
      return createFreshRun(core, caller, fields, briefing, assignment)
    }
    const schema = job.outputSchema
      ? ` Finish by calling submit with a \`result\` that fits ${JSON.stringify(job.outputSchema)}`
      : ''
    const introduce = ({ id, label }: Run) => ({
      identity: `${id} [${label}], a fork that the agent above started as its subagent`,
      duty: `You cannot fork again.${schema}\n\n${resource('prompts/child')}`,
    })
    const branch = { at: latestReply(core, caller), by: 'agent', note: job.task, passedOn: reports, introduce } as const
    return forkRun(core, caller, caller, branch, shared)
  }
}
