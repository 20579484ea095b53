import { SquareArrowOutUpRight } from 'lucide-react'
import { useStore } from 'zustand'
import { callSubject } from '../../../protocol/format'
import type { ResultMessage, ToolCall } from '../../../protocol/messages'
import { askersOf } from '../../../protocol/requests'
import { isLive } from '../../../protocol/runs'
import { oneLine, plural, showInvisible } from '../../../protocol/text'
import type { History } from '../../state/history'
import { useTree } from '../../state/tree'
import { IconButton } from '../../ui/button'
import { DiffCard, firstChangedLine } from '../../ui/diff'
import { Fold } from '../../ui/fold'
import { Images } from '../../ui/images'
import { FileLink, useOpenPlace } from '../../ui/markdown/places'
import { RunningCommand } from '../terminal/running-command'
import { CallDetails, type Exchange } from './call-details'
import { TodoList } from './todo-list'

interface CallProps extends Exchange {
  history: History
}

/** Calls whose subject is a sentence rather than code. */
const IN_WORDS = ['ask_user', 'fork', 'subagent', 'history']

export function CallRow(props: CallProps) {
  const { history, call, result } = props
  const output = useStore(history.store, (state) => (result ? undefined : state.output[call.id]))
  const pending = useTree(({ runs, requests }) => {
    const run = runs.get(history.run)
    if (result || !run || !isLive(run)) return 'not run'
    if (requests.flatMap(askersOf).some((request) => request.run === run.key && request.callId === call.id))
      return 'waiting for you'
    return run.status === 'paused' ? 'paused' : 'running'
  })
  const open = useOpenPlace()
  const { path, diff } = result?.details ?? {}
  const subject = (
    <span className={IN_WORDS.includes(call.name) ? '' : 'font-mono'}>{showInvisible(subjectOf(call))}</span>
  )

  if (call.name === 'todo' && result && !result.isError) return <TodoList text={result.text} />
  if (path && diff) {
    const title = (
      <>
        <ToolName name={call.name} />
        &ensp;
        <FileLink path={path} line={firstChangedLine(diff)}>
          {subject}
        </FileLink>
      </>
    )
    return (
      <div className="py-1">
        <DiffCard title={title} diffs={[diff]} lines={24} />
      </div>
    )
  }
  return (
    <>
      <Fold
        id={`${history.run}:${call.id}`}
        title={<ToolName name={call.name} />}
        preview={subject}
        aside={result ? <Outcome result={result} /> : pending}
        action={
          open &&
          path &&
          !result?.isError && (
            <IconButton
              icon={SquareArrowOutUpRight}
              label="Open in the editor"
              onClick={() => open({ path, line: Number(call.input.offset) })}
            />
          )
        }
      >
        <CallDetails {...props} />
      </Fold>
      {pending === 'running' && (output || call.name === 'bash') && (
        <RunningCommand run={history.run} callId={call.id} output={output} />
      )}
      <Images images={result?.images} />
    </>
  )
}

/** A server's tool is named with its server, without the prefix that only the model needs. */
export function ToolName({ name }: { name: string }) {
  const [, server, tool = name] = /^(?:mcp|acp)__(.+?)__(.+)$/.exec(name) ?? []
  return (
    <span title={name} className="font-sans font-semibold">
      {server && <span className="font-normal text-muted">{server} › </span>}
      {tool}
    </span>
  )
}

function subjectOf(call: ToolCall): string {
  const { action, ids, name, file, job, stop, steps } = call.input
  const words = (...parts: unknown[]) => oneLine(parts.flat().filter(Boolean).join(' '), 160)
  if (call.name === 'subagents') return words(action, ids)
  if (call.name === 'workflow' && Array.isArray(steps)) return words(name ?? plural(steps.length, 'step'))
  if (call.name === 'skill') return words(name, file)
  if (call.name === 'bash' && job) return words(stop ? 'stop' : call.input.waitSeconds ? 'wait for' : 'read', job)
  return callSubject(call) || (Object.keys(call.input).length > 0 ? words(JSON.stringify(call.input)) : '')
}

function Outcome({ result: { text, isError, details } }: { result: ResultMessage }) {
  if (isError) return <span className="text-danger">✕ {oneLine(details?.summary ?? text, 80)}</span>
  return oneLine(details?.summary ?? '', 80)
}
