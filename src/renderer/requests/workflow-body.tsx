import type { Answer, WorkflowApproval } from '../../protocol/requests'
import { plural } from '../../protocol/text'
import { Steps } from '../children/steps'
import { Button } from '../ui/button'

export function WorkflowBody({
  workflow,
  onAnswer,
}: {
  workflow: WorkflowApproval
  onAnswer: (answer: Answer) => void
}) {
  const { name, steps, existing } = workflow
  const count = plural(steps.length, 'step')
  return (
    <>
      <p className="wrap-anywhere">
        {existing.length > 0 ? `Add ${count} to the workflow ${name}?` : `Start the workflow ${name}, with ${count}?`}
      </p>
      <Steps steps={steps} />
      <div className="flex gap-2">
        <Button variant="primary" onClick={() => onAnswer({ kind: 'allow' })}>
          Allow once
        </Button>
        <Button onClick={() => onAnswer({ kind: 'deny' })}>Deny</Button>
      </div>
    </>
  )
}
