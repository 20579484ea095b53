import type { Api, ProviderStreams } from '@earendil-works/pi-ai'
import { Refusal } from '../../protocol/errors'

/** The library's APIs that the built-in providers use. */
const MODULES: Partial<Record<Api, () => Promise<unknown>>> = {
  'anthropic-messages': () => import('@earendil-works/pi-ai/api/anthropic-messages'),
  'openai-completions': () => import('@earendil-works/pi-ai/api/openai-completions'),
  'openai-responses': () => import('@earendil-works/pi-ai/api/openai-responses'),
  'google-generative-ai': () => import('@earendil-works/pi-ai/api/google-generative-ai'),
  'azure-openai-responses': () => import('@earendil-works/pi-ai/api/azure-openai-responses'),
  'google-vertex': () => import('@earendil-works/pi-ai/api/google-vertex'),
  'bedrock-converse-stream': () => import('@earendil-works/pi-ai/api/bedrock-converse-stream'),
  'mistral-conversations': () => import('@earendil-works/pi-ai/api/mistral-conversations'),
}

/**
 * The vendors' SDKs read these whatever they are passed, and would then send one provider's credentials to another,
 * log requests or change the address. Commands do not inherit the host's environment, so they lose nothing.
 */
const SDK_VARIABLES = [
  'ANTHROPIC_CUSTOM_HEADERS',
  'ANTHROPIC_LOG',
  'OPENAI_ADMIN_KEY',
  'OPENAI_CUSTOM_HEADERS',
  'OPENAI_LOG',
  'OPENAI_ORG_ID',
  'OPENAI_PROJECT_ID',
  'GOOGLE_GENAI_USE_ENTERPRISE',
  'GOOGLE_GENAI_USE_VERTEXAI',
]

const loaded = new Map<string, Promise<unknown>>()

export async function loadApi(api: string): Promise<ProviderStreams> {
  const load = MODULES[api]
  if (!load) throw new Refusal(`Offshoot cannot use the ${api} API. Choose a model from another provider.`)
  for (const name of SDK_VARIABLES) delete process.env[name]
  if (!loaded.has(api)) loaded.set(api, load())
  return (await loaded.get(api)) as ProviderStreams
}

/** Loads an API's code ahead of its first request. An API that has none, such as the tour's, is ignored. */
export async function preload(api: string): Promise<void> {
  await MODULES[api]?.()
}

export function isResponsesApi(api: string): boolean {
  return api.endsWith('openai-responses')
}
