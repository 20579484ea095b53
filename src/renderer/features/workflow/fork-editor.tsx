import { oneLine } from '../../../protocol/text'
import type { Step } from '../../../protocol/workflows'
import { Graph } from './lazy-graph'
import { StepBox } from './step-box'
import { existingStep } from './steps-editor'
import { TextField } from './text-field'

/** A run's label is its step's, then its item's if it has one, then `~1` if it is a fork. */
function stepOf(label: string, steps: Step[]): Step | undefined {
  const name = (step: Step) => step.label ?? step.id
  const unforked = label.replace(/(~\d+)+$/, '')
  return steps.find((step) => name(step) === unforked) ?? steps.find((step) => unforked.startsWith(`${name(step)} `))
}

interface Props {
  existing: Step[]
  /** The label of the run to be forked. */
  forkOf: string
  note: string
  onChange: (note: string) => void
}

/** The graph with a proposed fork beside its source. Only the fork's note can be edited. It suspends while it loads. */
export function ForkEditor({ existing, forkOf, note, onChange }: Props) {
  const source = stepOf(forkOf, existing)
  const box = (
    <StepBox tone="fork" title={oneLine(note, 300)} detail={oneLine(note, 60)}>
      <span className="truncate">fork of {forkOf}</span>
    </StepBox>
  )
  const steps = existing
    .map(existingStep)
    .map(({ step, boxes }) => ({ step, boxes: step === source ? [...boxes, { key: '~', box }] : boxes }))
  return (
    <div className="card">
      <Graph steps={steps} />
      <div className="border-t p-3 pt-2">
        <TextField label="What the fork should do differently" value={note} onChange={onChange} />
      </div>
    </div>
  )
}
