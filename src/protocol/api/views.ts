import { z } from 'zod'
import type { BranchView } from '../branches'
import type { Budget } from '../budget'
import { type RunKey, runKeySchema as run } from '../ids'
import type { Prompt, StoredMessage, UserMessage } from '../messages'
import type { Spend } from '../models'
import type { Mode } from '../permissions'
import type { Request } from '../requests'
import type { Conversation, Report, Status } from '../runs'
import { returns } from './endpoint'
import type { RunView } from './run-view'

export interface ConversationSummary
  extends Pick<Conversation, 'key' | 'label' | 'project' | 'status' | 'fork' | 'pinned' | 'archived' | 'pullRequest'> {
  branch?: BranchView
  updatedAt: number
  /** Its subagents, at any depth. */
  children: number
  /** The steps of its workflows that run a command. */
  commandSteps: number
  /** Those of its subagents and command steps that have not ended. */
  liveChildren: number
  /** It, or a run below it, waits to be resumed. */
  interrupted: boolean
  /** A workflow that its latest message set off ended with steps that can be retried. */
  unfinishedWorkflow: boolean
  spend: Spend
}

/** An apply of the work of `run` that a crash cut off, so that a folder may hold only part of it. */
export interface CutOffApply {
  run: RunKey
  label: string
  conversation: RunKey
}

export interface Overview {
  /** Pinned first, then the most recent. */
  conversations: ConversationSummary[]
  /** All open requests, oldest first. */
  requests: Request[]
  /** The trees that a provider's usage limit or an empty account has paused. Without `until`, one waits for the person. */
  usageLimits: { conversation: RunKey; messageId: number; until?: number }[]
  cutOffApplies: CutOffApply[]
  today: Spend
  /** What the person should know about the store, such as a damaged file that was set aside. */
  notices: string[]
}

export interface TreeView {
  /** Pass as `since` to get only what changed. */
  rev: number
  /** The tree's runs, in launch order. It may hold several conversations: see each run's `conversation`. */
  runs: RunView[]
  /** All the tree's open requests. */
  requests: Request[]
  budget: Budget
  /** The mode in force. */
  mode: Mode
  /** Nothing in the tree will move without the person: every run has ended, is blocked, is paused, or waits on such. */
  settled: boolean
  /** The runs whose reports wait until their parent gets a message. */
  heldReports: RunKey[]
}

/** How much of a streaming reply a reader has. */
const streamCursor = z.object({ id: z.string(), text: z.int().min(0), thinking: z.int().min(0) })

export interface Transcript {
  /** Oldest first. */
  messages: StoredMessage[]
  /** There are older messages. Always false with `after`. */
  more: boolean
  /** The reply that is streaming now: whole, or if its cursor has the id of `streamed`, only what follows that. */
  streaming: { text: string; thinking: string } | null
  /** While a reply streams. Pass it as `streamed` next time. */
  cursor?: z.infer<typeof streamCursor>
  /** The tail of each running command's output, by call id. */
  output: Record<string, string>
  /** Messages that the run has not read. It will not get those whose delivery is `never`. */
  undelivered: { id: number; source: UserMessage['source']; text: string; delivery: 'steer' | 'followUp' | 'never' }[]
}

export interface Caching {
  /** Against sending every prompt uncached, after paying for cache writes and renewals. */
  cacheSavedUsd: number
  /** Paid to send prompts again whose cache had expired. */
  cacheExpiredUsd: number
}

export interface UsageRow extends Spend {
  name: string
  runs: number
  /** From start to end of each stretch of work that has ended, waits included. */
  durationMs: number
}

export interface UsageView extends Spend, Caching {
  /** Conversations included. */
  runs: number
  durationMs: number
  byModel: UsageRow[]
  byAgent: UsageRow[]
  byOutcome: (UsageRow & { name: Status | 'deleted' })[]
  /** Named `YYYY-MM-DD` in local time, oldest first. */
  byDay: UsageRow[]
}

export interface SearchHit {
  run: RunKey
  label: string
  conversation: RunKey
  title: string
  message: number
  at: number
  snippet: string
}

export interface ProcessView {
  pid: number
  rss: number
  runs: number
  /** The tail of the host's terminal. */
  console: string
  /** Process groups of this run's commands. */
  commands: number[]
}

export interface Span {
  /** `person`: a request or the budget. `waiting`: for children. `paused`: by a rate limit or a restart. */
  kind: 'model' | 'tools' | 'queued' | 'person' | 'waiting' | 'paused'
  from: number
  /** For the span that a live run is in: the time of asking. */
  to: number
  /** The message of its transcript that belongs to this moment. */
  message: number | null
}

export interface Lane {
  run: RunKey
  spans: Span[]
}

export const viewsApi = {
  overview: returns<Overview>('read')(
    z.object({
      project: z.string().optional(),
      limit: z.int().min(1).default(200),
    }),
  ),
  /** Finds a run by its key, or by a unique start of its tree's id (`k3f9`, `k3f9/s3`). */
  find: returns<RunView>('read')(z.object({ id: z.string().min(1) })),
  tree: returns<TreeView>('read')(z.object({ run, since: z.int().default(0) })),
  /** The newest `limit` messages; or those before message `before`; or all after message `after`. */
  transcript: returns<Transcript>('read')(
    z.object({
      run,
      after: z.int().optional(),
      before: z.int().optional(),
      streamed: streamCursor.optional(),
      limit: z.int().min(1).default(200),
    }),
  ),
  /** Exactly what a run first received. For a fork, `messages` is what followed the inherited history. */
  assignment: returns<{ prompt: Prompt; model: string; messages: string[] }>('read')(z.object({ run })),
  /** Oldest first. */
  reports: returns<Report[]>('read')(z.object({ run })),
  /** The text of a run's latest reply to its latest message, or the empty string. */
  reply: returns<string>('read')(z.object({ run })),
  /** A lane for the run's conversation and each run below it, in launch order. */
  timeline: returns<Lane[]>('read')(z.object({ run })),
  /** Null while the run is on none of this engine's hosts. */
  process: returns<ProcessView | null>('read')(z.object({ run })),
  usage: returns<UsageView>('read')(z.object({ conversation: run.optional(), project: z.string().optional() })),
  search: returns<SearchHit[]>('read')(z.object({ text: z.string().max(1000), project: z.string().optional() })),
}
