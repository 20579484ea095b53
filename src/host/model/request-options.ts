import type { AnthropicMessagesCompat, Api, Model, SimpleStreamOptions, TranscriptContext } from '@earendil-works/pi-ai'
import { clampThinkingLevel } from '@earendil-works/pi-ai/models'
import { getOpenCodeSessionHeaders } from '@earendil-works/pi-ai/utils/identity'
import type { EpochMessage } from '../../protocol/messages'
import { type AnthropicPayload, adjustAnthropicPayload, mendAnthropicEvent } from './anthropic'
import { isResponsesApi } from './apis'
import { addSignatures, type ChatPayload, FOREIGN_CALL_SIGNATURE } from './chat-completions'
import { addOpenAiBreakpoints, type OpenAiPayload } from './openai-cache'

interface GeminiPayload {
  contents: { parts: { functionCall?: unknown; thoughtSignature?: string }[] }[]
  config: { topP?: number }
}

/** The epoch's model settings, and what each API needs beyond the library's defaults. */
export function requestOptions(
  model: Model<Api>,
  epoch: EpochMessage,
  context: TranscriptContext,
): SimpleStreamOptions {
  const level = clampThinkingLevel(model, epoch.thinking)
  const { temperature, topP } = acceptsSampling(model, level !== 'off') ? epoch : {}
  const shared: SimpleStreamOptions = {
    reasoning: level === 'off' ? undefined : level,
    temperature,
    sessionId: epoch.cacheKey,
    cacheRetention: 'short',
    maxRetries: 0,
    identity: { userAgent: { custom: 'Offshoot' } },
    headers: getOpenCodeSessionHeaders(model, epoch.cacheKey),
  }
  const samplingParams = topP === undefined ? undefined : { top_p: topP }
  switch (model.api) {
    case 'anthropic-messages':
      return {
        ...shared,
        onPayload: (payload) => adjustAnthropicPayload(payload as AnthropicPayload, topP),
        onProviderStreamEvent: mendAnthropicEvent,
      }
    case 'google-generative-ai':
    case 'google-vertex':
      return { ...shared, onPayload: (payload) => adjustGeminiPayload(payload as GeminiPayload, topP) }
    case 'mistral-conversations':
      return { ...shared, onPayload: (payload) => ({ ...(payload as object), topP }) }
    case 'openai-completions':
      return {
        ...shared,
        samplingParams,
        onPayload(payload) {
          addSignatures(payload as ChatPayload, context)
          addOpenAiBreakpoints(payload as OpenAiPayload)
        },
      }
    default:
      return { ...shared, samplingParams, onPayload: (payload) => addOpenAiBreakpoints(payload as OpenAiPayload) }
  }
}

/** Anthropic's and OpenAI's own APIs refuse a temperature or top-p from a model that is thinking. */
function acceptsSampling(model: Model<Api>, thinking: boolean): boolean {
  if ((model.compat as AnthropicMessagesCompat).supportsTemperature === false) return false
  return !thinking || !(model.api === 'anthropic-messages' || isResponsesApi(model.api))
}

function adjustGeminiPayload({ contents, config }: GeminiPayload, topP: number | undefined): void {
  config.topP = topP
  for (const { parts } of contents) {
    const firstCall = parts.find((part) => part.functionCall)
    if (firstCall) firstCall.thoughtSignature ??= FOREIGN_CALL_SIGNATURE
  }
}
