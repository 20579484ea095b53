import type { Message, Prompt } from '../../protocol/messages'
import { type Price, promptTokens, type Spend, spendOf, type Usage } from '../../protocol/models'
import { contextAfter, estimateTokens, tokensIn } from './context-size'
import type { Attempt } from './generate'
import type { Session } from './session'

/** The shortest time for which providers keep a prompt in their cache. */
const CACHE_MS = 5 * 60_000

interface Sent {
  extra: Message[]
  instead?: Prompt
}

/**
 * What an attempt came to, or null if the provider did no work on it. Providers bill a reply that was cut off, yet send
 * its count only at the end, and some servers send none. What is missing is estimated from the size of the text.
 */
export function spendOfAttempt(session: Session, sent: Sent, attempt: Attempt, price: Price | null): Spend | null {
  const { usage, failure, outputBytes } = attempt
  if (usage && !failure) return spendOf(usage, price)
  if (!usage && wasTurnedAway(attempt)) return null
  const output = Math.max(usage?.output ?? 0, tokensIn(outputBytes))
  return { ...spendOf({ ...(usage ?? estimatePrompt(session, sent)), output }, price), estimated: 1 }
}

/** Some APIs open a stream only to refuse the request in it. */
function wasTurnedAway({ failure, begun, outputBytes }: Attempt): boolean {
  if (!failure || outputBytes) return false
  return !begun || !['aborted', 'transient', 'host-lost'].includes(failure.kind)
}

function estimatePrompt(session: Session, { extra, instead }: Sent): Omit<Usage, 'output'> {
  const history = instead ? estimateTokens(JSON.stringify(instead)) : session.run().contextTokens
  const cacheRead = instead ? 0 : Math.min(history, cachedTokens(session))
  return { input: extra.reduce(contextAfter, history) - cacheRead, cacheRead, cacheWrite: 0 }
}

/** The previous request's prompt, if the provider has shown that it caches and can still have it. */
function cachedTokens(session: Session): number {
  const { head, epoch } = session.run()
  const [last] = session.core.store.messages.sinceLast('assistant', head)
  if (last?.message.role !== 'assistant' || last.id < (epoch ?? 0) || Date.now() - last.at > CACHE_MS) return 0
  const { usage } = last.message
  return usage && usage.cacheRead + usage.cacheWrite > 0 ? promptTokens(usage) : 0
}
