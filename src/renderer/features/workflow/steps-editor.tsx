import { useRef, useState } from 'react'
import { oneLine } from '../../../protocol/text'
import { findGraphFault, type GraphFault, prerequisites, type Step } from '../../../protocol/workflows'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { useEscapeToClose } from '../../ui/escape'
import { ErrorText } from '../../ui/page'
import type { GraphStep } from './graph'
import { Graph } from './lazy-graph'
import { COVERING, StepBox, StepName, setupText } from './step-box'
import { StepForm } from './step-form'

/** Whatever needed the dropped step needs what that one needed, so that the rest keep their order. */
function dropStep(steps: Step[], dropped: Step): Step[] {
  return steps
    .filter(({ id }) => id !== dropped.id)
    .map((step) => {
      if (!step.needs?.includes(dropped.id)) return step
      const needs = step.needs.flatMap((id) => (id === dropped.id ? prerequisites(dropped) : id))
      return { ...step, needs: [...new Set(needs)].filter((id) => id !== step.id) }
    })
}

/** What can be told without the engine, which also checks agents and models. */
export function findFault(steps: Step[], existing: Step[] = []): GraphFault | undefined {
  const index = steps.findIndex(({ task, run = task }) => !run.trim())
  if (index >= 0)
    return {
      index,
      message: `Step "${steps[index]?.id}" has no ${steps[index]?.run === undefined ? 'task' : 'command'}.`,
    }
  return findGraphFault(
    steps,
    existing.map(({ id }) => id),
  )
}

/** A step that a workflow has already, as the setting for what is proposed. */
export function existingStep(step: Step): GraphStep {
  const box = (
    <StepBox tone="quiet" title={oneLine(step.run ?? step.task, 300)} detail={setupText(step)}>
      <StepName name={step.id} />
    </StepBox>
  )
  return { step, boxes: [{ key: step.id, box }] }
}

interface Props {
  project: string | null
  proposed: Step[]
  /** The steps as the person has them now, if they have edited any. */
  edited: Step[] | undefined
  existing?: Step[]
  onChange: (edited: Step[] | undefined) => void
}

/** The graph of steps that have not started, each of which can be read, edited or dropped. It suspends while it loads. */
export function StepsEditor({ project, proposed, edited, existing = [], onChange }: Props) {
  const steps = edited ?? proposed
  const [chosen, setChosen] = useState<string | null>(null)
  const frame = useRef<HTMLDivElement>(null)
  const open = steps.find(({ id }) => id === chosen)
  const fault = findFault(steps, existing)

  function close(next: Step[] | undefined) {
    onChange(next)
    setChosen(null)
    frame.current?.querySelector('section')?.focus()
  }

  const closeOnEscape = useEscapeToClose(open ? () => close(edited) : null)

  const editable = steps.map((step, index): GraphStep => {
    const box = (
      <StepBox
        tone={fault?.index === index ? 'danger' : existing.length > 0 ? 'added' : 'plain'}
        selected={step === open}
        title={oneLine(step.run ?? step.task, 300)}
        detail={`${setupText(step)} · ${oneLine(step.run ?? step.task, 60)}`}
      >
        <button
          type="button"
          aria-label={`Edit step ${step.id}`}
          aria-expanded={step === open}
          className={`flex-1 text-left ${COVERING}`}
          onClick={() => setChosen(step === open ? null : step.id)}
        >
          <StepName name={step.id} />
        </button>
        {existing.length > 0 && <Chip tone="accent">new</Chip>}
      </StepBox>
    )
    return { step, boxes: [{ key: step.id, box }] }
  })

  return (
    <>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it only hears the keys of the controls inside */}
      <div ref={frame} onKeyDown={closeOnEscape} className="card shrink-0">
        <Graph steps={[...existing.map(existingStep), ...editable]} />
        {open ? (
          <StepForm
            project={project}
            step={open}
            ids={[...existing, ...steps].map(({ id }) => id)}
            onChange={(changed) => onChange(steps.map((step) => (step === open ? changed : step)))}
            onDrop={steps.length > 1 ? () => close(dropStep(steps, open)) : undefined}
            onClose={() => close(edited)}
          />
        ) : (
          <div className="flex min-h-8 items-center justify-between border-t pr-1 pl-3 text-muted text-sm">
            Choose a step to read, edit or drop it.
            {edited && (
              <Button variant="ghost" onClick={() => onChange(undefined)}>
                Take back my edits
              </Button>
            )}
          </div>
        )}
      </div>
      <ErrorText>{fault?.message}</ErrorText>
    </>
  )
}
