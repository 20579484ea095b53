import { checkNote } from '../../../protocol/checks'
import { addSpend, NO_SPEND } from '../../../protocol/models'
import { isLive, type Report, type Run } from '../../../protocol/runs'
import { prerequisites } from '../../../protocol/workflows'
import { revive } from '../../runtime/delivery'
import type { Feature } from '../../runtime/features'
import type { Records, Tx } from '../../store/store'
import { chosenBy } from '../delegation/rivals'
import { howToApply } from '../worktrees/settle'
import { advanceWorkflow } from './advance'
import { admitStepFork } from './approval'
import { checkPlan } from './check'
import { progressOf } from './progress'
import { workflow } from './tool'

/** A conversation that only waits for the person's own workflow ends as that does. */
function endWaitingConversation(tx: Tx, { key, conversation, messageId, status, pendingOutcome }: Run): void {
  const waiting = tx.runs.ofKind('conversation', conversation)
  if (waiting.awaitsWorkflow !== key || status === 'cancelled') return
  tx.runs.update(conversation, { pendingOutcome })
  if (!isLive(waiting)) revive(tx, conversation, { messageId: Math.max(waiting.messageId, messageId) })
}

export const workflows: Feature = {
  tools: { workflow },
  kinds: {
    workflow: {
      needsSlot: false,
      turn: advanceWorkflow,
      report: workflowReport,
      onEnd: endWaitingConversation,
      beforeChildFork: admitStepFork,
    },
  },
  checkResult: checkPlan,
}

function describeRun({ id, status, reason, worktree, check }: Run): string {
  if (status !== 'completed') return `${id} ${status}: ${reason}`
  return [id, check && checkNote(check), worktree?.state === 'open' && 'worktree not applied']
    .filter(Boolean)
    .join(', ')
}

/** A workflow answers with the state of every step, then with the answers of the last steps that completed. */
function workflowReport(store: Records, workflow: Run): Pick<Report, 'answer' | 'spend' | 'turns' | 'files'> {
  const { runs, reports } = store
  const progress = progressOf(store, workflow.key)
  const { forMessage } = runs.ofKind('workflow', workflow.key).workflow
  const below = runs.descendants(workflow.key)
  const byKey = new Map(below.map((run) => [run.key, run]))
  const steps = progress.map((entry) => ({
    ...entry,
    runs: entry.lines
      .flat()
      .flatMap((key) => byKey.get(key) ?? [])
      .flatMap((run) => [...new Set([run, chosenBy(store, run)])]),
  }))
  const states = steps.map(({ step, state, error, runs }) => {
    const details = runs.map(describeRun)
    return `- ${step.id}: ${state}${error || runs.length ? ` (${error ?? details.join('; ')})` : ''}`
  })
  const read = new Set(steps.flatMap(({ step, state }) => (state === 'completed' ? prerequisites(step) : [])))
  const answers = steps.flatMap(({ step, runs }) =>
    runs.flatMap((run) => {
      // Only its output says why a command failed, and only a pick's report how its attempts did.
      const isShown = run.status === 'completed' ? !read.has(step.id) : run.kind === 'command' || run.kind === 'pick'
      const report = isShown && reports.of(run.key).at(-1)
      if (!report) return []
      // The answer of a workflow that no call started is read by the person, who has no tool to call.
      const work = workflow.callId
        ? report.worktree
        : report.worktree?.replace(howToApply(run.id), 'It is not applied yet.')
      const parts = [`## ${run.label} (${run.id})`, report.answer, JSON.stringify(report.result), work]
      return parts.filter(Boolean).join('\n\n')
    }),
  )
  return {
    answer: (forMessage && answers.length ? answers : [states.join('\n'), ...answers]).join('\n\n'),
    spend: below.reduce((sum, run) => addSpend(sum, run.spend), NO_SPEND),
    turns: below.reduce((sum, run) => sum + run.turns, 0),
    files: [
      ...new Set(
        below.flatMap((run) => (run.root === workflow.root ? reports.of(run.key).flatMap(({ files }) => files) : [])),
      ),
    ],
  }
}
