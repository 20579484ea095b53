// Each request in flight reserves the most that it can cost, and another starts only while the budget is not used up by
// what is spent and reserved. So only the last request to start can take the total past the limit.
import { type Budget, reachedLimits, remaining } from '../../../protocol/budget'
import { addSpend, type Model, NO_SPEND, type Spend, spendOf, type Thinking } from '../../../protocol/models'
import { budgetTokens } from '../../../protocol/runs'

/** Providers may count a prompt this much higher than we do. */
const PROMPT_MARGIN = 1.2
/** However little is left, a reply gets this much room beside its thinking. */
const MIN_ANSWER_TOKENS = 2048
/** What the model library allots to each level. With less room it would lower that, which also empties the prompt cache. */
const THINKING_TOKENS: Record<Thinking, number> = {
  off: 0,
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 16_384,
  max: 16_384,
}

/** What is known of a request before it is sent. */
export interface PlannedRequest {
  model: Model
  thinking: Thinking
  promptTokens: number
  /** It was cut off at its share of the budget before, so it now gets all the output that the model allows. */
  needsFullOutput: boolean
}

export interface Reservation {
  /** Set if the reply must stop short of the model's own limit to stay within what is reserved. */
  outputLimit: number | undefined
  /** To be called once the request's real cost is in the store. */
  release(): void
}

interface Circumstances {
  budget: Budget
  longestReply: number
  /** How many of the tree's runs could have a request in flight at once. */
  concurrency: number
}

/** A cache can have expired, so none of the prompt counts as cached. */
function worstCost({ model: { price }, promptTokens }: PlannedRequest, output: number): Spend {
  const prompt = Math.ceil(promptTokens * PROMPT_MARGIN)
  const dearest = price && price.cacheWrite > price.input ? 'cacheWrite' : 'input'
  return spendOf({ input: 0, cacheRead: 0, cacheWrite: 0, output, [dearest]: prompt }, price)
}

/** The output tokens that the request can pay for with one of `shares` equal parts of what is left. */
function affordableOutput(request: PlannedRequest, budget: Budget, shares: number): number {
  const left = remaining(budget)
  const prompt = worstCost(request, 0)
  const usdPerToken = worstCost(request, 1).costUsd - prompt.costUsd
  const inUsd = usdPerToken > 0 ? (left.usd / shares - prompt.costUsd) / usdPerToken : Infinity
  return Math.floor(Math.min(inUsd, left.tokens / shares - budgetTokens(prompt)))
}

/** By tree. They end with the engine that drives it. What a request has cost by then is in its run's `inFlight`. */
export class Reservations {
  private readonly inFlight = new Map<string, Set<{ cost: Spend }>>()

  hasRoom(tree: string, budget: Budget): boolean {
    return reachedLimits(this.withReserved(tree, budget)).length === 0
  }

  /**
   * A model's longest reply can cost dollars, and reserving that would make small requests queue. So while other runs may
   * want to start too, a reply is limited to its share of what is left.
   */
  reserve(tree: string, request: PlannedRequest, { budget, longestReply, concurrency }: Circumstances): Reservation {
    const { model, thinking, needsFullOutput } = request
    const held = this.inFlight.get(tree) ?? new Set()
    const shares = concurrency - held.size
    const thinks = thinking !== 'off' && (model.reasoning || model.thinksIfAsked)
    const fullOutput = ((thinks && model.thinksIfAsked) || model).maxTokens
    const least = Math.max(MIN_ANSWER_TOKENS + (thinks ? THINKING_TOKENS[thinking] : 0), 2 * longestReply)
    const share =
      needsFullOutput || shares <= 1
        ? Infinity
        : Math.max(least, affordableOutput(request, this.withReserved(tree, budget), shares))
    // Some servers write more than they are allowed to.
    const entry = { cost: worstCost(request, Math.max(Math.min(share, fullOutput), longestReply)) }
    this.inFlight.set(tree, held.add(entry))
    return {
      outputLimit: share < fullOutput ? share : undefined,
      release: () => {
        if (held.delete(entry) && !held.size) this.inFlight.delete(tree)
      },
    }
  }

  private withReserved(tree: string, budget: Budget): Budget {
    const reserved = [...(this.inFlight.get(tree) ?? [])].reduce((sum, { cost }) => addSpend(sum, cost), NO_SPEND)
    return { ...budget, spend: addSpend(budget.spend, reserved) }
  }
}

/** The topic that is woken when one of the tree's reservations ends. */
export const releasedIn = (tree: string) => `reservations of ${tree}`
