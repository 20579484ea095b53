import type { RunKey } from '../../../protocol/ids'
import { isLive, type Outcome, type Run, type Status, type WorkflowRun } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import { inOrder, prerequisites, type StepProgress, type StepState } from '../../../protocol/workflows'
import { COMPLETED, incomplete } from '../../runtime/turn'
import type { Records, Tx } from '../../store/store'

/** A step and its forks are rival attempts, so one that completes is enough. */
function stateOfLines(lines: Status[][]): StepState {
  if (lines.flat().some((status) => isLive({ status }))) return 'running'
  return lines.every((line) => line.includes('completed')) ? 'completed' : 'failed'
}

/** Where each step stands. It is worked out from the steps' runs, so it cannot disagree with them. */
export function progressOf(store: Records, workflow: RunKey): StepProgress[] {
  const children = store.runs.childStates(workflow)
  const statuses = new Map(children.map(({ key, status }) => [key, status]))
  const lines = new Map<RunKey, RunKey[]>()
  for (const { key, source } of children) {
    const line = (source && lines.get(source)) || []
    line.push(key)
    lines.set(key, line)
  }
  const progress = new Map(
    store.steps.of(workflow).map(({ step, added, error, launched }) => {
      const own = launched?.map((key) => lines.get(key) ?? [])
      const started = own && stateOfLines(own.map((line) => line.flatMap((key) => statuses.get(key) ?? [])))
      const entry: StepProgress = {
        step,
        added,
        error,
        lines: own ?? [],
        state: error ? 'failed' : (started ?? 'pending'),
      }
      return [step.id, entry]
    }),
  )
  const all = [...progress.values()]
  for (const step of inOrder(all.map((entry) => entry.step))) {
    const entry = progress.get(step.id)
    const blocked = prerequisites(step).some((id) => ['failed', 'held'].includes(progress.get(id)?.state ?? ''))
    if (entry?.state === 'pending' && blocked) entry.state = 'held'
  }
  return all
}

export function readySteps(progress: StepProgress[]): StepProgress[] {
  const completed = new Set(progress.flatMap(({ step, state }) => (state === 'completed' ? step.id : [])))
  return progress.filter(
    ({ step, state }) => state === 'pending' && prerequisites(step).every((id) => completed.has(id)),
  )
}

/** How the workflow ends if its steps stay as they are. */
export function outcomeOf(progress: StepProgress[]): Outcome {
  const named = (wanted: StepState) =>
    oneLine(progress.flatMap(({ step, state }) => (state === wanted ? step.id : [])).join(', '), 150)
  if (progress.every(({ state }) => state === 'completed')) return COMPLETED
  return incomplete(`Failed: ${named('failed')}.${named('held') && ` Held back: ${named('held')}.`}`)
}

/** What counts toward `workflows.maxSteps`: every run, and every step still to start. */
export function sizeOf(progress: StepProgress[]): number {
  return progress.reduce((size, { lines }) => size + Math.max(1, lines.flat().length), 0)
}

export function updateWorkflow(tx: Tx, key: RunKey, patch: Partial<WorkflowRun['workflow']>): Run {
  return tx.runs.update(key, { workflow: { ...tx.runs.ofKind('workflow', key).workflow, ...patch } })
}

export const describeProgress = (done: number, all: number) => `${done} of ${all} steps done`
