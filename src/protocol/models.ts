export const THINKING_LEVELS = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const
export type Thinking = (typeof THINKING_LEVELS)[number]

export const MODEL_APIS = [
  'anthropic-messages',
  'openai-completions',
  'openai-responses',
  'google-generative-ai',
] as const

/** The built-in scripted model. It is its own reference, provider and API. */
export const TOUR = 'tour'

/** The provider that is paid for by a ChatGPT plan. */
export const CHATGPT = 'chatgpt-plan'

/** Whether a subscription pays for this model, so that its use has no price. */
export function isSubscription(ref: string): boolean {
  return ref.startsWith(`${CHATGPT}/`)
}

/** Dollars per million tokens. */
interface Rates {
  input: number
  output: number
  cacheRead: number
  cacheWrite: number
}

export interface Price extends Rates {
  /** A request with a longer prompt is charged at these rates, all of it. The highest tier that it passes counts. */
  tiers?: (Rates & { inputTokensAbove: number })[]
}

export interface Model {
  /** `provider/id`, as runs store it. */
  ref: string
  provider: string
  id: string
  name: string
  /** One of `MODEL_APIS`, `TOUR`, or another API of the model library for a built-in provider. */
  api: string
  baseUrl: string
  contextWindow: number
  maxTokens: number
  reasoning: boolean
  /** Set when it is not known whether it thinks. A level other than `off` is then sent, with this much room to reply. */
  thinksIfAsked?: { maxTokens: number }
  vision: boolean
  /** Null when unknown, which is never shown as $0. */
  price: Price | null
  /** The model library's own catalogue entry, or what is assumed of one, whose switches only the adapter reads. */
  native?: Record<string, unknown>
}

/** `input` leaves out cache reads and writes, so the prompt's size is the sum of all three. */
export interface Usage {
  input: number
  output: number
  cacheRead: number
  cacheWrite: number
}

/** What some model requests came to. */
export interface Spend extends Usage {
  costUsd: number
  /** Requests that `costUsd` leaves out, because their price or their usage is unknown. */
  unpriced: number
  /** Those of `unpriced` that a subscription paid for. Absent if none. */
  subscribed?: number
  /** Requests whose tokens, and so whose cost, are estimates: the provider's count was missing or cut off. */
  estimated: number
}

export const NO_SPEND: Spend = {
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  costUsd: 0,
  unpriced: 0,
  estimated: 0,
}

export function addSpend(a: Spend, b: Spend): Spend {
  const subscribed = (a.subscribed ?? 0) + (b.subscribed ?? 0)
  return {
    ...(subscribed > 0 && { subscribed }),
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
    costUsd: a.costUsd + b.costUsd,
    unpriced: a.unpriced + b.unpriced,
    estimated: a.estimated + b.estimated,
  }
}

export function promptTokens(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite
}

export function spendOf(usage: Usage | null, price: Price | null): Spend {
  if (!usage || !price) return { ...NO_SPEND, ...usage, unpriced: 1 }
  const passed = price.tiers?.filter((tier) => promptTokens(usage) > tier.inputTokensAbove)
  const rates = passed?.sort((a, b) => b.inputTokensAbove - a.inputTokensAbove)[0] ?? price
  const millionths =
    usage.input * rates.input +
    usage.output * rates.output +
    usage.cacheRead * rates.cacheRead +
    usage.cacheWrite * rates.cacheWrite
  return { ...NO_SPEND, ...usage, costUsd: millionths / 1e6 }
}
