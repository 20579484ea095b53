import { memo, useState } from 'react'
import { messageOf } from '../../../protocol/errors'
import type { Answer, Request } from '../../../protocol/requests'
import { showInvisible } from '../../../protocol/text'
import { engine, tildePath } from '../../client/client'
import { ErrorText } from '../../ui/page'
import { RunLink } from '../runs/run-link'
import { WorkflowApprovalBody } from '../workflow/workflow-approval'
import { ApprovalBody } from './approval-body'
import { BudgetBody } from './budget-body'
import { QuestionBody } from './question-body'
import { useClickGuard } from './use-click-guard'

const TITLES = { question: 'Question', approval: 'Approval', workflow: 'Approval', budget: 'Budget reached' }

/**
 * One open request. It never takes focus, and it sends at most one answer.
 * `fork` names the conversation that it comes from, where that is not the one on show.
 */
export const RequestCard = memo(({ request, fork }: { request: Request; fork?: string }) => {
  const { id, run, label, conversation, ask } = request
  const guarded = useClickGuard<HTMLFieldSetElement>()
  const [answered, setAnswered] = useState(false)
  const [error, setError] = useState<string | null>(null)

  function send(answer: Answer) {
    setAnswered(true)
    engine.call('answer', { run, request: id, answer }).catch((failure) => {
      setAnswered(false)
      setError(messageOf(failure))
    })
  }

  return (
    <fieldset
      ref={guarded}
      aria-label={ask.kind === 'budget' ? TITLES.budget : `${TITLES[ask.kind]} from ${label}`}
      disabled={answered}
      className="flex min-w-0 flex-col gap-2 rounded-card border border-warn bg-warn-soft px-3 py-2.5"
    >
      <div className="flex flex-wrap items-baseline gap-x-2 text-muted text-sm">
        <span className="shrink-0 font-semibold text-warn">{TITLES[ask.kind]}</span>
        {ask.kind !== 'budget' && (
          <>
            {' from '}
            <RunLink run={{ key: run, conversation }} className="truncate font-medium text-accent">
              {label}
            </RunLink>
            {fork && <span className="truncate"> in the fork {fork}</span>}
          </>
        )}
        {ask.kind === 'approval' && (
          <span className="wrap-anywhere ml-auto">
            {ask.access.kind === 'command' ? 'runs in' : 'in'} {showInvisible(tildePath(ask.cwd))}
          </span>
        )}
      </div>
      {ask.kind === 'question' && <QuestionBody id={id} question={ask} onAnswer={send} />}
      {ask.kind === 'approval' && <ApprovalBody approval={ask} onAnswer={send} />}
      {ask.kind === 'workflow' && <WorkflowApprovalBody request={{ ...request, ask }} onAnswer={send} />}
      {ask.kind === 'budget' && <BudgetBody conversation={conversation} pause={ask} />}
      <ErrorText>{error}</ErrorText>
    </fieldset>
  )
})
