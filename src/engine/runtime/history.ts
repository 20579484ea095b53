import type { RunKey } from '../../protocol/ids'
import { MAX_RESULT_BYTES } from '../../protocol/limits'
import type { EpochMessage, Message } from '../../protocol/messages'
import { promptTokens } from '../../protocol/models'
import type { Run, RunPatch } from '../../protocol/runs'
import type { Tx } from '../store/store'
import type { BuiltPrompt } from './prompt'

export function append(tx: Tx, key: RunKey, message: Message, patch?: (run: Run) => RunPatch): Run {
  return tx.runs.update(key, (run) => {
    const head = tx.messages.insert(run, message)
    const epoch = message.role === 'epoch' ? head : run.epoch
    return { head, epoch, contextTokens: contextAfter(run.contextTokens, message), ...patch?.(run) }
  })
}

/** Opens an epoch for the run's profile as it is now. */
export function openEpoch(tx: Tx, run: Run, { prompt, instructions, contextWindow }: BuiltPrompt): void {
  const { messages } = tx
  const { agent, model, thinking, temperature, topP } = run.profile
  const previous = run.epoch === null ? undefined : messages.epoch(run.epoch)
  const hash = messages.savePrompt(prompt)
  const epoch: EpochMessage = {
    role: 'epoch',
    reason: previous ? 'change' : 'start',
    prompt: hash,
    instructions,
    ...{ agent, model, thinking, temperature, topP },
    cacheKey: previous?.cacheKey ?? `${run.tree}-${hash.slice(0, 12)}`,
  }
  const contextTokens = previous ? run.contextTokens : estimateTokens(JSON.stringify(prompt))
  append(tx, run.key, epoch, () => ({ profileChanged: false, contextWindow, contextTokens }))
}

/** Opens an epoch like the present one. */
export function renewEpoch(
  tx: Tx,
  run: Run,
  reason: 'compaction' | 'recovery',
  setAside?: EpochMessage['setAside'],
): void {
  const { messages } = tx
  const epoch = { ...messages.epoch(run.epoch), reason, setAside }
  const emptied = () => ({ contextTokens: estimateTokens(JSON.stringify(messages.prompt(epoch.prompt))) })
  append(tx, run.key, epoch, reason === 'compaction' ? emptied : undefined)
}

const BYTES_PER_TOKEN = 4
const TOKENS_PER_IMAGE = 1500

export function tokensIn(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN)
}

export function estimateTokens(text: string): number {
  return tokensIn(Buffer.byteLength(text))
}

/** The size of a context once `message` has joined it: the provider's count where there is one, else an estimate. */
export function contextAfter(tokens: number, message: Message): number {
  if (message.role === 'epoch') return tokens
  if (message.role !== 'assistant')
    return tokens + estimateTokens(message.text) + (message.images?.length ?? 0) * TOKENS_PER_IMAGE
  const { usage, estimated, blocks } = message
  const prompt = usage ? promptTokens(usage) : 0
  if (usage && prompt && !estimated) return prompt + usage.output
  return (prompt || tokens) + estimateTokens(JSON.stringify(blocks))
}

/** About how many bytes of text fill this share of the run's context window. An unknown one sets no bound. */
export function bytesIn(run: Run, share: number): number {
  return Math.floor((run.contextWindow || Infinity) * share * BYTES_PER_TOKEN)
}

/** The most text that a run gets at once, from one tool call or one delivery of reports. */
export function resultLimit(run: Run): number {
  return Math.min(MAX_RESULT_BYTES, bytesIn(run, 0.25))
}
