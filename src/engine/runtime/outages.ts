// What a run does when its provider will not serve it for a while: it waits in plain sight, or moves to the fallback model.
import { addAbortListener } from 'node:events'
import { messageOf, Refusal } from '../../protocol/errors'
import type { ModelFailure } from '../../protocol/host'
import type { Model } from '../../protocol/models'
import type { Config } from '../config/config'
import type { Tx } from '../store/store'
import { append, openEpoch } from './history'
import { escapeTags, notice } from './notices'
import { buildPrompt } from './prompt'
import type { Parts } from './runtime'
import type { State } from './scheduler/run-slot'
import type { UsageLimit } from './scheduler/usage-limits'
import type { Session } from './session'

/** Has the loop choose its step afresh, since the run's model, key or mail may have changed. */
export class StartOver extends Error {}

const AT_USAGE_LIMIT: State = { status: 'paused', pause: 'usage-limit' }
const FALL_BACK_AFTER_MS = 45_000
/** Each change of model writes the prompt cache anew, so the first model is not tried often. */
const RETURN_AFTER_MS = 30 * 60_000

/** The failures that say nothing against the request itself. */
export function isOutage({ kind }: ModelFailure): boolean {
  return kind === 'overloaded' || kind === 'unreachable' || kind === 'transient'
}

export function showWait(session: Session, retrying: string, retryAt: number | undefined): void {
  session.streaming = null
  session.writeInBackground((tx) => tx.runs.update(session.key, { retrying, retryAt }))
  session.signals.transcriptChanged(session.key)
}

export async function awaitUsageLimit(session: Session, { reason, until, lifted }: UsageLimit): Promise<never> {
  const { slot, signal, key } = session
  showWait(session, reason, until)
  const stopped = Promise.withResolvers<void>()
  const listener = addAbortListener(signal, () => stopped.resolve())
  await slot.waitWithoutSlot(AT_USAGE_LIMIT, Promise.race([lifted, stopped.promise]))
  listener[Symbol.dispose]()
  signal.throwIfAborted()
  session.writeInBackground((tx) => tx.runs.update(key, { retrying: undefined, retryAt: undefined }))
  throw new StartOver()
}

/** For the person's message or Resume. */
export function liftUsageLimit(tx: Tx, { scheduler }: Parts<'scheduler'>, tree: string): void {
  const held = tx.runs.liveInTree(tree).filter(({ pause }) => pause === 'usage-limit')
  // In this write, so that whoever follows the tree does not take it for still paused.
  for (const { key } of held) tx.runs.update(key, { status: 'queued', pause: null })
  tx.after(() => scheduler.tryAfresh(tree))
}

export function isDueToFallBack(config: Config, from: Model, outageMs: number): boolean {
  const { fallbackModel = from.ref } = config.settings()
  return fallbackModel !== from.ref && outageMs >= FALL_BACK_AFTER_MS
}

/** Moves the run to `fallbackModel` if there is one and the outage has lasted. It is `Infinity` once the run would fail. */
export async function fallBackIfLasting(
  session: Session,
  from: Model,
  reason: string,
  outageMs: number,
): Promise<void> {
  const { runtime, store, config, key } = session
  const { fallbackModel } = config.settings()
  if (!fallbackModel || !isDueToFallBack(config, from, outageMs)) return
  const run = session.run()
  const choice = await config.models
    .resolve(fallbackModel)
    .then((choice) => config.models.access(choice.model).then(() => choice))
    .catch((error) => {
      if (outageMs === Infinity) throw new Refusal(`${reason} The fallbackModel cannot be used: ${messageOf(error)}`)
    })
  if (!choice || choice.model.ref === from.ref) return
  // A model that the person has chosen meanwhile comes first.
  const profile =
    run.profile.model === from.ref
      ? { ...run.profile, model: choice.model.ref, thinking: choice.thinking ?? run.profile.thinking }
      : run.profile
  const built = await buildPrompt(runtime, { ...run, profile, child: run.parent !== null })
  const { model, thinking } = run.profile
  const fellBack =
    model === from.ref ? { model, thinking, to: profile.model, at: Date.now(), messageId: run.messageId } : undefined
  await store.write((tx) => {
    openEpoch(tx, tx.runs.update(key, { profile, fellBack, retrying: undefined, retryAt: undefined }), built)
    const said = `${from.ref} is out of service, so the fallback model ${profile.model} takes over.`
    append(tx, key, notice(`${said} The last error: ${escapeTags(reason)}`))
  })
  session.streaming = null
  throw new StartOver()
}

/** Gives a run its own model back with the person's next message, or after a while. */
export async function returnFromFallback({ store, key }: Session): Promise<void> {
  const { fellBack, messageId } = store.runs.get(key)
  if (!fellBack || (fellBack.messageId === messageId && Date.now() - fellBack.at < RETURN_AFTER_MS)) return
  const { model, thinking, to } = fellBack
  await store.write((tx) =>
    tx.runs.update(key, ({ profile }) => ({
      fellBack: undefined,
      // A model that the person has chosen meanwhile stays.
      ...(profile.model === to && { profile: { ...profile, model, thinking }, profileChanged: true }),
    })),
  )
}
