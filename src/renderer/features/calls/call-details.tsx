import type { ReactNode } from 'react'
import { formatCost, formatModel, formatTraffic } from '../../../protocol/format'
import type { AssistantMessage, ResultMessage, ToolCall } from '../../../protocol/messages'
import { isSubscription, NO_SPEND } from '../../../protocol/models'
import { Clipped, PlainText } from '../../ui/markdown/clipped'
import { Markdown } from '../../ui/markdown/markdown'
import { FileLink, linkPlaces } from '../../ui/markdown/places'
import { Facts } from '../../ui/section'
import { Coloured } from '../terminal/coloured'

export function ReplyCost({ reply: { model, usage, costUsd, estimated } }: { reply: AssistantMessage }) {
  const spend = {
    ...NO_SPEND,
    ...usage,
    costUsd: costUsd ?? 0,
    unpriced: Number(costUsd === null),
    subscribed: Number(isSubscription(model)),
    estimated: estimated ? 1 : 0,
  }
  const parts = [formatModel(model), usage && formatTraffic(spend), formatCost(spend)]
  return <span className="truncate text-muted text-xs">{parts.filter(Boolean).join(' · ')}</span>
}

const MAX_ARGUMENT = 20_000
const ROW_CHARS = 24

export interface Exchange {
  call: ToolCall
  result: ResultMessage | undefined
  /** The reply that made the call, if this is where its cost shows. */
  reply: AssistantMessage | undefined
}

/** What was asked, what came back, and what the reply that asked cost. */
export function CallDetails({ call, result, reply }: Exchange) {
  return (
    <>
      <div className="card divide-y overflow-hidden text-sm">
        {(!result || !fitsItsRow(call)) && (
          <Part>
            <Input call={call} />
          </Part>
        )}
        {result && (
          <Part>
            <Output name={call.name} result={result} />
          </Part>
        )}
      </div>
      {reply && <ReplyCost reply={reply} />}
    </>
  )
}

/** A lone short argument is in the row already. */
function fitsItsRow({ name, input }: ToolCall): boolean {
  const [first = '', ...others] = Object.values(input)
  return name !== 'bash' && others.length === 0 && typeof first === 'string' && first.length <= ROW_CHARS
}

function Part({ children }: { children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
    <div tabIndex={0} className="max-h-80 overflow-y-auto px-3 py-2 -outline-offset-2">
      {children}
    </div>
  )
}

function Input({ call: { name, input } }: { call: ToolCall }) {
  const { command, ...rest } = input
  const isCommand = name === 'bash' && typeof command === 'string'
  const facts = Object.entries(isCommand ? rest : input).map(([key, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2)
    return [key, text.length > MAX_ARGUMENT ? `${text.slice(0, MAX_ARGUMENT)}…` : text]
  })
  return (
    <>
      {isCommand && <PlainText text={`$ ${command}`} className="font-medium font-mono" />}
      <Facts facts={Object.fromEntries(facts)} />
    </>
  )
}

function Output({ name, result: { text, isError, details } }: { name: string; result: ResultMessage }) {
  if (!text) return <span className="text-muted">No output</span>
  if (name === 'bash') return <Coloured text={details?.styled ?? text} />
  if (isError) return <PlainText text={text} className="text-danger" />
  if (name === 'skill' || name === 'fetch') return <Markdown text={text} />
  if (name === 'ask_user') return <PlainText text={text} />
  const link = name === 'find' ? linkFiles : name === 'read' ? String : linkPlaces
  return (
    <Clipped text={name.startsWith('mcp__') ? indented(text) : text}>
      {(shown) => <pre className="wrap-anywhere whitespace-pre-wrap [tab-size:4]">{link(shown)}</pre>}
    </Clipped>
  )
}

/** The paths come first, and any notes after an empty line. */
function linkFiles(text: string): ReactNode {
  const [list = '', ...notes] = text.split('\n\n')
  if (list.startsWith('No files')) return text
  const links = list.split('\n').map((path) => (
    <div key={path}>
      <FileLink path={path}>{path}</FileLink>
    </div>
  ))
  return [...links, notes.join('\n\n')]
}

/** Servers often answer with JSON on one line. It stays as it is if parsing would change it, as with a very large number. */
function indented(text: string): string {
  try {
    const value = JSON.parse(text)
    return JSON.stringify(value) === text.trim() ? JSON.stringify(value, null, 2) : text
  } catch {
    return text
  }
}
