import { MAX_RESULT_BYTES } from '../../protocol/limits'
import type { Message } from '../../protocol/messages'
import { promptTokens } from '../../protocol/models'
import type { Run } from '../../protocol/runs'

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
