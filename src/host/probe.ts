import { messageOf } from '../protocol/errors'
import type { HostMethods } from '../protocol/host'
import { clientBaseUrl } from './model/library-model'

const TIMEOUT_MS = 10_000

/** Asks a model's server for its list of models, which costs nothing. It is done in a host to take the same proxy as a request. */
export async function probe({ model, apiKey }: HostMethods['probe']['params']): Promise<number> {
  const isAnthropic = model.api === 'anthropic-messages'
  const url = `${clientBaseUrl(model)}${isAnthropic ? '/v1' : ''}/models`
  const headers: Record<string, string> = isAnthropic
    ? { 'x-api-key': apiKey, 'anthropic-version': '2023-06-01' }
    : model.api === 'google-generative-ai'
      ? { 'x-goog-api-key': apiKey }
      : { authorization: `Bearer ${apiKey}` }
  try {
    // A redirect would take the key to another address.
    const response = await fetch(url, { headers, redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) })
    await response.body?.cancel()
    return response.status
  } catch (error) {
    throw new Error(`There is no answer from ${new URL(url).host}: ${messageOf((error as Error).cause ?? error)}`)
  }
}
