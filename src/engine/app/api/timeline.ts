import type { Lane, Span } from '../../../protocol/api/views'
import type { RunKey } from '../../../protocol/ids'
import { isLive } from '../../../protocol/runs'
import type { Moment } from '../../store/messages'
import type { Phase } from '../../store/runs'
import type { Core } from '../core'

function kindOf({ status, pause }: Phase): Span['kind'] {
  if (status === 'blocked' || pause === 'budget') return 'person'
  return status === 'queued' || status === 'waiting' ? status : 'paused'
}

/** Running time belongs to whatever produced the next message: the model for a reply, the tools for a result. */
function spansOf(phases: Phase[], moments: Moment[], now: number): Span[] {
  const spans: Span[] = []
  const add = (span: Span) => {
    const last = spans.at(-1)
    if (last?.kind === span.kind && last.to === span.from) last.to = span.to
    else if (span.to > span.from) spans.push(span)
  }
  const work = (moment: Moment | undefined) => (moment?.role === 'result' ? 'tools' : 'model')
  let next = 0
  for (const [index, phase] of phases.entries()) {
    const to = phases[index + 1]?.at ?? now
    let from = phase.at
    for (let moment = moments[next]; moment && moment.at <= to; moment = moments[++next]) {
      if (phase.status !== 'running') continue
      add({ kind: work(moment), from, to: moment.at, message: moment.id })
      from = moment.at
    }
    if (!isLive(phase)) continue
    const [last, coming] = [moments[next - 1], moments[next]]
    // The latest reply of a run that is still at work has calls, or the run would have moved on.
    const unfinished = !coming && last?.role === 'assistant' && index === phases.length - 1 ? 'tools' : work(coming)
    add({ kind: phase.status === 'running' ? unfinished : kindOf(phase), from, to, message: last?.id ?? null })
  }
  return spans
}

/** Where the time of a conversation and of each run below it went. */
export function timelineOf({ store }: Core, conversation: RunKey): Lane[] {
  const now = Date.now()
  const phases = Map.groupBy(store.runs.phasesIn(conversation), ({ run }) => run)
  return [...phases].map(([run, own]) => ({ run, spans: spansOf(own, store.messages.momentsOf(run), now) }))
}
