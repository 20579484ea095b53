import type { AssistantMessage } from '@earendil-works/pi-ai'
import { isContextOverflow } from '@earendil-works/pi-ai/utils/overflow'
import type { ModelFailure, ModelRequest } from '../../protocol/host'
import { isSubscription } from '../../protocol/models'
import { oneLine } from '../../protocol/text'
import { bedrockStatus } from './access'
import type { Exchange } from './exchange'
import { readProviderError, retryAfterMs } from './provider-error'

type Verdict = [kind: ModelFailure['kind'], cause: string, nextStep: string]

const QUOTE_LENGTH = 400

/** The status that a code stands for. It outranks the real one: a spend cap comes as 429, an error event under 200. */
const STATUS_OF_CODE = new Map([
  // OpenRouter holds back credit for requests in flight, and frees it when they end.
  ['openrouter_in_flight_budget', 429],
  ['API_KEY_INVALID', 401],
  ['authentication_error', 401],
  ['billing_error', 402],
  ['billing_hard_limit_reached', 402],
  ['enforced_spend_limit_reached', 402],
  ['insufficient_quota', 402],
  ['usage_limit_reached', 402],
  ['context_length_exceeded', 413],
  ['exceed_context_size_error', 413],
  ['rate_limit_error', 429],
  ['rate_limit_exceeded', 429],
  ['overloaded_error', 529],
  ['server_is_overloaded', 529],
])

/** No API has a code for these. */
const REJECTED_THINKING =
  /signature|encrypted.content|`(redacted_)?thinking`.* block|'reasoning'.* item|reasoning_content/i
const NO_CREDIT = /credit balance is too low|reached your specified .*usage limits/i
const REFUSED_IMAGE = /image|vision|multi-?modal|media.type|content.* must be a string/i
const REFUSED_CONTENT = /content.(filter|policy|management|exists risk)|invalid_prompt|data_?inspection_?failed/i
/** A rate limit that lasts longer than this is an allowance that is used up. */
const LONGEST_WAIT_MS = 600_000
/** These two come as rate limits, though no wait would help. */
const OVER_ALLOWANCE = /request too large for .* tokens per min/i
const NO_QUOTA = /quota exceeded .*\blimit: 0\b/i

const PLAN_USED_UP = /^subscription_sharing_\w*usage_limit_exceeded$/

/** Groq checks the model's calls itself, and reports a bad one as a bad request. */
const BAD_GENERATION = ['tool_use_failed', 'output_parse_failed']
const UNTRUSTED_CERTIFICATE = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/

/** Says why an attempt that the library gave up on failed, and whether another could succeed. */
export function classifyFailure(request: ModelRequest, exchange: Exchange, output: AssistantMessage): ModelFailure {
  const { response, error } = exchange
  const reported = readProviderError(exchange.tail)
  const said = reported?.message ?? error?.code ?? output.errorMessage ?? ''
  const fail = ([kind, cause, nextStep]: Verdict) => ({
    kind,
    message: `${request.model.provider} ${cause}${quote(said, request.apiKey)}. ${nextStep}`,
  })
  if (request.aws) return fail(judgeBedrock(request, output))
  if (!exchange.sent) return fail(['fatal', 'could not be asked', 'Check its key and address in Settings.'])
  if (!response) return fail(judgeConnection(request, error?.code))

  const codes = reported?.codes ?? []
  if (codes.some((code) => PLAN_USED_UP.test(code)))
    return fail(['fatal', 'has reached its usage limit', 'See chatgpt.com/settings/usage, or choose another model.'])
  const given = (response.statusCode === 200 ? reported?.status : undefined) ?? response.statusCode ?? 200
  const status = codes.map((code) => STATUS_OF_CODE.get(code)).find(Boolean) ?? given
  if (status === 200 && response.headers['content-type']?.includes('html')) return fail(wrongAddress(request))
  if (status === 200 && /gzip|deflate|br|zstd/.test(response.headers['content-encoding'] ?? ''))
    return fail(['fatal', 'sent a compressed reply unasked', 'Turn compression off in the server or its proxy.'])
  if (codes.some((code) => BAD_GENERATION.includes(code)))
    return fail(['transient', 'sent a reply that cannot be used', 'Try again.'])
  const refused = status === 200 ? codes.includes('invalid_request_error') : status === 400 || status === 422
  if ((refused || status === 200 || status === 500) && isContextOverflow(output)) return fail(judgeStatus(request, 413))
  // A server without vision may answer with any of these.
  if ((refused || [404, 415, 500].includes(status)) && REFUSED_IMAGE.test(said) && hasImages(request))
    return fail(['image', 'refused an image', 'Choose a model that sees images.'])
  if (refused && REFUSED_CONTENT.test([said, ...codes].join(' ')))
    return fail(['content', 'refused the content of the request', 'Choose another model.'])
  if (refused && !NO_CREDIT.test(said)) return fail(judgeRefusal(request, said))
  if (status === 200) return fail(judgeStream(output, reported !== undefined))

  const wait = retryAfterMs(response.headers) ?? reported?.retryAfterMs
  const isUsedUp = refused || (status === 429 && (wait ?? 0) > LONGEST_WAIT_MS)
  const failure = fail(judgePlan(request, said) ?? judgeStatus(request, isUsedUp ? 402 : status))
  return wait === undefined || failure.kind === 'fatal' ? failure : { ...failure, retryAfterMs: wait }
}

function hasImages({ messages }: ModelRequest): boolean {
  return messages.some((message) => 'images' in message && message.images?.length)
}

function judgeBedrock(request: ModelRequest, output: AssistantMessage): Verdict {
  const status = bedrockStatus(output)
  if (status === undefined) return ['unreachable', 'could not be reached', 'Check the region and the network.']
  if (status === 401 || status === 403)
    return ['fatal', `denied access (HTTP ${status})`, `Check that your AWS credentials may use ${request.model.id}.`]
  if (status !== 429 && isContextOverflow(output)) return judgeStatus(request, 413)
  if (status === 400) return judgeRefusal(request, output.errorMessage ?? '')
  return status === 200 ? judgeStream(output, true) : judgeStatus(request, status)
}

function judgeConnection(request: ModelRequest, code: string | undefined): Verdict {
  if (code === 'ECONNRESET' || code === 'EPIPE')
    return ['transient', 'closed the connection without answering', 'Try again.']
  return ['unreachable', `could not be reached at ${address(request)}`, connectionAdvice(code)]
}

function connectionAdvice(code = ''): string {
  if (code === 'ERR_PROXY_TUNNEL')
    return 'The proxy did not let the request through: check HTTPS_PROXY and its password.'
  if (UNTRUSTED_CERTIFICATE.test(code))
    return "If you trust who signed its certificate, set NODE_EXTRA_CA_CERTS to that authority's PEM file."
  return 'Check the address, the network and that the server is running.'
}

function judgePlan({ model }: ModelRequest, said: string): Verdict | undefined {
  if (NO_QUOTA.test(said))
    return ['fatal', `gives this key no quota for ${model.id}`, 'Choose another model, or change your plan there.']
  if (!OVER_ALLOWANCE.test(said)) return undefined
  return [
    'fatal',
    'allows fewer tokens a minute than this one request needs',
    `Lower maxTokens for ${model.id}, compact the conversation, or change your plan there.`,
  ]
}

function judgeRefusal(request: ModelRequest, said: string): Verdict {
  if (REJECTED_THINKING.test(said))
    return ['signature', "rejected the model's earlier thinking", 'Try again without it.']
  return ['fatal', 'refused the request', `Check the settings for ${request.model.id}, or choose another model.`]
}

function judgeStream({ rawStopReason }: AssistantMessage, reported: boolean): Verdict {
  if (rawStopReason === 'MISSING_THOUGHT_SIGNATURE')
    return ['signature', "missed the model's earlier thinking", 'Try again without it.']
  if (reported) return ['transient', 'reported an error during its reply', 'Try again.']
  return ['transient', rawStopReason ? 'sent a reply that cannot be used' : 'broke off its reply', 'Try again.']
}

function judgeStatus(request: ModelRequest, status: number): Verdict {
  const { model, apiKey } = request
  switch (status) {
    case 401:
      if (request.google || isSubscription(model.ref))
        return ['fatal', 'rejected your sign-in (HTTP 401)', 'Sign in again.']
      return ['fatal', `${apiKey ? 'rejected the' : 'needs an'} API key (HTTP 401)`, 'Enter a valid key in Settings.']
    case 402:
      return [
        'usage-limit',
        'is out of credit, or at its usage or spending limit',
        'Add credit or raise the limit there, or choose another model.',
      ]
    case 403:
      return ['fatal', 'denied access (HTTP 403)', `Check that the API key may use ${model.id}.`]
    case 404:
      return [
        'fatal',
        `has no model ${model.id} at ${address(request)} (HTTP 404)`,
        'Check the model id and the base URL.',
      ]
    case 413:
      return [
        'overflow',
        `found the conversation too long for ${model.id}`,
        'Compact it, or choose a model with a larger window.',
      ]
    case 429:
      return ['rate-limit', 'is limiting the rate of requests (HTTP 429)', 'Wait, or run fewer subagents at once.']
  }
  // From a server of one's own, a 500 is usually about the request, and waiting would not mend it.
  if ((status > 501 && status !== 505) || (status === 500 && model.baseUrl.startsWith('https:')))
    return ['overloaded', `is overloaded or unavailable (HTTP ${status})`, 'Try again shortly.']
  if (status >= 500 || status === 408 || status === 409)
    return ['transient', `is unavailable (HTTP ${status})`, 'Try again shortly.']
  return wrongAddress(request, ` (HTTP ${status})`)
}

function wrongAddress(request: ModelRequest, note = ''): Verdict {
  return ['fatal', `did not answer as a model API at ${address(request)}${note}`, 'Check the base URL.']
}

/** Without any password or query that the configured address holds. */
function address({ model }: ModelRequest): string {
  const url = URL.parse(model.baseUrl)
  return url ? url.origin + url.pathname.replace(/\/$/, '') : 'its address'
}

/** Providers echo a bad key. It is removed before the text is cut, so that no part of it is left. */
export function quote(text: string, apiKey: string): string {
  const key = apiKey.trim()
  const line = oneLine(key ? text.replaceAll(key, '[key]') : text, QUOTE_LENGTH).replace(/\.$/, '')
  return line && `: ${line}`
}
