import { stat } from 'node:fs/promises'
import { Refusal } from '../../../protocol/errors'
import type { Job } from '../../../protocol/jobs'
import type { Profile, Run } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import type { Worktree } from '../../../protocol/worktrees'
import type { Core } from '../../app/core'
import { type Caller, childProfile } from '../../config/profiles/profile'
import { resource } from '../../config/resources'
import { modeOf } from '../../policy/policy'
import { authorize } from '../../runtime/authorize'
import { createFreshRun } from '../../runtime/create'
import { append } from '../../runtime/history'
import { escapeTags } from '../../runtime/notes'
import { policyOf } from '../../runtime/policy'
import { type BuiltPrompt, buildPrompt } from '../../runtime/prompt'
import { absolutePath, type Requester } from '../../runtime/tool'
import { admitForks, forkRun, latestReply } from '../forks/forks'
import { findRepository, isolate } from '../worktrees/isolate'
import { checkFor } from './output-schema'
import { passedOnReports } from './passing-on'

/** A job, with what a workflow adds for a step. */
export interface Launch extends Job {
  /** Isolated runs whose changes its worktree starts with. */
  merge?: Run[]
  /** It gets `subagents`, to apply the worktrees of the steps that it needs. */
  mayApply?: boolean
}

interface SetUp {
  profile: Profile
  cwd: string
  worktree: Worktree | null
  /** A fork goes on with its source's, and an external agent has its own. */
  builtPrompt?: BuiltPrompt
}

const NOT_FOR_FORKS = ['agent', 'model', 'tools', 'cwd', 'instructions'] as const

export function assertDepth({ config }: Core, caller: Run): void {
  const { maxDepth } = config.settings(caller.project).subagents
  if (maxDepth && caller.depth >= maxDepth)
    throw new Refusal(`You are at the depth limit of ${maxDepth} (maxDepth). Do this work yourself.`)
}

/** What a job's child would be, or the reason why it cannot be. Asks nobody and starts nothing. */
export async function jobProfile(core: Core, caller: Caller, job: Job): Promise<Profile> {
  const { outputSchema } = job
  if (outputSchema) await checkFor(outputSchema)
  const extra = job.fork ? NOT_FOR_FORKS.filter((field) => job[field]?.length) : []
  if (extra.length)
    throw new Refusal(`A fork keeps your own set-up, so it takes no ${extra.join(' or ')}. Drop that, or drop fork.`)
  const own = job.fork
    ? { ...caller.profile, outputSchema, supervise: undefined, isolated: false }
    : await childProfile(core, caller, job)
  const isolated = job.isolation ? job.isolation === 'worktree' : own.isolated
  if (isolated) await findRepository(core, caller.root)
  return { ...own, isolated }
}

/**
 * Checks every job, asking the person where one needs it. Returns the function that starts them all inside one write, so
 * that a bad job starts none.
 */
export async function prepareLaunch(requester: Requester, jobs: Launch[]): Promise<() => Run[]> {
  const { session } = requester
  const { core } = session
  // Jobs mostly differ in their tasks alone, and then share the rest.
  const setUps = new Map<string, SetUp>()
  const starts: (() => Run)[] = []
  for (const [index, job] of jobs.entries()) {
    try {
      const { task, label, reports, merge, ...rest } = job
      const key = JSON.stringify(rest)
      const shared = setUps.get(key) ?? (await setUp(requester, job))
      setUps.set(key, shared)
      const passedOn = passedOnReports(core, session.run(), reports, shared.cwd)
      starts.push(() => startChild(requester, job, shared, passedOn))
    } catch (error) {
      throw error instanceof Refusal && jobs.length > 1 ? new Refusal(`Task ${index + 1}: ${error.message}`) : error
    }
  }
  return () => {
    const forks = jobs.filter((job) => job.fork).length
    if (forks) admitForks(core, session.run(), forkPoint(core, session.run()).source, forks)
    return starts.map((start) => start())
  }
}

async function setUp(requester: Requester, job: Launch): Promise<SetUp> {
  const { core } = requester.session
  const caller = requester.session.run()
  const profile = await jobProfile(core, caller, job)
  if (job.mayApply && !job.fork && !profile.external && !profile.readOnly)
    profile.tools = [...new Set([...profile.tools, 'subagents'])]
  if (profile.external && modeOf(policyOf(core, caller.key)) === 'read-only') {
    throw new Refusal(`This session is read-only, which cannot be enforced on the external agent ${profile.agent}.`)
  }
  await authorize(requester, { tool: 'subagent', kind: 'plain', subject: profile.agent })
  const cwd = job.cwd === undefined ? caller.cwd : await workingDirectory(requester, job.cwd)
  const worktree = profile.isolated ? await isolate(core, caller, job.merge) : null
  const context = { profile, project: caller.project, root: caller.root, cwd, child: true }
  return {
    profile,
    cwd,
    worktree,
    builtPrompt: job.fork || profile.external ? undefined : await buildPrompt(core, context),
  }
}

async function workingDirectory(requester: Requester, written: string): Promise<string> {
  const absolute = absolutePath(requester.session, written)
  const stats = await stat(absolute).catch(() => undefined)
  if (!stats?.isDirectory()) throw new Refusal(`cwd ${absolute} is not a folder.`)
  return (await authorize(requester, { tool: 'subagent', kind: 'directory', path: absolute })).path ?? absolute
}

/** A workflow has no history of its own, so its steps fork from the run that started it. */
function forkPoint(core: Core, caller: Run): { source: Run; at: number } {
  if (!caller.workflow || !caller.parent) return { source: caller, at: latestReply(core, caller) }
  return { source: core.store.runs.get(caller.parent), at: caller.workflow.forksAt }
}

function startChild(
  { session, id: callId }: Requester,
  job: Job,
  { builtPrompt, ...setUp }: SetUp,
  passedOn: string,
): Run {
  const { core } = session
  const caller = session.run()
  const { tree, project, root, messageId } = caller
  const fields = {
    ...setUp,
    tree,
    project,
    root,
    messageId,
    callId,
    label: job.label || oneLine(job.task, 32),
    task: job.task,
  }
  if (!job.fork) {
    const { key } = createFreshRun(
      core,
      caller,
      { ...fields, badge: job.agent ? setUp.profile.agent : 'copy' },
      builtPrompt,
    )
    return append(core, key, { role: 'user', source: 'assignment', text: escapeTags(job.task) + passedOn })
  }
  const schema = job.outputSchema
    ? ` Finish by calling submit with a \`result\` that fits ${JSON.stringify(job.outputSchema)}`
    : ''
  const introduce = ({ id, label }: Run) => ({
    identity: `${id} [${label}], a fork that the agent above started as its subagent`,
    duty: `You cannot fork again.${schema}\n\n${resource('prompts/child')}`,
  })
  const { source, at } = forkPoint(core, caller)
  return forkRun(core, source, caller, { at, by: 'agent', note: job.task, briefed: true, passedOn, introduce }, fields)
}
