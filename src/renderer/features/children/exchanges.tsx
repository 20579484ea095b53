import { useStore } from 'zustand'
import type { RunView } from '../../../protocol/api/run-view'
import { callSubject } from '../../../protocol/format'
import type { RunKey } from '../../../protocol/ids'
import { callsOf, type StoredMessage, type ToolCall, textOf } from '../../../protocol/messages'
import { plural } from '../../../protocol/text'
import { useHistory } from '../../state/history'
import { PlainText } from '../../ui/markdown/clipped'
import { Markdown } from '../../ui/markdown/markdown'
import { FolderContext } from '../../ui/markdown/places'
import { ErrorText } from '../../ui/page'
import { ToolName } from '../calls/call-row'
import { SOURCES } from '../runs/status'

const STEPS_SHOWN = 3

type Turn = { id: number; title: string } & ({ said: string } | { reply: string } | { calls: ToolCall[] })

/** What a run was told and what it answered, with its calls in between gathered into one. */
function toTurns(run: RunKey, messages: StoredMessage[]): Turn[] {
  const turns: Turn[] = []
  for (const { id, message } of messages.filter((each) => each.run === run)) {
    if (message.role === 'user' && ['assignment', 'parent', 'person', 'fork'].includes(message.source))
      turns.push({ id, title: SOURCES[message.source], said: message.shown ?? message.text })
    if (message.role !== 'assistant') continue
    const [calls, last] = [callsOf(message), turns.at(-1)]
    if (calls.length === 0) turns.push({ id, title: 'Reply', reply: textOf(message) })
    else if (last && 'calls' in last) last.calls.push(...calls)
    else turns.push({ id, title: 'Steps', calls })
  }
  return turns
}

/** A child's history in brief, under its row. */
export function Exchanges({ run }: { run: RunView }) {
  const { messages, more, streaming, loaded, error } = useStore(useHistory(run.key).store)
  const turns = toTurns(run.key, messages)
  if (loaded && (more || turns.length === 0) && !turns.some((turn) => 'said' in turn))
    turns.unshift({ id: -1, title: SOURCES.assignment, said: run.task })
  if (streaming?.text) turns.push({ id: 0, title: 'Writing', reply: streaming.text })

  return (
    <FolderContext value={run.cwd}>
      <section
        aria-label={`Exchanges with ${run.label}`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
        tabIndex={0}
        className="max-h-72 overflow-y-auto border-t bg-canvas px-3 py-2 text-[13px] -outline-offset-2"
      >
        <dl className="grid grid-cols-[auto_minmax(0,1fr)] items-baseline gap-x-4 gap-y-1.5">
          {turns.map((turn) => (
            <div key={turn.id} className="contents">
              <dt className="text-muted text-sm">{turn.title}</dt>
              <dd>
                {'said' in turn && <PlainText text={turn.said} />}
                {'reply' in turn && <Markdown text={turn.reply} streaming={turn.id === 0} />}
                {'calls' in turn && <Calls calls={turn.calls} />}
              </dd>
            </div>
          ))}
        </dl>
        <ErrorText>{error}</ErrorText>
      </section>
    </FolderContext>
  )
}

/** The first and the last few. */
function Calls({ calls }: { calls: ToolCall[] }) {
  const between = calls.length - 2 * STEPS_SHOWN
  const line = (call: ToolCall) => (
    <p key={call.id}>
      <ToolName name={call.name} />
      &ensp;<span className="font-mono">{callSubject(call)}</span>
    </p>
  )
  return (
    <div className="text-sm *:truncate">
      {calls.slice(0, STEPS_SHOWN).map(line)}
      {between > 0 && <p className="text-muted">{plural(between, 'more step')}</p>}
      {calls.slice(STEPS_SHOWN).slice(-STEPS_SHOWN).map(line)}
    </div>
  )
}
