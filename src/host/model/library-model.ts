import type { Api, Model as LibraryModel, TranscriptContext } from '@earendil-works/pi-ai'
import { estimateContextTokens } from '@earendil-works/pi-ai/utils/estimate'
import type { Model, Thinking } from '../../protocol/models'
import { isResponsesApi } from './apis'
import { chatCompat } from './chat-completions'

/** Providers count a prompt up to this much higher than the estimate. */
const ESTIMATE_MARGIN = 1.15
/** Enough for the smallest thinking budget and an answer. Where even this does not fit, an overflow error is right. */
const MIN_OUTPUT_TOKENS = 2048

/**
 * Within an epoch the prompt, tools and effort never change, so the library's ways to change them mid-conversation
 * would only put unstored messages into the prefix. Threads resend by themselves, and fallbacks bill another model.
 */
const PLAIN_REQUESTS = {
  supportsMidConvoEffort: false,
  supportsMidConvoSystemMessages: false,
  supportsMessageThreads: false,
  allowedFallbackModels: [],
}

export function toLibraryModel(model: Model, thinking: Thinking, context: TranscriptContext): LibraryModel<Api> {
  const native: Partial<LibraryModel<Api>> = model.native ?? {}
  const baseUrl = model.baseUrl === native.baseUrl ? model.baseUrl : clientBaseUrl(model)
  const room = model.contextWindow - Math.ceil(estimateContextTokens(context).tokens * ESTIMATE_MARGIN)
  // Some hosted look-alikes of OpenAI refuse fields that they do not know; self-hosted servers and proxies do not.
  const cacheKey = baseUrl.startsWith('http:') && { promptCacheKeyMode: 'enabled' as const }
  // Only with this does the library say `strict: false`, without which a server makes every optional field required.
  const strictness = isResponsesApi(model.api) && { supportsStrictMode: true }
  const chat = model.api === 'openai-completions' && chatCompat(model)
  const asked = thinking === 'off' ? undefined : model.thinksIfAsked
  return {
    ...native,
    id: model.id,
    name: model.name,
    api: model.api,
    provider: model.provider,
    baseUrl,
    reasoning: model.reasoning || !!asked,
    input: model.vision ? ['text', 'image'] : ['text'],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    maxTokens: Math.min((asked ?? model).maxTokens, Math.max(room, MIN_OUTPUT_TOKENS)),
    // Turns off the library's own fitting, which leaves a small window a single token to answer in.
    contextWindow: 0,
    compat: { ...cacheKey, ...chat, ...native.compat, ...strictness, ...PLAIN_REQUESTS },
  }
}

/** Turns an address as people type it, with or without a version or the endpoint, into what the API's client expects. */
export function clientBaseUrl({ api, baseUrl }: Model): string {
  const base = baseUrl.replace(/\/+$/, '').replace(/\/(chat\/completions|responses|messages|models)$/, '')
  if (api === 'anthropic-messages' || api === 'mistral-conversations') return base.replace(/\/v1$/, '')
  if (api === 'bedrock-converse-stream') return base
  const hasPath = new URL(base).pathname !== '/'
  return hasPath ? base : `${base}/${api === 'google-generative-ai' ? 'v1beta' : 'v1'}`
}
