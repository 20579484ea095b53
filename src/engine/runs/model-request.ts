import { setTimeout as delay } from 'node:timers/promises'
import type { Delta, HostMethods, ModelFailure, ModelReply } from '../../protocol/host'
import type { Message, Prompt } from '../../protocol/messages'
import { type Model, type Spend, spendOf } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import { oneLine } from '../../protocol/text'
import { type Host, HostLost } from '../hosts/host'
import { admit } from '../scheduler/admission'
import { charge } from '../scheduler/budget'
import { retryDelay } from '../scheduler/retry-policy'
import { estimateTokens } from './context-size'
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

type History = Pick<HostMethods['generate']['params'], 'reset' | 'prompt' | 'append'>

/** What the host lacks of the run's history. */
function unsent(session: Session, run: Run, host: Host): History {
  const { messages } = session.core.store
  const { sent } = session
  session.sent = { host, head: run.head ?? 0, epoch: run.epoch ?? 0 }
  if (sent?.host === host && sent.epoch === run.epoch) {
    return { reset: false, append: messages.between(sent.head, run.head).map(({ message }) => message) }
  }
  return { reset: true, prompt: messages.prompt(messages.epoch(run.epoch).prompt), append: messages.context(run.head) }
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

/**
 * Gets the model's next reply, trying again where that can help, and charges every attempt. A reply with a `failure` is
 * the last attempt's.
 */
export async function requestReply(session: Session, { extra = [], instead }: Variation = {}): Promise<Reply> {
  const { core, key, signal } = session
  const run = session.run()
  const epoch = core.store.messages.epoch(run.epoch)
  const { model } = await core.setup.models.resolve(epoch.model, run.project)
  const apiKey = await core.setup.models.key(model)
  const gate = core.scheduler.gate(model.provider)
  const begun = await awaitWarmCache(session, run, model)

  const progress = ({ text = '', thinking = '' }: Delta) => {
    begun?.()
    const before = session.streaming ?? { text: '', thinking: '' }
    session.streaming = { text: before.text + text, thinking: before.thinking + thinking }
    core.signals.transcriptChanged(key)
  }
  const attempt = (): Promise<ModelReply> => {
    const host = core.hosts.hostOf(key)
    if (instead) session.sent = undefined
    const history = instead ? { reset: true, prompt: instead, append: [] } : unsent(session, run, host)
    const idleMs = core.setup.settings(run.project).idleTimeoutSeconds * 1000
    const params = { run: key, model, apiKey, epoch, idleMs, extra, ...history }
    return host.call('generate', params, { signal, progress }).catch((error) => {
      if (!(error instanceof HostLost)) throw error
      // The pool gives up on a run that keeps losing its host.
      signal.throwIfAborted()
      session.streaming = null
      return attempt()
    })
  }

  const failures: ModelFailure[] = []
  for (;;) {
    const { reply, wait } = await admit(session, gate, async (release) => {
      const reply = await attempt().finally(begun)
      if (reply.failure) failures.push(reply.failure)
      else gate.succeeded()
      const wait = reply.failure && retryDelay(failures, model, gate.reached || hasWorkedBefore(session, run))
      if (wait === undefined || reply.failure?.kind !== 'rate-limit') return { reply, wait }
      gate.refused(wait, release)
      return { reply, wait: 0 }
    })
    const spend = spendOf(reply.usage, model.price)
    if (reply.usage || reply.blocks.length || !reply.failure) session.note(() => charge(core, key, model.ref, spend))
    if (wait === undefined || signal.aborted) return { ...reply, model, spend }

    const retrying = oneLine(core.setup.redact(reply.failure?.message ?? ''), 300)
    session.streaming = null
    session.note(() => core.store.runs.update(key, { retrying, activity: oneLine(`Trying again: ${retrying}`, 160) }))
    core.signals.transcriptChanged(key)
    await delay(wait, undefined, { signal })
  }
}
