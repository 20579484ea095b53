import type { Picking } from '../attempts'
import type { BranchView, PullRequestSummary } from '../branches'
import type { CheckVerdict } from '../checks'
import type { RunKey } from '../ids'
import type { Profile, Run } from '../runs'
import type { TodoProgress } from '../todos'
import type { DiffSummary, Worktree } from '../worktrees'

/** The fields that front ends get as they are stored. `Run` describes each. */
export const SHOWN_FIELDS = [
  'key',
  'id',
  'kind',
  'conversation',
  'parent',
  'depth',
  'label',
  'badge',
  'task',
  'callId',
  'messageId',
  'fork',
  'project',
  'cwd',
  'machine',
  'status',
  'pause',
  'reason',
  'activity',
  'retrying',
  'retryAt',
  'spend',
  'turns',
  'contextTokens',
  'contextWindow',
  'startedAt',
  'endedAt',
  'paused',
  'attemptOf',
] as const

/** A run as the window, the CLI and editors see it. They never get the stored `Run`. */
export interface RunView extends Pick<Run, (typeof SHOWN_FIELDS)[number]> {
  profile: Pick<Profile, 'agent' | 'model' | 'thinking' | 'supervise' | 'color'> & { check?: string }
  worktree: WorktreeView | null
  branch?: BranchView
  pullRequest?: PullRequestSummary
  /** With only the end of its output. A report has all of it. */
  check?: CheckVerdict
  /** For a run of the kind `pick`. */
  picking?: Picking
  /** A workflow that only holds the attempts at one message from the person. */
  forMessage?: boolean
  /** Absent unless it keeps a to-do list. */
  progress?: TodoProgress
  /** It ends with a structured result, which its report holds. */
  submitsResult: boolean
  /** A conversation that rests on a reply of the `plan` agent. */
  offersPlan: boolean
  /** It has no turn to interrupt, and takes none until it gets a message. The runs below it may carry on. */
  stopped: boolean
  /** A workflow that starts no more steps until the person lets it go on. */
  stepsPaused: boolean
  /** The workflow that the person started in place of a message. Its report is this conversation's answer. */
  answeredBy: RunKey | null
}

export interface WorktreeView extends Pick<Worktree, 'state' | 'problem'> {
  /** Absent while there is none on disk. */
  path?: string
  /** While it is being made: what is being done. */
  preparing?: string
  /** An apply of it was cut off, and can be finished or rolled back. */
  cutOff?: boolean
  /** It was discarded, and its work is still kept. */
  canBringBack?: boolean
  /** Its work as of the run's latest end. */
  summary?: DiffSummary
  /** The files in which the latest apply met conflicts, and whether those are marked in the worktree yet. */
  conflicts?: { files: string[]; marked: boolean }
}
