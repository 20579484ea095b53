import { setTimeout as delay } from 'node:timers/promises'
import type { ModelFailure, ModelReply } from '../../protocol/host'
import type { Message, Prompt } from '../../protocol/messages'
import { type Model, NO_SPEND, type Spend } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import { oneLine } from '../../protocol/text'
import { admit } from './admission'
import { spendOfAttempt } from './attempt-spend'
import { charge } from './budget'
import { contextAfter, estimateTokens } from './context-size'
import { generate } from './generate'
import { retryDelay } from './scheduler/retry-policy'
import type { Release } from './scheduler/semaphore'
import type { Session } from './session'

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
function awaitWarmCache({ core, signal }: Session, run: Run, model: Model) {
  const discounted = model.price && model.price.cacheRead < model.price.input
  if (!run.parent || run.fork || run.turns || !discounted || run.contextTokens < LARGE_PREFIX_TOKENS) return undefined
  const { prompt } = core.store.messages.epoch(run.epoch)
  if (estimateTokens(JSON.stringify(core.store.messages.prompt(prompt))) < LARGE_PREFIX_TOKENS) return undefined
  return core.scheduler.cache.enter(`${model.ref} ${prompt}`, signal)
}

/** For a child that a new engine resumes. A conversation fails soon instead, since the person is there to see it. */
function hasWorkedBefore({ core }: Session, run: Run): boolean {
  return run.parent !== null && (run.turns > 0 || core.store.runs.get(run.parent).profile.model === run.profile.model)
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
  const { core, key, signal } = session
  const run = session.run()
  const epoch = core.store.messages.epoch(run.epoch)
  const { model } = await core.config.models.resolve(epoch.model, run.project)
  const apiKey = await core.config.models.key(model)
  const gate = core.scheduler.gate(model.provider)
  const begun = await awaitWarmCache(session, run, model)

  const failures: ModelFailure[] = []
  const promptTokens = extra.reduce(contextAfter, instead ? estimateTokens(JSON.stringify(instead)) : run.contextTokens)
  const planned = { model, thinking: epoch.thinking, promptTokens, needsFullOutput: false }
  const attempt = async (release: Release, outputLimit: number | undefined) => {
    const request = { model: limitOutput(model, outputLimit), apiKey, epoch, extra }
    const reply = await generate(session, request, instead, begun).finally(begun)
    const spend = spendOfAttempt(session, { extra, instead }, reply, model.price)
    if (spend) session.writeInBackground(() => charge(core, key, model.ref, spend))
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
      core.signals.transcriptChanged(key)
      continue
    }
    if (retryInMs === undefined || signal.aborted) return reply
    const retrying = oneLine(core.config.redact(reply.failure?.message ?? ''), 300)
    session.streaming = null
    session.writeInBackground(() =>
      core.store.runs.update(key, { retrying, activity: oneLine(`Trying again: ${retrying}`, 160) }),
    )
    core.signals.transcriptChanged(key)
    await delay(retryInMs, undefined, { signal })
  }
}
