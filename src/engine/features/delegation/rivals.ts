// How a job with `attempts` becomes several children and the run that picks one. The picking is in features/attempts.
import { Refusal } from '../../../protocol/errors'
import { runKey } from '../../../protocol/ids'
import type { Job } from '../../../protocol/jobs'
import type { Run } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import { append } from '../../runtime/history'
import { insertRun } from '../../runtime/lifecycle'
import type { Records, Tx } from '../../store/store'

/** The job of each attempt. A job without attempts stands for itself. */
export function rivalJobs<Given extends Job>(job: Given): Given[] {
  const { attempts, pick, label = 'attempt' } = job
  if (attempts === undefined) {
    if (pick) throw new Refusal('pick chooses among attempts, so it needs attempts.')
    return [job]
  }
  if (job.isolation === 'none')
    throw new Refusal('Each attempt needs a worktree, so attempts take no isolation "none".')
  const variants = typeof attempts === 'number' ? Array.from({ length: attempts }, () => undefined) : attempts
  const jobs = variants.map((variant, index) => {
    const withOwn = (shared?: string) => [shared, variant?.instructions].filter(Boolean).join('\n\n') || undefined
    return {
      ...job,
      attempts: undefined,
      pick: undefined,
      isolation: 'worktree',
      label: oneLine(variant?.label ?? '', 60) || `${oneLine(label, 54)}-${index + 1}`,
      model: variant?.model || job.model,
      // A fork's prompt is its source's, so what sets it apart goes with its task.
      ...(job.fork ? { task: withOwn(job.task) } : { instructions: withOwn(job.instructions) }),
    }
  })
  const twin = jobs.find(({ label }, index) => jobs.findIndex((other) => other.label === label) < index)
  if (twin) throw new Refusal(`Two attempts have the label "${twin.label}". Give each its own.`)
  return jobs
}

/** Adds the run that picks among these attempts. It stands beside them, so that they are their caller's own children. */
export function startPick(tx: Tx, caller: Run, callId: string, job: Job, attempts: Run[]): Run {
  const { tree, project, root, cwd, profile, messageId, depth, contextWindow } = caller
  const { key, id } = insertRun(tx, caller, {
    ...{ tree, project, root, cwd, messageId, depth, contextWindow, callId },
    profile: { ...profile, check: undefined, outputSchema: undefined },
    kind: 'pick',
    label: job.label || 'attempts',
    badge: 'pick',
    task: job.task,
    picking: { rule: job.pick ?? 'judge', attempts: attempts.map(({ id }) => id) },
  })
  for (const attempt of attempts) tx.runs.update(attempt.key, { attemptOf: id })
  return append(tx, key, { role: 'user', source: 'assignment', text: job.task })
}

/** The run whose work counts as this one's: for a pick, the attempt that it picked. */
export function chosenBy(store: Records, run: Run): Run {
  const picked = run.kind === 'pick' && run.picking.picked
  return picked ? store.runs.get(runKey(run.tree, picked.id)) : run
}
