// One request to a model, from its admission through its attempts to its charge. What the reply means is up to turn.ts.
import { setTimeout as delay } from 'node:timers/promises'
import type { Delta, HostMethods, ModelFailure, ModelReply } from '../../protocol/host'
import type { Message, Prompt } from '../../protocol/messages'
import { type Model, NO_SPEND, type Price, type Spend, spendOf, type Usage } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import { oneLine } from '../../protocol/text'
import { awaitNewLimit, budgetOf, charge, isOverBudget } from './budget'
import { awaitWarmCache, CachedPrompt, cachingOf, previousPrompt } from './caching'
import { contextAfter, estimateTokens, tokensIn } from './history'
import { type Host, HostLost } from './hosts/host'
import { awaitUsageLimit, fallBackIfLasting, isDueToFallBack, isOutage, showWait } from './outages'
import type { ProviderGate } from './scheduler/provider-gate'
import { retryDelay } from './scheduler/provider-gate'
import { type PlannedRequest, type Reservation, releasedIn } from './scheduler/reservations'
import type { State } from './scheduler/run-slot'
import type { Release } from './scheduler/semaphore'
import type { UsageLimit } from './scheduler/usage-limits'
import { newStream, type Session } from './session'

export interface Reply extends ModelReply {
  model: Model
  spend: Spend
}

interface Variation {
  /** Follows the history in this request only. */
  extra?: Message[]
  /** Stands in place of the run's prompt and history. */
  instead?: Prompt
}

/** For a child that a new engine resumes. A conversation fails soon instead, since the person is there to see it. */
function hasWorkedBefore({ store }: Session, run: Run): boolean {
  return run.parent !== null && (run.turns > 0 || store.runs.get(run.parent).profile.model === run.profile.model)
}

function limitOutput(model: Model, maxTokens: number | undefined): Model {
  return maxTokens ? { ...model, maxTokens, thinksIfAsked: model.thinksIfAsked && { maxTokens } } : model
}

function wasCutAt(outputLimit: number | undefined, reply: Reply): boolean {
  return outputLimit !== undefined && !reply.failure && reply.stop === 'length'
}

/**
 * Gets the model's next reply, trying again where that can help, and charges every attempt. A reply with a `failure` is
 * the last attempt's.
 */
export async function requestReply(session: Session, { extra = [], instead }: Variation = {}): Promise<Reply> {
  const { runtime, store, config, signals, key, signal } = session
  const run = session.run()
  const epoch = store.messages.epoch(run.epoch)
  const { model } = await config.models.resolve(epoch.model, run.project)
  await config.models.access(model, signal)
  const gate = runtime.scheduler.gate(model.provider)
  const begun = await awaitWarmCache(session, run, model)

  const failures: ModelFailure[] = []
  const promptTokens = extra.reduce(contextAfter, instead ? estimateTokens(JSON.stringify(instead)) : run.contextTokens)
  const planned = { model, thinking: epoch.thinking, promptTokens, needsFullOutput: false }
  const attempt = async (release: Release, outputLimit: number | undefined) => {
    // A token can end while a request waits for its turn.
    const access = await config.models.access(model, signal).catch((error) => {
      begun?.()
      throw error
    })
    const request = { model: limitOutput(model, outputLimit), ...access, epoch, extra }
    session.cache?.stop()
    const sentAt = Date.now()
    const tab = openTab(session, model, { extra, instead })
    const onProgress = (outputBytes: number) => {
      begun?.()
      tab.heard(outputBytes)
    }
    const reply = await generate(session, request, instead, onProgress)
      .catch((error) => {
        tab.settle(null)
        throw error
      })
      .finally(begun)
    const spend = spendOfAttempt(session, { extra, instead }, reply, model.price)
    tab.settle(spend)
    const { failure } = reply
    const result = { reply: { ...reply, model, spend: spend ?? NO_SPEND }, outputLimit }
    if (!failure) {
      gate.succeeded(model.ref)
      if (reply.usage && !extra.length) session.cache = new CachedPrompt(session, model, reply.usage, sentAt)
      return { ...result, setback: undefined }
    }
    failures.push(failure)
    const reason = oneLine(config.redact(failure.message), 400)
    if (failure.kind === 'usage-limit') runtime.scheduler.usageLimits.hold(run.tree, reason, failure.retryAfterMs)
    const outageMs = isOutage(failure) ? gate.failed(model.ref) : 0
    const reachedBefore = gate.reached || hasWorkedBefore(session, run)
    const waitMs = retryDelay(failures, model, { reachedBefore, outageMs })
    // The gate stays open for a fallback model, which may be the same provider's.
    const isOverloaded = failure.kind === 'overloaded' && !isDueToFallBack(config, model, outageMs)
    const isRationed = waitMs !== undefined && (failure.kind === 'rate-limit' || isOverloaded)
    if (isRationed) gate.refused(reason, waitMs, release)
    return { ...result, setback: { failure, reason, outageMs, waitMs, isRationed } }
  }

  for (;;) {
    const { reply, setback, outputLimit } = await admit(session, gate, planned, attempt)
    if (wasCutAt(outputLimit, reply)) {
      // The budget must not shorten an answer, so it is asked for again once there is room for all of it.
      planned.needsFullOutput = true
      session.streaming = null
      signals.transcriptChanged(key)
      continue
    }
    if (!setback || signal.aborted) return reply
    const { failure, reason, outageMs, waitMs, isRationed } = setback
    if (failure.kind === 'usage-limit') continue
    if (isOutage(failure) || failure.kind === 'rate-limit')
      await fallBackIfLasting(session, model, reason, waitMs === undefined ? Infinity : outageMs)
    if (waitMs === undefined) return reply
    showWait(session, reason, Date.now() + waitMs)
    if (!isRationed) await delay(waitMs, undefined, { signal })
  }
}

const OVER_BUDGET: State = { status: 'paused', pause: 'budget' }
const RATE_LIMITED: State = { status: 'paused', pause: 'rate-limit' }

/**
 * The one way to a model request: calls `send` once the provider's gate is open, no usage limit holds the tree, and the
 * request's cost is reserved in the budget. `send` must have queued the write that charges the request by the time it settles.
 */
async function admit<T>(
  session: Session,
  gate: ProviderGate,
  request: PlannedRequest,
  send: (release: Release, outputLimit: number | undefined) => Promise<T>,
): Promise<T> {
  const { runtime, store, config, signals, slot, signal } = session
  const { tree } = session.run()
  const hasRoom = () => runtime.scheduler.reservations.hasRoom(tree, budgetOf(store, config, session.run()))
  for (;;) {
    let release = gate.requests.tryAcquire()
    let limit: UsageLimit | undefined
    try {
      if (!release) showWait(session, gate.wait.reason, gate.wait.until)
      release ??= await slot.waitWithoutSlot(RATE_LIMITED, gate.requests.acquire(signal))
      await slot.acquire()
      signal.throwIfAborted()
      limit = runtime.scheduler.usageLimits.of(tree)
      if (gate.shut && !limit) continue
      if (!limit && hasRoom()) {
        const reservation = reserve(session, request)
        return await send(release, reservation.outputLimit).finally(() => releaseOnceCharged(session, reservation))
      }
    } finally {
      release?.()
    }
    if (limit) await awaitUsageLimit(session, limit)
    // Requests in flight mostly cost less than they reserved, so the person is asked only once the money is really spent.
    await signals.until(releasedIn(tree), () => hasRoom() || isOverBudget(store, config, session.run()), signal)
    await pauseIfOverBudget(session)
  }
}

function reserve({ runtime, store, config, key }: Session, request: PlannedRequest): Reservation {
  const run = store.runs.get(key)
  const { maxRunning } = config.settings(run.project).subagents
  return runtime.scheduler.reservations.reserve(run.tree, request, {
    budget: budgetOf(store, config, run),
    longestReply: store.budgets.get(run.tree).longestReply,
    // The conversation itself needs no slot.
    concurrency: Math.min(runtime.drivers.countIn(run.tree), (maxRunning || Infinity) + 1),
  })
}

/** Writes commit in order, so once an empty one is through, the charge is too. */
function releaseOnceCharged(session: Session, reservation: Reservation): void {
  const { tree } = session.run()
  void session
    .writeInBackground(() => {})
    .then(() => {
      reservation.release()
      session.signals.wake(releasedIn(tree))
    })
}

export async function pauseIfOverBudget(session: Session): Promise<void> {
  const { store, config, slot, signal } = session
  const run = session.run()
  if (isOverBudget(store, config, run)) await slot.waitWithoutSlot(OVER_BUDGET, awaitNewLimit(session, run, signal))
}

type History = Pick<HostMethods['generate']['params'], 'reset' | 'prompt' | 'append'>

/** A reply, with how much of it had arrived. That is known even if its host was lost. */
export interface Attempt extends ModelReply {
  begun: boolean
  outputBytes: number
}

/** What the host lacks of the run's history. */
function unsent(session: Session, run: Run, host: Host): History {
  const { messages } = session.store
  const { sent } = session
  session.sent = { host, head: run.head ?? 0, epoch: run.epoch ?? 0 }
  if (sent?.host === host && sent.epoch === run.epoch) {
    return { reset: false, append: messages.between(sent.head, run.head).map(({ message }) => message) }
  }
  return { reset: true, prompt: messages.prompt(messages.epoch(run.epoch).prompt), append: messages.context(run.head) }
}

/** One attempt at a reply, on whichever host the run has. `instead` stands in place of its prompt and history. */
async function generate(
  session: Session,
  request: Pick<HostMethods['generate']['params'], 'model' | 'apiKey' | 'epoch' | 'extra'>,
  instead: Prompt | undefined,
  onProgress: (outputBytes: number) => void,
): Promise<Attempt> {
  const { runtime, config, signals, key, signal } = session
  const run = session.run()
  const idleMs = config.settings(run.project).idleTimeoutSeconds * 1000
  const heard = { begun: false, outputBytes: 0 }
  const progress = ({ text = '', thinking = '', unseenBytes = 0 }: Delta) => {
    heard.begun = true
    heard.outputBytes += Buffer.byteLength(text + thinking) + unseenBytes
    onProgress(heard.outputBytes)
    if (unseenBytes && !text && !thinking) return
    const before = session.streaming ?? newStream()
    session.streaming = { id: before.id, text: before.text + text, thinking: before.thinking + thinking }
    signals.transcriptChanged(key)
  }
  const host = runtime.hosts.hostOf(key)
  if (instead) session.sent = undefined
  const history = instead ? { reset: true, prompt: instead, append: [] } : unsent(session, run, host)
  const replying = host
    .call('generate', { run: key, idleMs, ...request, ...history }, { signal, progress })
    .catch((error): ModelReply => {
      if (!(error instanceof HostLost)) throw error
      return { blocks: [], stop: 'interrupted', usage: null, failure: { kind: 'host-lost', message: error.message } }
    })
  for (const feature of runtime.features.all) feature.onSent?.(session)
  return { ...(await replying), ...heard }
}

interface Sent {
  extra: Message[]
  instead?: Prompt
}

/** How much of a reply may arrive before the stored estimate is brought up to date: about a thousand tokens. */
const UNRECORDED_BYTES = 4096

/**
 * Keeps an estimate of an attempt in the store while it is in flight, so that a crash cannot lose its cost. No write is
 * waited for. The first joins those that begin a turn, and the last is the charge, so only one of the two ever counts.
 */
function openTab(session: Session, model: Model, sent: Sent) {
  const { key } = session
  const prompt = estimatePrompt(session, sent)
  const previous = previousPrompt(session, Date.now())
  const expired = previous.mayHaveExpired && !sent.instead ? previous.tokens : 0
  let recordedBytes = 0
  const record = () => {
    const spend = { ...spendOf({ ...prompt, output: tokensIn(recordedBytes) }, model.price), estimated: 1 }
    session.writeInBackground((tx) => tx.runs.update(key, { inFlight: { model: model.ref, spend } }))
  }
  record()
  return {
    heard(outputBytes: number) {
      if (outputBytes - recordedBytes < UNRECORDED_BYTES) return
      recordedBytes = outputBytes
      record()
    },
    settle(spend: Spend | null) {
      session.writeInBackground((tx) => {
        tx.runs.update(key, { inFlight: undefined })
        if (spend) charge(tx, key, model.ref, spend, spend.estimated ? undefined : cachingOf(spend, model, expired))
      })
    },
  }
}

/**
 * What an attempt came to, or null if the provider did no work on it. Providers bill a reply that was cut off, yet send
 * its count only at the end, and some servers send none. What is missing is estimated from the size of the text.
 */
function spendOfAttempt(session: Session, sent: Sent, attempt: Attempt, price: Price | null): Spend | null {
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
  const { tokens, mayHaveExpired } = previousPrompt(session, Date.now())
  const cacheRead = instead || mayHaveExpired ? 0 : Math.min(history, tokens)
  return { input: extra.reduce(contextAfter, history) - cacheRead, cacheRead, cacheWrite: 0 }
}
