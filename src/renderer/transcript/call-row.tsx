import { useStore } from 'zustand'
import { callSubject } from '../../protocol/format'
import type { AssistantMessage, ResultMessage, ToolCall } from '../../protocol/messages'
import { isLive } from '../../protocol/runs'
import { oneLine, stripEscapes } from '../../protocol/text'
import { useTree } from '../conversation/tree'
import { PlainText } from '../markdown/clipped'
import { DiffCard } from './diff'
import { Fold } from './fold'
import type { History } from './history'
import { Images } from './images'
import { ReplyCost } from './reply-cost'

export interface CallProps {
  history: History
  call: ToolCall
  result: ResultMessage | undefined
  reply: AssistantMessage | undefined
}

const LIVE_LINES = 8

export function CallRow(props: CallProps) {
  const { history, call, result } = props
  const output = useStore(history.store, (state) => (result ? undefined : state.output[call.id]))
  const pending = useTree(({ runs, requests }) => {
    const run = runs.get(history.run)
    if (result || !run || !isLive(run)) return 'not run'
    if (requests.some((request) => request.run === run.key && request.callId === call.id)) return 'waiting for you'
    return run.status === 'paused' ? 'paused' : 'running'
  })
  const name = <span className="font-semibold">{call.name}</span>
  const subject = <span className="font-mono">{callSubject(call)}</span>

  if (result?.details?.diff) {
    return (
      <div className="py-1">
        <DiffCard
          title={
            <>
              {name}&ensp;{subject}
            </>
          }
          diffs={[result.details.diff]}
          lines={24}
        />
      </div>
    )
  }
  return (
    <>
      <Fold
        id={`${history.run}:${call.id}`}
        title={name}
        preview={subject}
        aside={result ? <Outcome result={result} /> : pending}
      >
        <CallDetails {...props} />
      </Fold>
      {output && (
        <div className="card mb-1.5 flex max-h-40 flex-col-reverse overflow-hidden px-3 py-1.5">
          <pre className="wrap-anywhere whitespace-pre-wrap text-muted text-sm">
            {stripEscapes(output).trimEnd().split('\n').slice(-LIVE_LINES).join('\n')}
          </pre>
        </div>
      )}
      <Images images={result?.images} />
    </>
  )
}

function Outcome({ result: { text, isError, details } }: { result: ResultMessage }) {
  if (isError) return <span className="text-danger">✕ {oneLine(details?.summary ?? text, 80)}</span>
  return oneLine(details?.summary ?? '', 80)
}

function describeInput({ name, input }: ToolCall): string {
  const { command, ...rest } = input
  return name === 'bash' && typeof command === 'string' && Object.keys(rest).length === 0
    ? `$ ${command}`
    : JSON.stringify(input, null, 2)
}

/** What was asked, what came back, and what the reply that asked cost. */
export function CallDetails({ call, result, reply }: CallProps) {
  return (
    <>
      <div className="card divide-y overflow-hidden font-mono text-sm *:max-h-80 *:overflow-y-auto *:px-3 *:py-2">
        <div className="text-muted">
          <PlainText text={describeInput(call)} />
        </div>
        {result && (
          <div className={result.isError ? 'text-danger' : ''}>
            <PlainText text={result.text || '(no output)'} />
          </div>
        )}
      </div>
      {reply && <ReplyCost reply={reply} />}
    </>
  )
}
