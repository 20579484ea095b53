import type { Usage } from '../../protocol/models'

interface Cacheable {
  type?: string
  cache_control?: { type: 'ephemeral' }
}

interface Turn {
  role: string
  content: Cacheable[]
}

export interface AnthropicPayload {
  tools?: Cacheable[]
  messages: Turn[]
  temperature?: number
  top_p?: number
}

interface StreamEvent {
  message?: { usage?: object }
  delta?: { stop_reason?: string }
}

export function adjustAnthropicPayload(payload: AnthropicPayload, topP: number | undefined): void {
  payload.messages = mergeTurns(payload.messages)
  addBreakpoints(payload)
  // The API takes one of the two.
  if (payload.temperature === undefined) payload.top_p = topP
}

/** The library sends results, and the text after them, as two user messages. */
function mergeTurns(turns: Turn[]): Turn[] {
  const merged: Turn[] = []
  for (const turn of turns) {
    const previous = merged.at(-1)
    if (previous?.role === turn.role) previous.content.push(...turn.content)
    else merged.push(turn)
  }
  return merged
}

/** The library marks the tools, the system prompt and the last block. Four marks are allowed. */
function addBreakpoints({ tools, messages }: AnthropicPayload): void {
  // A mark looks back only 20 blocks, fewer than a wide turn adds, so mark where the previous request ended.
  const previousEnd = messages.at(-3)?.content.at(-1)
  if (previousEnd) previousEnd.cache_control = { type: 'ephemeral' }

  // Sibling forks share the results and differ in the text after them. That is worth more than the tools alone.
  const lastResult = messages.at(-1)?.content.findLast((block) => block.type === 'tool_result')
  if (!lastResult || lastResult.cache_control) return
  lastResult.cache_control = { type: 'ephemeral' }
  delete tools?.at(-1)?.cache_control
}

/** Rewrites two valid events that the library would throw on. */
export function mendAnthropicEvent(event: unknown): void {
  const { message, delta } = event as StreamEvent
  if (message) message.usage ??= {}
  if (delta?.stop_reason === 'model_context_window_exceeded') delta.stop_reason = 'max_tokens'
}

/**
 * The same request as one that only reads its prompt from the cache. The API takes that neither streamed nor with a thinking
 * budget, and without the budget it would be another prompt.
 */
export function asRenewal(body: string): string {
  const payload = JSON.parse(body)
  if (payload.thinking?.type === 'enabled') throw new Error('A prompt with a thinking budget cannot be renewed')
  return JSON.stringify({ ...payload, max_tokens: 0, stream: false })
}

export function usageOfRenewal(body: string): Usage {
  const { usage } = JSON.parse(body)
  const count = (name: string) => Number(usage[`${name}_tokens`]) || 0
  return {
    input: count('input'),
    output: count('output'),
    cacheRead: count('cache_read_input'),
    cacheWrite: count('cache_creation_input'),
  }
}
