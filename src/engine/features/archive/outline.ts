import { callSubject, formatCost, formatModel, formatTraffic } from '../../../protocol/format'
import { callsOf, type Image, type Message } from '../../../protocol/messages'
import { plural, stripEscapes } from '../../../protocol/text'
import type { Archive } from './format'

/** `prose` is Markdown and `plain` is not. `folded` is detail that a reader may open. */
export type Passage =
  | { kind: 'prose' | 'plain'; speaker: string; text: string; images?: Image[] }
  | { kind: 'folded'; title: string; text: string; images?: Image[] }

export interface Chapter {
  id: string
  title: string
  depth: number
  facts: string
  passages: Passage[]
}

const SPEAKERS = { person: 'Person', assignment: 'Assignment', parent: 'Caller', fork: 'Fork note' } as Record<
  string,
  string
>

function passagesOf(message: Message, subjects: Map<string, string>): Passage[] {
  if (message.role === 'epoch' || (message.role === 'user' && message.source === 'context')) return []
  if (message.role === 'result') {
    const title = `${message.isError ? 'Error from' : 'Result of'} ${message.tool} ${subjects.get(message.callId) ?? ''}`
    return [{ kind: 'folded', title, text: message.details?.diff ?? message.text, images: message.images }]
  }
  if (message.role === 'user') {
    const [speaker, text] = [SPEAKERS[message.source], message.shown ?? message.text]
    return [
      speaker
        ? { kind: 'plain', speaker, text, images: message.images }
        : { kind: 'folded', title: message.source, text },
    ]
  }
  for (const call of callsOf(message)) subjects.set(call.id, callSubject(call))
  return message.blocks.flatMap((block): Passage[] => {
    if (block.type === 'call')
      return [
        { kind: 'folded', title: `${block.name} ${callSubject(block)}`, text: JSON.stringify(block.input, null, 2) },
      ]
    if (!block.text.trim()) return []
    return [
      block.type === 'text'
        ? { kind: 'prose', speaker: 'Agent', text: block.text }
        : { kind: 'folded', title: 'Thinking', text: block.text },
    ]
  })
}

/** An archive as a reader goes through it: a chapter for each run, with inherited history only where it first appears. */
export function outline({ runs, messages }: Archive): Chapter[] {
  const byKey = new Map(runs.map((run) => [run.key, run]))
  const byRun = Map.groupBy(messages, ({ run }) => (byKey.has(run) ? run : runs[0]?.key))
  const depthOf = (key: Archive['runs'][number]['parent']): number =>
    key ? 1 + depthOf(byKey.get(key)?.parent ?? null) : 0
  return runs.map(({ key, id, label, parent, fork, status, reason, profile, turns, spend }) => {
    const subjects = new Map<string, string>()
    const source = fork && byKey.get(fork.source)
    const facts = [
      status,
      reason,
      source && `fork of ${source.id}`,
      formatModel(profile.model),
      plural(turns, 'turn'),
      formatTraffic(spend),
      formatCost(spend),
    ]
    const passages = (byRun.get(key) ?? []).flatMap(({ message }) => passagesOf(message, subjects))
    return {
      id,
      title: label,
      depth: depthOf(parent),
      facts: stripEscapes(facts.filter(Boolean).join(' · ')),
      passages: passages.map((passage) => ({ ...passage, text: stripEscapes(passage.text) })),
    }
  })
}
