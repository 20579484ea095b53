import type { RunView } from '../protocol/api/run-view'
import { checkNote } from '../protocol/checks'
import { explainWait, formatCost, formatDuration, formatModel } from '../protocol/format'
import type { RunKey } from '../protocol/ids'
import { machineNote } from '../protocol/machines'
import { isLive, type Status, workedMs } from '../protocol/runs'
import { oneLine } from '../protocol/text'
import { formatProgress } from '../protocol/todos'

const MARKS: Record<Status, string> = {
  queued: '·',
  running: '●',
  waiting: '○',
  blocked: '?',
  paused: '‖',
  completed: '✓',
  incomplete: '!',
  failed: '✗',
  cancelled: '✗',
}

/** Such as `✓ s3 api-notes  completed · 12s · $0.02 · local/m  Found two…`, indented by depth. */
export function runLine(run: RunView): string {
  const status = run.pause ? `${run.status} (${run.pause})` : run.status
  const time = run.status === 'queued' || run.pause === 'restart' ? [] : [formatDuration(workedMs(run))]
  const progress = run.progress ? [`${formatProgress(run.progress)} done`] : []
  const check = run.check ? [checkNote(run.check, isLive(run))] : []
  const facts = [
    status,
    ...[machineNote(run) ?? []].flat(),
    ...check,
    ...progress,
    ...time,
    formatCost(run.spend),
    formatModel(run.profile.model),
  ].join(' · ')
  const name = `${'  '.repeat(run.depth)}${MARKS[run.status]} ${run.id} ${oneLine(run.label, 40)}`
  return `${name}  ${facts}  ${oneLine(run.reason ?? explainWait(run, Date.now()) ?? run.activity, 200)}`.trimEnd()
}

/** Each run followed by those below it, starting from `tops`, or else from the runs whose parents are not given. */
export function inTreeOrder(runs: RunView[], tops?: RunView[]): RunView[] {
  const keys = new Set<RunKey | null>(runs.map((run) => run.key))
  const byParent = Map.groupBy(runs, (run) => run.parent)
  const branch = (run: RunView): RunView[] => [run, ...(byParent.get(run.key) ?? []).flatMap(branch)]
  return (tops ?? runs.filter((run) => !keys.has(run.parent))).flatMap(branch)
}
