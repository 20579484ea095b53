import type { RunKey } from '../../protocol/ids'
import { callsOf, type EpochMessage, type Message, type ToolCall, type ToolResult } from '../../protocol/messages'
import type { Run } from '../../protocol/runs'
import { clip } from '../../system/clip'
import type { Core } from '../app/core'
import { contextAfter, estimateTokens, resultLimit } from './context-size'
import type { BuiltPrompt } from './prompt'
import type { Call } from './tool'

// All but `openCalls` work inside a write.

export function append({ store }: Core, key: RunKey, message: Message, patch?: (run: Run) => Partial<Run>): Run {
  return store.runs.update(key, (run) => {
    const head = store.messages.insert(run, message)
    const epoch = message.role === 'epoch' ? head : run.epoch
    return { head, epoch, contextTokens: contextAfter(run.contextTokens, message), ...patch?.(run) }
  })
}

/** Opens an epoch for the run's profile as it is now. */
export function openEpoch(core: Core, run: Run, { prompt, instructions, contextWindow }: BuiltPrompt): void {
  const { messages } = core.store
  const { agent, model, thinking, temperature, topP } = run.profile
  const previous = run.epoch === null ? undefined : messages.epoch(run.epoch)
  const epoch: EpochMessage = {
    role: 'epoch',
    reason: previous ? 'change' : 'start',
    prompt: messages.savePrompt(prompt),
    instructions,
    ...{ agent, model, thinking, temperature, topP },
    cacheKey: previous?.cacheKey ?? `${run.tree}-${run.id}`,
  }
  const contextTokens = previous ? run.contextTokens : estimateTokens(JSON.stringify(prompt))
  append(core, run.key, epoch, () => ({ profileChanged: false, contextWindow, contextTokens }))
}

/** Opens an epoch like the present one. */
export function renewEpoch(core: Core, run: Run, reason: 'compaction' | 'recovery'): void {
  const { messages } = core.store
  const epoch = { ...messages.epoch(run.epoch), reason }
  const emptied = () => ({ contextTokens: estimateTokens(JSON.stringify(messages.prompt(epoch.prompt))) })
  append(core, run.key, epoch, reason === 'compaction' ? emptied : undefined)
}

/** The calls of the latest reply that have no result yet. */
export function openCalls({ store }: Core, run: Run): ToolCall[] {
  const [reply, ...rest] = store.messages.sinceLast('assistant', run.head).map(({ message }) => message)
  if (reply?.role !== 'assistant') return []
  const answered = new Set(rest.map((message) => message.role === 'result' && message.callId))
  return callsOf(reply).filter((call) => !answered.has(call.id))
}

export function closeOpenCalls(core: Core, run: Run, resultOf: (call: ToolCall) => ToolResult): void {
  for (const call of openCalls(core, run)) finishCall(core, run.key, call, resultOf(call))
}

/**
 * Every result passes through here: it is cleared of keys, and of all secrets unless the call was approved, fitted to the run's
 * context, and closes its call.
 */
export function finishCall(core: Core, key: RunKey, call: ToolCall & Pick<Call, 'secrets'>, result: ToolResult): void {
  const { store, config } = core
  const redacted = config.redact(call.secrets ? config.redactUnapproved(result.text, call.secrets) : result.text)
  const text = clip(redacted, resultLimit(store.runs.get(key)))
  const details = result.details && { ...result.details }
  if (details?.diff) details.diff = config.redact(details.diff)
  // An escape can split a key, so that it would not be found there.
  if (details && redacted !== result.text) details.styled = undefined
  append(core, key, { ...result, text, details, role: 'result', callId: call.id, tool: call.name })
  store.journal.finish(key, call.id)
  store.requests.withdrawAll(key, call.id)
  if (details?.path && details.stamp) store.stamps.set(key, details.path, details.stamp)
}
