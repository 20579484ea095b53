import { Suspense, useState } from 'react'
import { whenSetupChanges } from '../../../protocol/follow'
import { treeOf } from '../../../protocol/ids'
import type { Answer, Request, WorkflowApproval } from '../../../protocol/requests'
import { plural } from '../../../protocol/text'
import type { Step } from '../../../protocol/workflows'
import { useQuery } from '../../client/use-query'
import { Button } from '../../ui/button'
import { Decision } from '../../ui/decision'
import { ErrorText } from '../../ui/page'
import { ForkEditor } from './fork-editor'
import { findFault } from './step-edits'
import { StepsEditor } from './steps-editor'
import { type Terms, TermsFields, termsFault } from './terms'

function question({ name, existing, forkOf }: WorkflowApproval, steps: Step[]): string {
  const count = plural(steps.length, 'step')
  if (forkOf) return `Fork ${forkOf} in the workflow ${name}?`
  return existing.length > 0 ? `Add ${count} to the workflow ${name}?` : `Start the workflow ${name}, with ${count}?`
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
  const [edited, setEdited] = useState<Step[]>()
  const [terms, setTerms] = useState<Terms>({})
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
