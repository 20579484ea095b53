import { subagentsIn } from '../../../protocol/attempts'
import { Refusal } from '../../../protocol/errors'
import type { Job } from '../../../protocol/jobs'
import type { Profile, Run } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import type { Worktree } from '../../../protocol/worktrees'
import { isWithin } from '../../../system/paths'
import type { Config } from '../../config/config'
import { resource } from '../../config/resources'
import { decideOnFacts } from '../../policy/facts'
import { modeOf, otherWorktreeAt } from '../../policy/policy'
import { append } from '../../runtime/history'
import { createFreshRun } from '../../runtime/lifecycle'
import { escapeTags } from '../../runtime/notices'
import { type Caller, checkOf, childProfile } from '../../runtime/profile'
import { type BuiltPrompt, buildPrompt } from '../../runtime/prompt'
import { authorize } from '../../runtime/requests'
import { policyOf } from '../../runtime/run-policy'
import type { Parts } from '../../runtime/runtime'
import { gitStateOf, tellSituation } from '../../runtime/situation'
import { absolutePath, type Requester } from '../../runtime/tool'
import type { Records, Tx } from '../../store/store'
import type { ChangeParts } from '../changes/workspace'
import { clearCheck } from '../checks/clear'
import { commandProfile } from '../checks/command-runs'
import { admitForks, forkRun, latestReply } from '../forks/forks'
import { machinesFor, permitted } from '../machines/choice'
import { findRepository, isolate } from '../worktrees/isolate'
import { passedOnReports } from './reports'
import { rivalJobs, startPick } from './rivals'
import { checkFor } from './submit'

/** A job, with what a workflow adds for a step. */
export interface Launch extends Job {
  /** A command that takes the place of a model's work, as `Profile.command`. */
  run?: string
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

/** What checking a job takes. */
export type JobParts = ChangeParts & Parts<'features'>

const NOT_FOR_FORKS = ['agent', 'model', 'tools', 'cwd', 'instructions'] as const

/** What the jobs count for toward `maxPerMessage`. */
export function subagentsOf(jobs: Job[]): number {
  return jobs.reduce((count, job) => count + subagentsIn(job), 0)
}

/** The limits on forks are for agents. */
const isForPerson = (caller: Run) => caller.kind === 'workflow' && caller.workflow.forMessage

export function assertDepth(config: Config, caller: Run): void {
  const { maxDepth } = config.settings(caller.project).subagents
  if (maxDepth && caller.depth >= maxDepth)
    throw new Refusal(`You are at the depth limit of ${maxDepth} (maxDepth). Do this work yourself.`)
}

/** What a job's child would be, or the reason why it cannot be. Asks nobody and starts nothing. */
export async function jobProfile(parts: JobParts, caller: Caller, job: Launch): Promise<Profile> {
  if (job.attempts || job.pick) {
    const kinds = new Map(rivalJobs(job).map((rival) => [rival.model, rival]))
    await findRepository(parts, caller.root, 'attempts')
    const profiles = await Promise.all([...kinds.values()].map((rival) => jobProfile(parts, caller, rival)))
    return profiles[0] as Profile
  }
  const { outputSchema } = job
  if (outputSchema) await checkFor(outputSchema)
  const extra = job.fork ? NOT_FOR_FORKS.filter((field) => job[field]?.length) : []
  if (extra.length)
    throw new Refusal(`A fork keeps your own set-up, so it takes no ${extra.join(' or ')}. Drop that, or drop fork.`)
  const own = job.fork
    ? {
        ...caller.profile,
        outputSchema,
        check: await checkOf(parts.config, caller.project, job),
        supervise: undefined,
        isolated: false,
      }
    : job.run === undefined
      ? await childProfile(parts, caller, job)
      : { ...commandProfile(caller.profile, job.run), check: await checkOf(parts.config, caller.project, job) }
  if (job.check && ![caller.profile, own].some(({ tools }) => tools.includes('bash')))
    throw new Refusal('A check is a command, and neither you nor this subagent may run commands.')
  const machines = await machinesFor(parts, caller, job, own)
  const isolated = Boolean(machines) || (job.isolation ? job.isolation === 'worktree' : own.isolated)
  if (isolated) await findRepository(parts, caller.root)
  return { ...own, isolated, machines }
}

/**
 * Checks every job, asking the person where one needs it. Returns the function that starts them all inside one write, so
 * that a bad job starts none. That gives one run for each job: for a job with attempts, their pick.
 */
export async function prepareLaunch(requester: Requester, jobs: Launch[]): Promise<(tx: Tx) => Run[]> {
  const { session } = requester
  const { store, config } = session
  // Jobs mostly differ in their tasks alone, and then share the rest.
  const setUps = new Map<string, SetUp>()
  // One look serves all the siblings.
  const looking = gitStateOf(session.runtime, session.run().root)
  const starts: ((tx: Tx) => Run)[] = []
  for (const [index, job] of jobs.entries()) {
    try {
      if (job.attempts) await jobProfile(session.runtime, session.run(), job)
      const rivals: ((tx: Tx) => Run)[] = []
      let first: SetUp | undefined
      for (const rival of rivalJobs(job)) {
        const { task, label, reports, merge, ...rest } = rival
        const key = JSON.stringify(rest)
        const shared = setUps.get(key) ?? (await setUp(requester, rival, first?.worktree))
        setUps.set(key, shared)
        first ??= shared
        const passedOn = passedOnReports(store, session.run(), reports, shared.cwd)
        const git = await looking
        rivals.push((tx) => startChild(tx, requester, rival, shared, passedOn, git))
      }
      const startAll = (tx: Tx) => rivals.map((start) => start(tx))
      if (job.attempts) starts.push((tx) => startPick(tx, session.run(), requester.id, job, startAll(tx)))
      else starts.push(...rivals)
    } catch (error) {
      throw error instanceof Refusal && jobs.length > 1 ? new Refusal(`Task ${index + 1}: ${error.message}`) : error
    }
  }
  return (tx) => {
    const forks = jobs.filter((job) => job.fork).flatMap(rivalJobs).length
    if (forks && !isForPerson(session.run()))
      admitForks(tx, config, session.run(), forkPoint(tx, session.run()).source, forks)
    return starts.map((start) => start(tx))
  }
}

/** Rivals are given the `start` of the first, so that all begin with the same files. */
async function setUp(requester: Requester, job: Launch, start?: Worktree | null): Promise<SetUp> {
  const { runtime } = requester.session
  const caller = requester.session.run()
  const profile = await jobProfile(runtime, caller, job)
  if (job.mayApply && !job.run && !job.fork && !profile.external && !profile.readOnly)
    profile.tools = [...new Set([...profile.tools, 'subagents'])]
  if (profile.external && modeOf(requester.session.policy()) === 'read-only') {
    throw new Refusal(`This session is read-only, which cannot be enforced on the external agent ${profile.agent}.`)
  }
  if (job.run === undefined) await authorize(requester, { tool: 'subagent', kind: 'plain', subject: profile.agent })
  const cwd = job.cwd === undefined ? caller.cwd : await workingDirectory(requester, job.cwd, profile.readOnly)
  if (profile.check) profile.check = await clearCheck(requester, profile.check, { profile, cwd })
  if (profile.machines && !isWithin(caller.root, cwd))
    throw new Refusal(`Only the project is sent to another machine, and cwd ${cwd} lies outside it.`)
  profile.machines &&= await permitted(requester, profile.machines)
  const worktree = profile.isolated ? (start ?? (await isolate(runtime, caller, job.merge))) : null
  const context = { profile, project: caller.project, root: caller.root, cwd, child: true }
  return {
    profile,
    cwd,
    worktree,
    builtPrompt:
      job.fork || profile.external || job.run !== undefined
        ? undefined
        : await buildPrompt(requester.session.runtime, context),
  }
}

async function workingDirectory(requester: Requester, written: string, readOnly: boolean): Promise<string> {
  const absolute = absolutePath(requester.session, written)
  const policy = policyOf(requester.session.runtime, requester.session.key)
  const found = await decideOnFacts(policy, ({ facts }) => facts.resolve(absolute))
  if (!found?.isFolder) throw new Refusal(`cwd ${absolute} is not a folder.`)
  if (readOnly && otherWorktreeAt(found.real, policy)) return found.real
  return (await authorize(requester, { tool: 'subagent', kind: 'directory', path: absolute })).path ?? absolute
}

/** A workflow has no history of its own, so its steps fork from the run that started it. */
function forkPoint(store: Records, caller: Run): { source: Run; at: number } {
  if (caller.kind !== 'workflow') return { source: caller, at: latestReply(store, caller) }
  return { source: store.runs.get(caller.parent), at: caller.workflow.forksAt }
}

function badgeOf({ run, agent }: Launch, profile: Profile): string {
  if (run !== undefined) return 'command'
  return agent ? profile.agent : 'copy'
}

function startChild(
  tx: Tx,
  { session, id: callId }: Requester,
  job: Job,
  { builtPrompt, ...setUp }: SetUp,
  passedOn: string,
  git: string,
): Run {
  const { config } = session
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
    const { key } = createFreshRun(tx, caller, { ...fields, badge: badgeOf(job, setUp.profile) }, builtPrompt)
    // An isolated run is told once its worktree is there.
    if (builtPrompt && !setUp.worktree) tellSituation(tx, session.runtime, key, git)
    return append(tx, key, { role: 'user', source: 'assignment', text: escapeTags(job.task) + passedOn })
  }
  const schema = job.outputSchema
    ? ` Finish by calling submit with a \`result\` that fits ${JSON.stringify(job.outputSchema)}`
    : ''
  const introduce = ({ id, label }: Run) => ({
    identity: `${id} [${label}], a fork that the agent above started as its subagent`,
    duty: `You cannot fork again.${schema}\n\n${resource('prompts/child')}`,
  })
  const { source, at } = forkPoint(tx, caller)
  return forkRun(
    tx,
    config,
    source,
    caller,
    { at, by: isForPerson(caller) ? 'person' : 'agent', note: job.task, briefed: true, passedOn, introduce },
    fields,
  )
}
