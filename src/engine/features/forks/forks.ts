import { z } from 'zod'
import { Refusal } from '../../../protocol/errors'
import { idOf, type RunKey } from '../../../protocol/ids'
import { type Isolation, isolationSchema } from '../../../protocol/jobs'
import type { Run } from '../../../protocol/runs'
import type { Worktree } from '../../../protocol/worktrees'
import type { Config } from '../../config/config'
import { withinLaunchLimit } from '../../runtime/budget'
import { closeOpenCalls } from '../../runtime/calls'
import { append, contextAfter } from '../../runtime/history'
import { insertRun, type NewRun } from '../../runtime/lifecycle'
import { escapeTags, introduced } from '../../runtime/notices'
import { authorize } from '../../runtime/requests'
import { type Call, memoOf, startOnce, type Tool } from '../../runtime/tool'
import type { Records, Tx } from '../../store/store'
import type { ChangeParts } from '../changes/workspace'
import { titleOfFork } from '../titles/titles'
import { isolate, isRepository } from '../worktrees/isolate'
import { whenMade } from '../worktrees/worktree'

const FORKABLE_SHARE = 0.8

const CLOSED_IN_FORK =
  'This call belongs to the run that you were forked from, which gets its result. Do not repeat it.'

interface Branch {
  /** The last message to inherit. */
  at: number
  by: 'agent' | 'person'
  note: string
  /** It is started as a child, with a task, and cannot fork again. */
  briefed?: boolean
  inherited?: boolean
  /** Reports that follow the note. */
  passedOn?: string
  /** Tells the fork who it is. Without that it has no message of its own, and waits for the person. */
  introduce?: (fork: Run) => { identity: string; duty: string }
}

const originOf = (run: Run) => run.fork?.origin ?? run.key

/** A run that goes on from a point in `source`'s history, which it points at and does not copy. */
export function forkRun(
  tx: Tx,
  config: Config,
  source: Run,
  parent: Run | null,
  branch: Branch,
  fields: Partial<NewRun>,
): Run {
  const { messages, stamps } = tx
  const { at, by, note, briefed, inherited, passedOn, introduce } = branch
  const { tree, label, project, root, cwd, profile, messageId, contextWindow } = source
  const epoch = source.epoch !== null && at >= source.epoch ? source.epoch : messages.epochAt(at)
  const { model, agent } = messages.epoch(epoch)
  const lastTurn = () =>
    messages.sinceLast('assistant', at).reduce((tokens, { message }) => contextAfter(tokens, message), 0)
  const fork = insertRun(tx, parent, {
    ...{ tree, label, project, root, cwd, profile, messageId, contextWindow },
    badge: 'fork',
    task: note,
    fork: { source: source.key, origin: originOf(source), at, by, note, briefed, inherited },
    head: at,
    epoch,
    profileChanged: source.profileChanged || model !== profile.model || agent !== profile.agent,
    contextTokens: at === source.head ? source.contextTokens : lastTurn(),
    ...fields,
  })
  stamps.inherit(fork.key, source.key)
  // What the source learned of a file after the branch, the fork does not know.
  for (const path of messages.pathsBetween(at, source.head)) stamps.set(fork.key, path, 'unseen')
  closeOpenCalls(tx, config, fork, () => ({ text: CLOSED_IN_FORK }))
  if (!introduce) return fork
  const { identity, duty } = introduce(fork)
  const introduction =
    `You are now ${identity}. The history above is inherited. The original carries on with its own plans and subagents, so ` +
    `do not continue or repeat them. Your only task is the one below. ${duty}`
  return append(tx, fork.key, introduced('fork', escapeTags(introduction), note, passedOn))
}

/** A fork that stands beside its source, as a sibling `label~1` or as a new conversation. */
export function forkBeside(
  tx: Tx,
  config: Config,
  source: Run,
  branch: Omit<Branch, 'introduce'>,
  fields: Partial<NewRun>,
): Run {
  const parent = source.parent && tx.runs.get(source.parent)
  const maker = `made by ${branch.by === 'person' ? 'the person' : 'an agent'}`
  const introduce = ({ id, label }: Run) =>
    parent
      ? {
          identity: `${id} [${label}], a fork of ${source.id} ${maker}`,
          duty: 'Report to the same caller when you are done.',
        }
      : { identity: `a fork of this conversation ${maker}`, duty: 'You answer to the person.' }
  const name = parent ? { label: nextSiblingLabel(tx, source) } : titleOfFork(tx, source, branch.note)
  return forkRun(tx, config, source, parent, { ...branch, introduce }, { ...name, callId: source.callId, ...fields })
}

function nextSiblingLabel(store: Records, source: Run): string {
  const base = source.fork && !source.fork.briefed ? source.label.replace(/~\d+$/, '') : source.label
  const taken = new Set(store.runs.forksFrom(originOf(source), source.tree).map((fork) => fork.label))
  const stem = base.slice(0, 54)
  let number = 1
  while (taken.has(`${stem}~${number}`)) number++
  return `${stem}~${number}`
}

/** Refuses the agent's forks past a limit, saying what to do instead. The person has no such limits. */
export function admitForks(store: Records, config: Config, caller: Run, source: Run, count: number): void {
  const { fork: allowed, forksPerTask } = config.settings(source.project).subagents
  const refuse = (why: string) => {
    const instead = caller.profile.tools.includes('subagent') ? 'Start a fresh subagent with a full brief, or do' : 'Do'
    throw new Refusal(`No fork was made: ${why}. ${instead} the work yourself.`)
  }
  if (!allowed) refuse('forking is turned off in the settings')
  if (source.fork?.briefed) refuse(`${source.id} was started as a fork, and cannot fork again`)
  if (source.contextTokens > source.contextWindow * FORKABLE_SHARE) {
    refuse(`the context window is over ${FORKABLE_SHARE * 100}% full, which would leave a fork no room`)
  }
  const made = store.runs.forksFrom(originOf(source), source.tree).filter((run) => run.fork?.by === 'agent').length
  if (forksPerTask && made + count > forksPerTask) {
    refuse(`the limit is ${forksPerTask} forks per task (forksPerTask), and this one has ${made}`)
  }
}

/** What a fork beside `source` is to work in. Rival attempts at files that were edited must not overwrite each other. */
export async function worktreeForFork(
  parts: ChangeParts,
  source: Run,
  isolation?: Isolation,
): Promise<Worktree | null> {
  if (source.kind === 'command') throw new Refusal(`${source.id} only runs a command, so it has nothing to fork.`)
  if (source.kind === 'workflow' || source.kind === 'external') {
    throw new Refusal(
      `${source.id} has no history of ours to fork: it is ${source.kind === 'workflow' ? 'a workflow' : 'an external agent'}.`,
    )
  }
  if (source.kind === 'pick') throw new Refusal(`${source.id} only picks among attempts. Fork one of those.`)
  const made = await whenMade(parts, source)
  const hasEdited = () =>
    source.worktree !== null ||
    parts.store.fileChanges.ofRun(source.key).length > 0 ||
    parts.store.messages.hasEdits(source.key)
  const isolated = isolation
    ? isolation === 'worktree'
    : Boolean(made.worktree?.unfinished) || (hasEdited() && (await isRepository(parts, made.root)))
  return isolated ? isolate(parts, made) : null
}

/** The newest reply of a run, where its own calls branch off. */
export function latestReply(store: Records, run: Run): number {
  return store.messages.sinceLast('assistant', run.head)[0]?.id ?? 0
}

const input = z.object({
  note: z.string().trim().min(1).describe('What the copy should do differently'),
  isolation: isolationSchema.optional().describe('Default: a git worktree of its own if you have edited files'),
})

/** Checks an agent's fork of itself or of a child. Returns what makes it. */
export async function prepareFork(
  call: Call,
  source: Run,
  options: { note: string; isolation?: Isolation; passedOn?: string },
): Promise<(tx: Tx) => RunKey> {
  const { session } = call
  const { runtime, store, config, features } = session
  const worktree = await worktreeForFork(runtime, source, options.isolation)
  // Looked at now as well, so that the person is not asked about a fork that cannot be made.
  admitForks(store, config, session.run(), source, 1)
  const parent = source.parent && store.runs.get(source.parent)
  const note = (parent && (await features.kindOf(parent).beforeChildFork?.(call, source, options.note))) ?? options.note
  return (tx) => {
    const [caller, now] = [session.run(), store.runs.get(source.key)]
    admitForks(tx, config, caller, now, 1)
    const at = now.key === caller.key ? latestReply(tx, now) : (now.head ?? 0)
    const branch = { at, by: 'agent', note, passedOn: options.passedOn } as const
    const start = () => forkBeside(tx, config, now, branch, { worktree, messageId: caller.messageId })
    return withinLaunchLimit(tx, config, caller, 1, start).key
  }
}

export const fork: Tool<z.infer<typeof input>> = {
  input,
  async run(options, call) {
    const { session } = call
    await authorize(call, { tool: 'fork', kind: 'plain', subject: options.note })
    const key = memoOf<RunKey>(call) ?? (await startOnce(call, await prepareFork(call, session.run(), options)))
    const { id, label, parent, worktree } = session.store.runs.get(key)
    const where = parent
      ? `as ${id} [${label}], which reports to your caller`
      : 'into a new conversation, which answers to the person'
    const text = `Forked ${where}${worktree ? ' and works in a worktree' : ''}. You are the original: carry on with your own approach.`
    return { text, details: { runs: [key], summary: label } }
  },
  interrupted: (key: RunKey) => `Interrupted, after the fork ${idOf(key)} was made.`,
}
