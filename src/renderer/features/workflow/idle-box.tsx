import type { Status } from '../../../protocol/runs'
import { oneLine, plural } from '../../../protocol/text'
import { prerequisites, type StepProgress, type StepState } from '../../../protocol/workflows'
import { StatusIcon } from '../../ui/status-icon'
import { StepBox, setupText, type Tone } from './step-box'

type Steps = Map<string, StepProgress>

function describe({ step, state, error }: StepProgress, all: Steps): string {
  const needed = prerequisites(step).flatMap((id) => all.get(id) ?? [])
  if (error) return `Failed: ${error}`
  if (state === 'completed') return `no items in ${step.forEach}`
  if (state === 'held') {
    const cause = needed.find(({ state }) => state === 'failed' || state === 'held')
    return `Held: ${cause?.step.id} ${cause?.state === 'held' ? 'is held' : 'failed'}`
  }
  const answers = needed.reduce((count, { lines }) => count + Math.max(1, lines.flat().length), 0)
  return answers > 1 && !step.forEach ? `reads ${plural(answers, 'answer')}` : setupText(step)
}

const LOOKS: Record<StepState, [Status, Tone]> = {
  pending: ['queued', 'plain'],
  running: ['running', 'plain'],
  completed: ['completed', 'plain'],
  failed: ['failed', 'danger'],
  held: ['paused', 'quiet'],
}

/** A step that has no run: it is still to start, was held back, could not start, or had no items. */
export function IdleBox({ progress, all }: { progress: StepProgress; all: Steps }) {
  const { step, state } = progress
  const [status, tone] = LOOKS[state]
  const detail = describe(progress, all)
  return (
    <StepBox tone={tone} title={`${step.id}: ${detail}\n${oneLine(step.task, 300)}`} detail={detail}>
      <StatusIcon status={status} decorative={state === 'held'} />
      <span className="truncate">{step.label ?? step.id}</span>
    </StepBox>
  )
}
