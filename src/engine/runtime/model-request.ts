// One request to a model, from its admission through its attempts to its charge. What the reply means is up to turn.ts.
import { setTimeout as delay } from 'node:timers/promises'
import type { Delta, HostMethods, ModelFailure, ModelReply } from '../../protocol/host'
import type { Message, Prompt } from '../../protocol/messages'
import { type Model, NO_SPEND, type Price, promptTokens, type Spend, spendOf, type Usage } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import { oneLine } from '../../protocol/text'
import { awaitNewLimit, budgetOf, charge, isOverBudget } from './budget'
import { contextAfter, estimateTokens, tokensIn } from './history'
import { type Host, HostLost } from './hosts/host'
import type { ProviderGate } from './scheduler/provider-gate'
import { retryDelay } from './scheduler/provider-gate'
import type { PlannedRequest, Reservation } from './scheduler/reservations'
import type { State } from './scheduler/run-slot'
import type { Release } from './scheduler/semaphore'
import { newStream, type Session } from './session'

/** A shared prefix below this is not worth a wait, and some models would not cache it. */
const LARGE_PREFIX_TOKENS = 4096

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

/** Lets one of several fresh siblings go first, so that the others read their shared prompt from the cache. */
function awaitWarmCache({ runtime, store, signal }: Session, run: Run, model: Model) {
  const discounted = model.price && model.price.cacheRead < model.price.input
  if (!run.parent || run.fork || run.turns || !discounted || run.contextTokens < LARGE_PREFIX_TOKENS) return undefined
  const { prompt } = store.messages.epoch(run.epoch)
  if (estimateTokens(JSON.stringify(store.messages.prompt(prompt))) < LARGE_PREFIX_TOKENS) return undefined
  return runtime.scheduler.cache.enter(`${model.ref} ${prompt}`, signal)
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
  const apiKey = await config.models.key(model)
  const gate = runtime.scheduler.gate(model.provider)
  const begun = await awaitWarmCache(session, run, model)

  const failures: ModelFailure[] = []
  const promptTokens = extra.reduce(contextAfter, instead ? estimateTokens(JSON.stringify(instead)) : run.contextTokens)
  const planned = { model, thinking: epoch.thinking, promptTokens, needsFullOutput: false }
  const attempt = async (release: Release, outputLimit: number | undefined) => {
    const request = { model: limitOutput(model, outputLimit), apiKey, epoch, extra }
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
    if (reply.failure) failures.push(reply.failure)
    else gate.succeeded()
    const retryInMs = reply.failure && retryDelay(failures, model, gate.reached || hasWorkedBefore(session, run))
    const isRationed = retryInMs !== undefined && reply.failure?.kind === 'rate-limit'
    if (isRationed) gate.refused(retryInMs, release)
    return { reply: { ...reply, model, spend: spend ?? NO_SPEND }, retryInMs: isRationed ? 0 : retryInMs, outputLimit }
  }

  for (;;) {
    const { reply, retryInMs, outputLimit } = await admit(session, gate, planned, attempt)
    if (wasCutAt(outputLimit, reply)) {
      // The budget must not shorten an answer, so it is asked for again once there is room for all of it.
      planned.needsFullOutput = true
      session.streaming = null
      signals.transcriptChanged(key)
      continue
    }
    if (retryInMs === undefined || signal.aborted) return reply
    const retrying = oneLine(config.redact(reply.failure?.message ?? ''), 300)
    session.streaming = null
    session.writeInBackground((tx) =>
      tx.runs.update(key, { retrying, activity: oneLine(`Trying again: ${retrying}`, 160) }),
    )
    signals.transcriptChanged(key)
    await delay(retryInMs, undefined, { signal })
  }
}

const OVER_BUDGET: State = { status: 'paused', pause: 'budget' }
const RATE_LIMITED: State = { status: 'paused', pause: 'rate-limit' }

const releasedIn = (tree: string) => `reservations of ${tree}`

/**
 * The one way to a model request: calls `send` once the provider's gate is open and the request's cost is reserved in the
 * budget. `send` must have queued the write that charges the request by the time it settles.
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
    try {
      release ??= await slot.waitWithoutSlot(RATE_LIMITED, gate.requests.acquire(signal))
      await slot.acquire()
      signal.throwIfAborted()
      if (gate.shut) continue
      if (hasRoom()) {
        const reservation = reserve(session, request)
        return await send(release, reservation.outputLimit).finally(() => releaseOnceCharged(session, reservation))
      }
    } finally {
      release?.()
    }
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
  const reply = await host
    .call('generate', { run: key, idleMs, ...request, ...history }, { signal, progress })
    .catch((error): ModelReply => {
      if (!(error instanceof HostLost)) throw error
      return { blocks: [], stop: 'interrupted', usage: null, failure: { kind: 'host-lost', message: error.message } }
    })
  return { ...reply, ...heard }
}

/** The shortest time for which providers keep a prompt in their cache. */
const CACHE_MS = 5 * 60_000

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
        if (spend) charge(tx, key, model.ref, spend)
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
  const cacheRead = instead ? 0 : Math.min(history, cachedTokens(session))
  return { input: extra.reduce(contextAfter, history) - cacheRead, cacheRead, cacheWrite: 0 }
}

/** The previous request's prompt, if the provider has shown that it caches and can still have it. */
function cachedTokens(session: Session): number {
  const { head, epoch } = session.run()
  const [last] = session.store.messages.sinceLast('assistant', head)
  if (last?.message.role !== 'assistant' || last.id < (epoch ?? 0) || Date.now() - last.at > CACHE_MS) return 0
  const { usage } = last.message
  return usage && usage.cacheRead + usage.cacheWrite > 0 ? promptTokens(usage) : 0
}
