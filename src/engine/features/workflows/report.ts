import { addSpend, NO_SPEND } from '../../../protocol/models'
import type { Report, Run } from '../../../protocol/runs'
import { prerequisites } from '../../../protocol/workflows'
import type { Core } from '../../app/core'
import { progressOf } from './progress'

function describeRun({ id, status, reason, worktree }: Run): string {
  if (status !== 'completed') return `${id} ${status}: ${reason}`
  return worktree?.state === 'open' ? `${id}, worktree not applied` : id
}

/** A workflow answers with the state of every step, then with the answers of the last steps that completed. */
export function workflowReport(core: Core, workflow: Run): Pick<Report, 'answer' | 'spend' | 'turns' | 'files'> {
  const { runs, reports } = core.store
  const progress = progressOf(core, workflow.key)
  const below = runs.descendants(workflow.key)
  const byKey = new Map(below.map((run) => [run.key, run]))
  const steps = progress.map((entry) => ({ ...entry, runs: entry.lines.flat().flatMap((key) => byKey.get(key) ?? []) }))
  const states = steps.map(({ step, state, error, runs }) => {
    const details = runs.map(describeRun)
    return `- ${step.id}: ${state}${error || runs.length ? ` (${error ?? details.join('; ')})` : ''}`
  })
  const read = new Set(steps.flatMap(({ step, state }) => (state === 'completed' ? prerequisites(step) : [])))
  const answers = steps.flatMap(({ step, runs }) =>
    runs.flatMap((run) => {
      const report = run.status === 'completed' && !read.has(step.id) && reports.of(run.key).at(-1)
      if (!report) return []
      const parts = [`## ${run.label} (${run.id})`, report.answer, JSON.stringify(report.result), report.worktree]
      return parts.filter(Boolean).join('\n\n')
    }),
  )
  return {
    answer: [states.join('\n'), ...answers].join('\n\n'),
    spend: below.reduce((sum, run) => addSpend(sum, run.spend), NO_SPEND),
    turns: below.reduce((sum, run) => sum + run.turns, 0),
    files: [
      ...new Set(
        below.flatMap((run) => (run.root === workflow.root ? reports.of(run.key).flatMap(({ files }) => files) : [])),
      ),
    ],
  }
}
