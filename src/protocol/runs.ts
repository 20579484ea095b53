import type { Picking } from './attempts'
import type { PullRequestSummary } from './branches'
import type { Check, CheckVerdict } from './checks'
import type { RunKey } from './ids'
import type { Spend, Thinking, Usage } from './models'
import type { Mode, RuleSet } from './permissions'
import type { Workflow } from './workflows'
import type { Worktree } from './worktrees'

export const LIVE_STATUSES = ['queued', 'running', 'waiting', 'blocked', 'paused'] as const
export type LiveStatus = (typeof LIVE_STATUSES)[number]
export type EndStatus = 'completed' | 'incomplete' | 'failed' | 'cancelled'
export type Status = LiveStatus | EndStatus

/**
 * `rate-limit` covers an overloaded provider too. `restart`: the engine that drove it is gone, and it waits to be resumed.
 * `person`: a workflow that they paused.
 */
export type Pause = 'budget' | 'rate-limit' | 'usage-limit' | 'restart' | 'person'

export interface Outcome {
  status: EndStatus
  reason: string | null
}

export function isLive(run: { status: Status }): boolean {
  return (LIVE_STATUSES as readonly Status[]).includes(run.status)
}

/** The time of its present or latest stretch of work, without the pauses that waited for the person. */
export function workedMs(run: Pick<Run, 'startedAt' | 'endedAt' | 'paused'>, now = Date.now()): number {
  return Math.max(0, (run.paused?.since ?? run.endedAt ?? now) - run.startedAt - (run.paused?.ms ?? 0))
}

/** What a run is set up to be. A change reaches the model as a new epoch. */
export interface Profile {
  agent: string
  /** The agent's own prompt, and the instructions of the call that launched the run. */
  instructions: string[]
  /** The instructions stand in place of our base prompt. */
  replacesPrompt: boolean
  model: string
  thinking: Thinking
  temperature?: number
  topP?: number
  tools: string[]
  /** The most that it could have been given. Absent: no bound. */
  ceiling?: string[]
  /** Holds for all descendants too. */
  readOnly: boolean
  rules: RuleSet
  /** The user wrote this agent, so as a conversation's agent its `allow` rules count. */
  userWritten: boolean
  maxSteps?: number
  /** The run ends by calling `submit` with a value that fits this JSON Schema. */
  outputSchema?: Record<string, unknown>
  check?: Check
  supervise?: boolean
  color?: string
  /** It works in a worktree of its own. */
  isolated?: boolean
  /** It works on the first of these that has a free slot. Absent: where its parent does, or in a worktree here. */
  machines?: string[]
  /** Absent: all that are installed. */
  plugins?: string[]
  skills?: string[]
  /** Its agent is a program that speaks the Agent Client Protocol. */
  external?: boolean
  /** It uses no model, and runs this. If it is empty, the run is there only for its worktree and its check. */
  command?: string
}

/** Where a run with `machines` works. */
export interface RunMachine {
  name: string
  /** What it waits for there, such as a slot or a connection. */
  step?: string
  /** How long it last waited for a slot and a connection. Absent until it has had both. */
  queuedMs?: number
  /** Its worktree has a folder there. After the run's end, that is one with files that did not come home. */
  hasFolder?: boolean
}

interface Fork {
  source: RunKey
  /** The run that the line of forks began with. */
  origin: RunKey
  /** Once its source is deleted: the nearest one before that which is left. */
  listedUnder?: RunKey
  /** The last inherited message. */
  at: number
  by: 'agent' | 'person'
  note: string
  /** It was started as a child. */
  briefed?: boolean
  /** It is a forked conversation's copy of a subagent from before the branch. */
  inherited?: boolean
}

/** Of a title or label that the person did not write. */
export const TITLE_LENGTH = 60

interface RunBase {
  key: RunKey
  /** `s0`, `s1`, …: what the model and the person call it. */
  id: string
  /** Runs of one tree share an engine and an id counter. */
  tree: string
  /** The conversation that it works for; its own key if it is one. */
  conversation: RunKey
  depth: number
  /** A conversation's title. */
  label: string
  /** `copy`, `fork`, or the name of the agent that was asked for. */
  badge: string
  /** The start of its task, on one line. */
  task: string
  /** The parent's tool call that it belongs under. */
  callId: string | null
  fork: Fork | null
  /** The folder that the person chose. */
  project: string
  /** Its project as permissions and the sandbox see it: `project`, or that folder in its own or an ancestor's worktree. */
  root: string
  cwd: string
  worktree: Worktree | null
  machine?: RunMachine
  profile: Profile
  /** Set on a conversation, for all its runs. Null follows the settings. */
  mode: Mode | null

  status: Status
  pause: Pause | null
  /** Why it ended other than `completed`. */
  reason: string | null
  /** One line: its newest step while live, then the start of its answer. */
  activity: string
  /** Why its request to the model is being tried again. */
  retrying?: string
  /** When that will be. At a usage limit with no stated end it is absent, and the run waits for the person. */
  retryAt?: number
  /** The model that it had before the fallback model `to` took over, and at what time and message that was. */
  fellBack?: Pick<Profile, 'model' | 'thinking'> & { to: string; at: number; messageId: number }
  /** Its own requests, without descendants or inherited history. */
  spend: Spend
  turns: number
  contextTokens: number
  contextWindow: number
  createdAt: number
  /** When the present or latest stretch of work began, and ended. */
  startedAt: number
  endedAt: number | null
  /** How long it has stood paused in that stretch, apart from a pause that began at `since` and still lasts. */
  paused?: { ms: number; since?: number }

  /** Its newest message. */
  head: number | null
  /** The message that opened its present epoch. */
  epoch: number | null
  /** How it will end if nothing more reaches it. Null while it owes the model a turn. */
  pendingOutcome: Outcome | null
  /** Its profile changed, so its next request opens an epoch. */
  profileChanged: boolean
  /** The person asked for a compaction. */
  compact: boolean
  /** What they want it to keep. It counts only while `compact` is set. */
  compactNote?: string
  /** The person's message that it works for. Its file changes are undone with that one, and its subagents count toward it. */
  messageId: number
  /** Model turns since its last message. */
  steps: number
  repeats?: Repeats
  /** If it is one of several rival attempts, the id of the run that picks among them. */
  attemptOf?: string
  /** The verdict of its profile's check. */
  check?: CheckVerdict
  /** Its to-do list, as the tool last returned it. */
  todos?: string
  /** Digests of what it was last told of its situation, and the message that came before that. */
  told?: { rights: string; git: string; after: number }
  /** What its request in flight has cost so far, by estimate. It is charged only if the engine dies before the request ends. */
  inFlight?: { model: string; spend: Spend }
  /** The same for a request beside its work, which can outlast the run. */
  onTheSide?: RunBase['inFlight']
  /** No report starts its next turn, only a new message. So it is once it was stopped, or as a child that failed. */
  ignoresReports: boolean
}

export interface Conversation extends RunBase {
  kind: 'conversation'
  parent: null
  /** `due` until its first model request, which sets off the one for its title. Absent if its title is to stay. */
  titling?: 'due' | 'begun'
  pinned?: boolean
  archived?: boolean
  /** As it stood when last looked at. */
  pullRequest?: PullRequestSummary
  /** When the person imported, unpinned or otherwise tidied it. Its days until deletion count from no earlier than this. */
  keptFrom?: number
  /** A workflow that the person started in place of a message. The conversation takes no turn, and ends as that does. */
  awaitsWorkflow?: RunKey
}

interface Child extends RunBase {
  /** Who gets its reports. */
  parent: RunKey
}

interface Subagent extends Child {
  kind: 'subagent'
}

interface CommandRun extends Child {
  kind: 'command'
}

export interface ExternalRun extends Child {
  kind: 'external'
  /** Its agent's session, the newest message that this has dealt with, and whether a prompt was cut off. */
  external?: { session: string; read: number; cutOff: boolean }
}

export interface WorkflowRun extends Child {
  kind: 'workflow'
  /**
   * `grown`: steps added since the person last approved. `forksAt`: where in its parent's history it began.
   * `forMessage`: its one step is the attempts that the person asked for with a message.
   * `written`: as it was before its input was filled in, for saving it again.
   */
  workflow: { paused: boolean; grown: number; forksAt: number; forMessage?: boolean; written?: Workflow }
}

/** It waits for rival attempts, which are its siblings, and picks one. It uses no model, but its judge is its child. */
export interface PickRun extends Child {
  kind: 'pick'
  picking: Picking
}

/** All kinds share one loop. What differs between them is in the engine's table of `RunKind`s. */
export type Run = Conversation | Subagent | CommandRun | ExternalRun | WorkflowRun | PickRun

/** A change to a run's record. Its kind and its parent stay. */
export type RunPatch = Partial<
  Omit<Conversation, Fixed> & Omit<ExternalRun, Fixed> & Omit<WorkflowRun, Fixed> & Omit<PickRun, Fixed>
>
type Fixed = 'kind' | 'parent'

/** How often a run has had the same results since it last met anything new. */
export interface Repeats {
  /** The newest reply whose calls are counted. */
  reply: number
  /** By the digest of a call and its result, oldest first. */
  counts: [string, number][]
}

/** What a finished child hands to its parent. A resumed child makes another. */
export interface Report extends Outcome {
  run: RunKey
  answer: string
  /** What it passed to `submit`. */
  result?: unknown
  /** Calls by tool name. */
  tools: Record<string, number>
  files: string[]
  /** What the person told it directly since its last report. */
  personSaid: string[]
  /** Where its isolated work is, and what it comes to. */
  worktree?: string
  check?: CheckVerdict
  durationMs: number
  turns: number
  spend: Spend
  model: string
}

/** The tokens that count against a budget. Cache reads count at a tenth, which is about what they cost. */
export function budgetTokens(spend: Usage): number {
  return spend.input + spend.output + spend.cacheWrite + Math.floor(spend.cacheRead / 10)
}
