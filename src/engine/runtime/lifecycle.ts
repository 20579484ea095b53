// How a run is created, taken up again and ended.
import { isDeepStrictEqual } from 'node:util'
import { type RunKey, runKey, treeOf } from '../../protocol/ids'
import type { UserMessage } from '../../protocol/messages'
import { NO_SPEND } from '../../protocol/models'
import { isLive, type Outcome, type Report, type Run, type RunPatch, TITLE_LENGTH } from '../../protocol/runs'
import { oneLine, plural } from '../../protocol/text'
import type { Config } from '../config/config'
import type { Records, Tx } from '../store/store'
import { reviewPause } from './budget'
import { closeOpenCalls, interruptedResult } from './calls'
import { reportsWake, revive } from './delivery'
import { append, openEpoch } from './history'
import { notice } from './notices'
import type { BuiltPrompt } from './prompt'
import { composeReport } from './reports'
import type { Parts } from './runtime'

export type NewRun = Pick<
  Run,
  'tree' | 'label' | 'badge' | 'task' | 'project' | 'root' | 'cwd' | 'profile' | 'messageId'
> &
  RunPatch &
  Partial<Pick<Run, 'kind'>>

function childKind({ external, command }: Run['profile']): Run['kind'] {
  if (command !== undefined) return 'command'
  return external ? 'external' : 'subagent'
}

/** Adds a run to its tree, under `parent` or else as a conversation. Unless it has ended, it starts. */
export function insertRun(tx: Tx, parent: Run | null, fields: NewRun): Run {
  const id = fields.id ?? tx.trees.nextRunId(fields.tree)
  const key = runKey(fields.tree, id)
  const now = Date.now()
  tx.after((signals) => signals.runQueued(key))
  return tx.runs.insert({
    key,
    id,
    kind: parent ? childKind(fields.profile) : 'conversation',
    conversation: parent?.conversation ?? key,
    parent: parent?.key ?? null,
    depth: parent ? parent.depth + 1 : 0,
    callId: null,
    fork: null,
    worktree: null,
    mode: null,
    status: 'queued',
    pause: null,
    reason: null,
    activity: '',
    spend: NO_SPEND,
    turns: 0,
    contextTokens: 0,
    contextWindow: 0,
    createdAt: now,
    startedAt: now,
    endedAt: null,
    head: null,
    epoch: null,
    pendingOutcome: null,
    profileChanged: false,
    compact: false,
    steps: 0,
    ignoresReports: false,
    ...fields,
    label: oneLine(fields.label, TITLE_LENGTH) || id,
    task: oneLine(fields.task, 200),
  } as Run)
}

/** A run that inherits no history. An external one has no prompt of ours. The caller tells it its situation, and appends its first message. */
export function createFreshRun(tx: Tx, parent: Run | null, fields: NewRun, builtPrompt?: BuiltPrompt): Run {
  const run = insertRun(tx, parent, fields)
  if (builtPrompt) openEpoch(tx, run, builtPrompt)
  return tx.runs.get(run.key)
}

/** A run with all that it set off: its descendants, a pick's attempts and, for a conversation, the conversations that the agent forked from it. */
export function familyOf(store: Records, key: RunKey): Run[] {
  const run = store.runs.get(key)
  const heads = [
    run,
    ...(run.parent ? store.runs.attemptsOf(run) : store.runs.forksOf([key]).filter((fork) => !fork.parent)),
  ]
  return heads.flatMap((head) => [head, ...store.runs.descendants(head.key)])
}

/** Queues what a restart left paused at and below a run, and the ancestors that wait for it. */
export function resumeInterrupted(tx: Tx, config: Config, key: RunKey): boolean {
  const paused = [...tx.runs.lineage(key).slice(1), ...familyOf(tx, key)].filter((run) => run.pause === 'restart')
  for (const run of paused) revive(tx, run.key)
  // The budget setting may have been raised while no engine drove the tree.
  if (paused.length) reviewPause(tx, config, treeOf(key))
  return paused.length > 0
}

/** Has a run that ended unfinished take another turn. */
export function retry(tx: Tx, run: Run): void {
  if (isLive(run) || run.status === 'completed') return
  const [last] = tx.messages.page(run.head, 1)
  // A request that merely failed is sent again as it was.
  if (run.status !== 'failed' || last?.message.role === 'assistant')
    append(tx, run.key, notice('The person asks you to go on from where you stopped.'))
  revive(tx, run.key, { pendingOutcome: null, steps: 0, ignoresReports: false, awaitsWorkflow: undefined })
}

/** Once the run has stopped acting: closes its open calls, ends it, and hands its report to its parent. */
export function endRun(
  tx: Tx,
  { config, features, hosts }: Parts<'config' | 'features' | 'hosts'>,
  key: RunKey,
  outcome: Outcome,
): Run {
  closeOpenCalls(tx, config, tx.runs.get(key), (call) => interruptedResult(tx, features, key, call))
  tx.requests.withdrawAll(key)
  // After a failure they stay, for Retry to deliver.
  const unread = outcome.status === 'cancelled' ? tx.inbox.setAside(key) : []
  const standing = unread.length ? undefined : standingReport(tx, tx.runs.get(key), outcome)
  const run = tx.runs.update(key, ({ parent, ignoresReports }) => ({
    ...outcome,
    pause: null,
    pendingOutcome: outcome,
    compact: false,
    retrying: undefined,
    retryAt: undefined,
    repeats: undefined,
    endedAt: Date.now(),
    ignoresReports:
      ignoresReports || outcome.status === 'cancelled' || (outcome.status === 'failed' && parent !== null),
  }))
  const report = standing ?? (run.parent ? composeReport(tx, features, run, withUnread(outcome, unread)) : undefined)
  const ancestors = tx.runs.lineage(key).slice(1)
  // An agent has no use for the same report twice, but it is by a report that a workflow learns that it can go on.
  if (report && (!standing || ancestors[0]?.kind === 'workflow')) handToParent(tx, config, run, report)
  tx.after((signals) => {
    for (const ancestor of ancestors) signals.wake(ancestor.key)
  })
  features.kindOf(run).onEnd(tx, run, report)
  for (const feature of features.all) feature.onEnd?.(tx, run)
  reviewPause(tx, config, run.tree)
  // A conversation's background jobs, such as a dev server, last from one message to the next.
  tx.after(() => (run.parent || !hosts.hasCommands(key)) && hosts.release(key))
  return run
}

/** Its last report, if it ends as it did then with nothing added, as when the message that woke it was withdrawn. */
function standingReport(store: Records, run: Run, outcome: Outcome): Report | undefined {
  // The work of a workflow or a pick is in other runs, so its history does not show whether it did any.
  if (run.kind === 'workflow' || run.kind === 'pick' || !isDeepStrictEqual(run.pendingOutcome, outcome))
    return undefined
  return store.reports.reportedUpTo(run.key) === run.head ? store.reports.of(run.key).at(-1) : undefined
}

/** The parent would otherwise take it that its messages arrived. */
function withUnread(outcome: Outcome, unread: UserMessage[]): Outcome {
  const count = unread.filter(({ source }) => source === 'parent').length
  if (!count) return outcome
  return { ...outcome, reason: `${outcome.reason} It will not get the last ${plural(count, 'message')} sent to it.` }
}

function handToParent(tx: Tx, config: Config, run: Run, report: Report): void {
  tx.reports.add(run, report)
  const parent = run.parent && tx.runs.get(run.parent)
  if (parent && report.status !== 'cancelled' && !isLive(parent) && reportsWake(config, parent)) {
    revive(tx, parent.key, { messageId: Math.max(parent.messageId, run.messageId) })
  }
}

/** Cancels the live runs among `scope`, which lists parents before their children, and any that join them meanwhile. */
export async function cancelRuns(
  parts: Parts<'store' | 'config' | 'features' | 'hosts' | 'drivers'>,
  scope: () => Run[],
  reason: string,
): Promise<void> {
  const { store, drivers } = parts
  const live = () => scope().flatMap((run) => (isLive(run) ? run.key : []))
  const endAll = (tx: Tx) => {
    const keys = live()
    if (keys.some((key) => drivers.session(key))) return false
    for (const key of keys.reverse()) endRun(tx, parts, key, { status: 'cancelled', reason })
    return true
  }
  do await drivers.halt(live())
  while (!(await store.write(endAll)))
}
