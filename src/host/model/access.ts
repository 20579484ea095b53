// What differs when a request is let in by a plan or by a cloud's credentials, and not by a plain key.
import type { Api, AssistantMessage, Model, SimpleStreamOptions } from '@earendil-works/pi-ai'
import type { ModelRequest } from '../../protocol/host'
import { isSubscription } from '../../protocol/models'
import type { Exchange } from './exchange'

/** Adjusts `model`, and returns the options to lay over `usual`. */
export function accessOptions(
  { model: { ref }, apiKey, aws, google }: ModelRequest,
  model: Model<Api>,
  usual: SimpleStreamOptions,
  exchange: Exchange,
): SimpleStreamOptions {
  if (aws) {
    const { region, accessKeyId = '', secretAccessKey = '', sessionToken = '' } = aws
    const env = {
      AWS_REGION: region,
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_SESSION_TOKEN: sessionToken,
      // Gateways and private endpoints often lack HTTP/2.
      AWS_BEDROCK_FORCE_HTTP1: '1',
    }
    // The AWS SDK makes its own requests. It would also repeat them, unseen by the budget and the rate limit.
    process.env.AWS_MAX_ATTEMPTS = '1'
    return { apiKey, env, fetch: undefined, signal: exchange.signal }
  }
  if (google) {
    const { project, location } = google
    const host = model.baseUrl.replace('{location}-', location === 'global' ? '' : `${location}-`)
    model.baseUrl = `${host.replace(/\/v1\w*$/, '')}/v1/projects/${project}/locations/${location}`
    return {
      fetch(url, init) {
        const headers = new Headers(init?.headers)
        headers.delete('x-goog-api-key')
        headers.set('authorization', `Bearer ${apiKey}`)
        return exchange.fetch(url, { ...init, headers })
      },
    }
  }
  if (!isSubscription(ref)) return {}
  return { onPayload: async (payload) => fitToPlan(((await usual.onPayload?.(payload, model)) ?? payload) as Payload) }
}

interface Payload {
  input: { role?: string }[]
  tools?: unknown[]
}

const NOT_FOR_PLANS = ['max_output_tokens', 'temperature', 'top_p', 'prompt_cache_retention', 'prompt_cache_options']

/** https://developers.openai.com/siwc/token-sharing-open-source/preview-limitations */
function fitToPlan({ input, tools, ...rest }: Payload): object {
  return {
    ...Object.fromEntries(Object.entries(rest).filter(([field]) => !NOT_FOR_PLANS.includes(field))),
    input: [
      ...(tools ? [{ type: 'additional_tools', role: 'developer', tools }] : []),
      ...input.map((item) => (item.role === 'system' ? { ...item, role: 'developer' } : item)),
    ],
  }
}

/** The HTTP status of a failure at Bedrock, or the one that an error in mid-stream stands for. Undefined if none came. */
export function bedrockStatus({ diagnostics, errorMessage = '' }: AssistantMessage): number | undefined {
  const details = diagnostics?.findLast(({ type }) => type === 'bedrock_response_failure')?.details
  if (/throttl/i.test(`${details?.errorCode} ${errorMessage}`)) return 429
  return details && Number(details.status ?? 200)
}
