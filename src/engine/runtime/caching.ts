// A provider's prompt cache: sharing it, keeping it alive while a run waits, and what it saved or cost.
import type { Caching } from '../../protocol/api/views'
import { type Model, promptTokens, type Spend, spendOf, type Usage } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import { BUILT_IN_PROVIDERS } from '../config/models/built-in-providers'
import { charge } from './budget'
import { estimateTokens } from './history'
import type { Session } from './session'
import { admitAtOnce } from './side-requests'

/** The shortest time for which providers keep a prompt, counted from the start of the request that last used it. */
const CACHE_MS = 5 * 60_000
const RENEW_AFTER_MS = CACHE_MS - 30_000
/** A shared prefix below this is not worth a wait, and some models would not cache it. */
const LARGE_PREFIX_TOKENS = 4096
/** Children and commands end by themselves. A person who has not answered by then has probably left. */
const MOST_RENEWALS = { waiting: 12, blocked: 4 }

/** Lets one of several fresh siblings or forks go first, so that the others read what they share from the cache. */
export function awaitWarmCache(session: Session, run: Run, model: Model) {
  const discounted = model.price && model.price.cacheRead < model.price.input
  if (run.turns || !discounted || run.contextTokens < LARGE_PREFIX_TOKENS) return undefined
  const prefix = coldPrefix(session, run)
  return prefix ? session.runtime.scheduler.cache.enter(`${model.ref} ${prefix}`, session.signal) : undefined
}

/** Names what the run may share with others that start now, unless that is small or known to be cached. */
function coldPrefix({ runtime, store }: Session, run: Run): string | undefined {
  const { prompt } = store.messages.epoch(run.epoch)
  if (run.fork) {
    const [last] = store.messages.sinceLast('assistant', run.fork.at)
    const usedAt = runtime.drivers.session(run.fork.source)?.cache?.usedAt ?? last?.at ?? 0
    const isWarm = last && last.id > (run.epoch ?? 0) && Date.now() - usedAt < CACHE_MS
    return isWarm ? undefined : `${prompt} ${last?.id}`
  }
  const isLarge = estimateTokens(JSON.stringify(store.messages.prompt(prompt))) >= LARGE_PREFIX_TOKENS
  return run.parent && isLarge ? prompt : undefined
}

/** The size of the previous request's prompt if the provider cached it, and whether that may have expired by `now`. */
export function previousPrompt(session: Session, now: number): { tokens: number; mayHaveExpired: boolean } {
  const { epoch } = session.run()
  const [last] = session.sinceReply()
  if (last?.message.role !== 'assistant' || last.id < (epoch ?? 0)) return { tokens: 0, mayHaveExpired: false }
  const { usage } = last.message
  return {
    tokens: usage && usage.cacheRead + usage.cacheWrite > 0 ? promptTokens(usage) : 0,
    mayHaveExpired: now - (session.cache?.usedAt ?? last.at) > CACHE_MS,
  }
}

/** `expired` is how many of the request's tokens were in a cache entry that has outlived its time. */
export function cachingOf(spend: Spend, { price }: Model, expired: number): Caching {
  const saving = (other: Partial<Usage>) => spend.costUsd - spendOf({ ...spend, ...other }, price).costUsd
  const missed = Math.max(0, Math.min(expired, promptTokens(spend)) - spend.cacheRead)
  const rewritten = Math.min(missed, spend.cacheWrite)
  return {
    cacheSavedUsd: -saving({ input: promptTokens(spend), cacheRead: 0, cacheWrite: 0 }),
    cacheExpiredUsd: saving({
      input: spend.input - (missed - rewritten),
      cacheRead: spend.cacheRead + missed,
      cacheWrite: spend.cacheWrite - rewritten,
    }),
  }
}

/** How many renewals cost less than writing the prompt again. Only Anthropic documents a request for this. */
function renewalsWorthMaking({ api, provider, price }: Model, { cacheRead, cacheWrite }: Usage): number {
  const isAnthropic = api === 'anthropic-messages' && (provider === 'anthropic' || !BUILT_IN_PROVIDERS.has(provider))
  if (!isAnthropic || !price || cacheRead + cacheWrite === 0) return 0
  return Math.floor((price.cacheWrite - price.cacheRead) / price.cacheRead)
}

/** A run's last prompt in the provider's cache. It is renewed shortly before it expires, until `stop`. */
export class CachedPrompt {
  private timer: NodeJS.Timeout | undefined
  private renewals = 0
  private most: number

  constructor(
    private readonly session: Session,
    private readonly model: Model,
    private readonly usage: Usage,
    public usedAt: number,
  ) {
    this.most = renewalsWorthMaking(model, usage)
    this.schedule()
  }

  stop(): void {
    this.most = 0
    clearTimeout(this.timer)
  }

  private schedule(): void {
    if (this.renewals >= this.most) return
    // A renewal that fails costs the run nothing but its cache.
    const renew = () => this.renew().catch(() => {})
    this.timer = setTimeout(renew, Math.max(0, this.usedAt + RENEW_AFTER_MS - Date.now())).unref()
  }

  private isDue(run: Run): boolean {
    const { runtime, config, key, sent } = this.session
    return (
      config.settings(run.project).renewCache &&
      Date.now() - this.usedAt < CACHE_MS &&
      this.renewals < MOST_RENEWALS[run.status === 'blocked' ? 'blocked' : 'waiting'] &&
      !run.profileChanged &&
      sent?.host === runtime.hosts.hostOf(key)
    )
  }

  private async renew(): Promise<void> {
    const { session, model } = this
    const { runtime, store, config, key, signal } = session
    const { apiKey } = await config.models.access(model)
    const run = session.run()
    if (!this.most || !this.isDue(run)) return
    const epoch = store.messages.epoch(run.epoch)
    const release = admitAtOnce(runtime, run, {
      model: { ...model, maxTokens: 0 },
      promptTokens: promptTokens(this.usage),
    })
    if (!release) return
    const sentAt = Date.now()
    try {
      // The host still has the history as it was last sent.
      const request = { run: key, model, apiKey, epoch, idleMs: 60_000, reset: false, append: [], extra: [] }
      const { usage } = await runtime.hosts.hostOf(key).call('generate', { ...request, renewsCache: true }, { signal })
      if (!usage) return
      const spend = spendOf(usage, model.price)
      await store.write((tx) =>
        charge(tx, key, model.ref, spend, { cacheSavedUsd: -spend.costUsd, cacheExpiredUsd: 0 }),
      )
      // Otherwise this server does not renew as Anthropic does, and trying again would only cost more.
      if (usage.output || !usage.cacheRead) return
      this.usedAt = sentAt
      this.renewals++
      this.schedule()
    } finally {
      release()
    }
  }
}
