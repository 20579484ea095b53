import { Suspense } from 'react'
import { whenSetupChanges } from '../../../protocol/follow'
import { treeOf } from '../../../protocol/ids'
import type { Answer, Request, WorkflowApproval } from '../../../protocol/requests'
import { oneLine, plural } from '../../../protocol/text'
import type { Step } from '../../../protocol/workflows'
import { useQuery } from '../../client/use-query'
import { Button } from '../../ui/button'
import { Decision } from '../../ui/decision'
import { useKept } from '../../ui/kept'
import { ErrorText } from '../../ui/page'
import { Graph } from './lazy-graph'
import { StepBox } from './step-box'
import { TextField } from './step-form'
import { existingStep, findFault, StepsEditor } from './steps-editor'
import { type Terms, TermsFields, termsFault } from './terms'

/** A run's label is its step's, then its item's if it has one, then `~1` if it is a fork. */
function stepOf(label: string, steps: Step[]): Step | undefined {
  const name = (step: Step) => step.label ?? step.id
  const unforked = label.replace(/(~\d+)+$/, '')
  return steps.find((step) => name(step) === unforked) ?? steps.find((step) => unforked.startsWith(`${name(step)} `))
}

interface ForkEditorProps {
  existing: Step[]
  /** The label of the run to be forked. */
  forkOf: string
  note: string
  onChange: (note: string) => void
}

/** The graph with a proposed fork beside its source. Only the fork's note can be edited. It suspends while it loads. */
function ForkEditor({ existing, forkOf, note, onChange }: ForkEditorProps) {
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

function question({ name, existing, forkOf }: WorkflowApproval, steps: Step[]): string {
  const count = plural(steps.length, 'step')
  const workflow = name === 'Workflow' ? 'the workflow' : `the workflow ${name}`
  if (forkOf) return `Fork ${forkOf} in ${workflow}?`
  return existing.length > 0 ? `Add ${count} to ${workflow}?` : `Start ${workflow}, with ${count}?`
}

interface Props {
  request: Request<WorkflowApproval>
  onAnswer: (answer: Answer) => void
}

/** It also shows away from its conversation, so it reads what it needs from the engine. */
export function WorkflowApprovalBody({ request: { ask, conversation }, onAnswer }: Props) {
  const project = useQuery('find', { id: conversation }, whenSetupChanges).data?.project ?? null
  const tree = useQuery(
    'tree',
    { run: conversation, since: Number.MAX_SAFE_INTEGER },
    ({ trees, setup }) => setup || trees.includes(treeOf(conversation)),
    { throttleMs: 500 },
  ).data
  const [edited, setEdited] = useKept<Step[] | undefined>('steps', undefined)
  const [terms, setTerms] = useKept<Terms>('terms', {})
  const steps = edited ?? ask.steps

  // The buttons wait for the graph, so that nothing is approved unseen.
  return (
    <Suspense fallback={<div className="h-48" />}>
      <p className="wrap-anywhere">{question(ask, steps)}</p>
      {ask.forkOf ? (
        <ForkEditor
          existing={ask.existing}
          forkOf={ask.forkOf}
          note={steps[0]?.task ?? ''}
          onChange={(task) => setEdited(steps.map((step) => ({ ...step, task })))}
        />
      ) : (
        <StepsEditor
          project={project}
          proposed={ask.steps}
          edited={edited}
          existing={ask.existing}
          onChange={setEdited}
        />
      )}
      <TermsFields
        inForce={{ mode: tree?.mode, budgetUsd: tree?.budget.limitUsd }}
        chosen={terms}
        onChange={setTerms}
      />
      <ErrorText>{termsFault(terms)}</ErrorText>
      <Decision onDeny={onAnswer}>
        <Button
          variant="primary"
          disabled={Boolean(findFault(steps, ask.existing) ?? termsFault(terms))}
          onClick={() => onAnswer({ kind: 'allow', steps: edited, ...terms })}
        >
          Allow once
        </Button>
      </Decision>
    </Suspense>
  )
}
