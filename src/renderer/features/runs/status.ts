import type { RunView } from '../../../protocol/api/run-view'
import { explainWait, formatCost, formatModel, formatTraffic } from '../../../protocol/format'
import type { UserMessage } from '../../../protocol/messages'
import { promptTokens } from '../../../protocol/models'
import type { Pause } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { STATUS_LABELS } from '../../ui/status-icon'

const PAUSES: Record<Pause, string> = {
  budget: 'Paused at the budget',
  'rate-limit': 'Paused by a rate limit',
  'usage-limit': 'Paused at a usage limit',
  person: 'Paused by you',
  restart: 'Interrupted by a restart',
}

export const statusText = (run: RunView): string => (run.pause ? PAUSES[run.pause] : STATUS_LABELS[run.status])

/** A reason is worded for the model, which reads it too. */
export function reasonText({ reason }: Pick<RunView, 'reason'>): string | undefined {
  return reason?.replace(/^(Stopped|Interrupted) by the person\./, '$1 by you.')
}

/** What a row says of a run: what it does now, the start of its answer, or why it has none. */
export function activityText(run: RunView, now = Date.now()): string {
  const wait = explainWait(run, now)
  if (wait) return wait
  if (run.status === 'running') return run.activity || run.task
  if (run.status === 'completed') return run.activity || statusText(run)
  return run.reason ? `${statusText(run)}: ${reasonText(run)}` : statusText(run)
}

export function statsText({
  kind,
  profile,
  turns,
  spend,
}: Pick<RunView, 'kind' | 'profile' | 'turns' | 'spend'>): string {
  if (kind === 'command') return 'No model'
  if (kind === 'external') return 'Its own model · cost unknown'
  const prompt = promptTokens(spend)
  const usage = prompt > 0 ? [formatTraffic(spend), `${Math.round((100 * spend.cacheRead) / prompt)}% cached`] : []
  return [formatModel(profile.model), plural(turns, 'turn'), ...usage, formatCost(spend)].join(' · ')
}

/** The groups that a call's children are counted and filtered by. */
export const GROUPS = {
  done: ['completed'],
  working: ['running', 'waiting'],
  queued: ['queued'],
  'waiting for you': ['blocked'],
  paused: ['paused'],
  unfinished: ['incomplete', 'failed', 'cancelled'],
} satisfies Record<string, RunView['status'][]>

export const SOURCES: Record<UserMessage['source'], string> = {
  person: 'From you',
  context: 'Context',
  assignment: 'Task',
  parent: 'From its parent',
  report: 'Report',
  fork: 'Fork note',
  summary: 'Summary',
  notice: 'Notice from Offshoot',
  hook: 'Hook',
}
