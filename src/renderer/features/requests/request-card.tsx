import { memo, useLayoutEffect, useRef, useState } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { limitFigures } from '../../../protocol/budget'
import { messageOf } from '../../../protocol/errors'
import { type RunKey, treeOf } from '../../../protocol/ids'
import {
  type Answer,
  askerNames,
  askersOf,
  type BudgetPause,
  type Question,
  type Request,
} from '../../../protocol/requests'
import { showInvisible, stripEscapes } from '../../../protocol/text'
import { engine, tildePath } from '../../client/engine'
import { useQuery } from '../../client/use-query'
import { useDraft } from '../../state/drafts'
import { useTree, workOf } from '../../state/tree'
import { Button } from '../../ui/button'
import { forgetKept, KeptFor, useKept } from '../../ui/kept'
import { Markdown } from '../../ui/markdown/markdown'
import { ErrorText } from '../../ui/page'
import { showFailure } from '../../ui/toast'
import { BudgetForm } from '../budget/budget'
import { RunLink } from '../runs/run-link'
import { WorkflowApprovalBody } from '../workflow/workflow-approval'
import { ApprovalBody } from './approval-body'

/** The open requests of all the work that a conversation set off, oldest first. A child has none: its conversation shows them. */
export function useRequests({ key, kind }: RunView): Request[] {
  return useTree((tree) => {
    if (kind !== 'conversation' || tree.requests.length === 0) return []
    const work = new Set(workOf(tree, key).map((run) => run.key))
    return tree.requests.filter(({ conversation, ask }) => work.has(conversation) || ask.kind === 'budget')
  })
}

/** About how long a person needs to notice that what is under the pointer has changed. */
const GUARD_MS = 400

/**
 * Makes an element ignore the pointer for a moment after it appears or the layout moves it, so that a click aimed at
 * what was there before cannot land on it. Scrolling by itself does not count as moving.
 */
function useClickGuard<Target extends HTMLElement>() {
  const ref = useRef<Target>(null)
  useLayoutEffect(() => {
    const element = ref.current
    if (!element) return
    let timer: ReturnType<typeof setTimeout> | undefined
    let last: DOMRect | undefined
    const note = () => {
      last = element.getBoundingClientRect()
    }

    function guardIfMoved() {
      const before = last
      note()
      if (!element || (before && last && Math.hypot(before.x - last.x, before.y - last.y) < 4)) return
      element.style.pointerEvents = 'none'
      clearTimeout(timer)
      timer = setTimeout(() => element.style.removeProperty('pointer-events'), GUARD_MS)
    }

    // Whatever moves it changes the size of an ancestor, or swaps one of its siblings for another.
    const sizes = new ResizeObserver(guardIfMoved)
    for (let node = element.parentElement; node; node = node.parentElement) sizes.observe(node)
    const siblings = new MutationObserver(guardIfMoved)
    if (element.parentElement) siblings.observe(element.parentElement, { childList: true })
    addEventListener('scroll', note, true)
    guardIfMoved()
    return () => {
      sizes.disconnect()
      siblings.disconnect()
      removeEventListener('scroll', note, true)
      clearTimeout(timer)
    }
  }, [])
  return ref
}

function BudgetBody({ conversation, pause }: { conversation: RunKey; pause: BudgetPause }) {
  // The card also shows away from its conversation. No run is newer than this, so only the budget is read.
  const { data, error } = useQuery('tree', { run: conversation, since: Number.MAX_SAFE_INTEGER }, ({ trees }) =>
    trees.includes(treeOf(conversation)),
  )
  if (!data) return <ErrorText>{error}</ErrorText>
  const { spent, usedOfLimit, suggested } = limitFigures(data.budget, pause.exceeded)

  return (
    <>
      <p>
        This work has used {usedOfLimit}, so it is paused. Nothing is lost. A new amount also holds for later messages.
      </p>
      <BudgetForm
        unit={pause.exceeded}
        spent={spent}
        suggested={suggested}
        onSet={(total) => engine.call('setBudget', { run: conversation, [pause.exceeded]: total })}
        action="Continue"
      >
        <Button onClick={() => engine.call('stop', { run: conversation }).catch(showFailure)}>Stop here</Button>
      </BudgetForm>
    </>
  )
}

interface Props {
  /** The conversation, if it is a subagent that asks: its message box then does not answer by itself. */
  box?: RunKey
  question: Question
  onAnswer: (answer: Answer) => void
}

/** Offers what is being typed in a message box as the answer. */
function AnswerFromBox({ box, onUse }: { box: RunKey; onUse: (text: string) => void }) {
  const [{ text }, setDraft] = useDraft(box)
  if (!text.trim()) return null
  function move() {
    setDraft({ text: '' })
    onUse(text)
  }
  return <Button onClick={move}>Answer with my message</Button>
}

function QuestionBody({ box, question: { question, options }, onAnswer }: Props) {
  const [typed, setTyped] = useKept('answer', '')
  return (
    <>
      <Markdown text={question} />
      <form
        className="flex flex-wrap items-center gap-2"
        onSubmit={(event) => {
          event.preventDefault()
          if (typed.trim()) onAnswer({ kind: 'text', text: typed })
        }}
      >
        {[...new Set(options)].map((text) => (
          <Button
            key={text}
            className="wrap-anywhere max-w-full py-0.5 text-left"
            onClick={() => onAnswer({ kind: 'text', text })}
          >
            {stripEscapes(text)}
          </Button>
        ))}
        <span className="flex min-w-44 flex-1 gap-2">
          <input
            aria-label="Answer"
            placeholder={options.length > 0 ? 'or type an answer…' : 'Type an answer…'}
            value={typed}
            onChange={({ target }) => setTyped(target.value)}
            className={`field h-[26px] flex-1 ${options.length > 0 ? 'not-focus:placeholder-shown:border-transparent not-focus:placeholder-shown:bg-transparent' : ''}`}
          />
          {typed.trim() && (
            <Button type="submit" variant="primary">
              Reply
            </Button>
          )}
        </span>
        {box && !typed && (
          <AnswerFromBox
            box={box}
            onUse={(text) => {
              setTyped(text)
              onAnswer({ kind: 'text', text })
            }}
          />
        )}
        <Button
          variant="ghost"
          title="The agent goes on by its own judgement"
          onClick={() => onAnswer({ kind: 'deny' })}
        >
          Decline
        </Button>
      </form>
    </>
  )
}

const NAMED_ASKERS = 5
const TITLES = { question: 'Question', approval: 'Approval', workflow: 'Approval', budget: 'Budget reached' }

/**
 * One open request. It never takes focus, and it sends at most one answer.
 * `fork` names the conversation that it comes from, where that is not the one on show.
 */
export const RequestCard = memo(({ request, fork }: { request: Request; fork?: string }) => {
  const { id, run, conversation, ask } = request
  const askers = askersOf(request)
  const guarded = useClickGuard<HTMLFieldSetElement>()
  const [answered, setAnswered] = useState(false)
  const [error, setError] = useState<string | null>(null)

  function send(answer: Answer) {
    setAnswered(true)
    engine.call('answer', { run, request: id, answer }).then(
      () => forgetKept([run, id]),
      (failure) => {
        setAnswered(false)
        setError(messageOf(failure))
      },
    )
  }

  return (
    <fieldset
      ref={guarded}
      data-request
      aria-label={ask.kind === 'budget' ? TITLES.budget : `${TITLES[ask.kind]} from ${askerNames(request)}`}
      disabled={answered}
      className="flex min-w-0 flex-col gap-2 rounded-card border border-warn bg-warn-soft px-3 py-2.5"
    >
      <div className="flex flex-wrap items-baseline gap-x-2 text-muted text-sm">
        <span className="shrink-0 font-semibold text-warn">{TITLES[ask.kind]}</span>
        {ask.kind !== 'budget' && (
          <>
            {' from '}
            {askers.slice(0, NAMED_ASKERS).map((asker) => (
              <RunLink
                key={asker.id}
                run={{ key: asker.run, conversation }}
                className="truncate font-medium text-accent"
              >
                {asker.label}
              </RunLink>
            ))}
            {askers.length > NAMED_ASKERS && <span>and {askers.length - NAMED_ASKERS} more</span>}
            {askers.length > 1 && <span>· one answer for all {askers.length}</span>}
            {fork && <span className="truncate"> in the fork {fork}</span>}
          </>
        )}
        {ask.kind === 'approval' && (
          <span className="wrap-anywhere ml-auto">
            {ask.access.kind === 'command' ? 'runs in' : 'in'} {showInvisible(tildePath(ask.cwd))}
          </span>
        )}
      </div>
      <KeptFor value={[run, id]}>
        {ask.kind === 'question' && (
          <QuestionBody box={run === conversation ? undefined : conversation} question={ask} onAnswer={send} />
        )}
        {ask.kind === 'approval' && <ApprovalBody approval={ask} onAnswer={send} />}
        {ask.kind === 'workflow' && <WorkflowApprovalBody request={{ ...request, ask }} onAnswer={send} />}
        {ask.kind === 'budget' && <BudgetBody conversation={conversation} pause={ask} />}
      </KeptFor>
      <ErrorText>{error}</ErrorText>
    </fieldset>
  )
})
