import { isDeepStrictEqual } from 'node:util'
import { Refusal } from '../../protocol/errors'
import type { RunKey } from '../../protocol/ids'
import type { UserMessage } from '../../protocol/messages'
import { isLive, type Run, type RunPatch } from '../../protocol/runs'
import type { Config } from '../config/config'
import type { Delivery, QueuedMessage } from '../store/inbox'
import type { Records, Tx } from '../store/store'
import { append, resultLimit } from './history'
import { fromApp } from './notices'
import { renderReports } from './report-text'
import type { Session } from './session'

const REPORTS_INTRODUCTION = fromApp(
  'Subagents have finished. Their reports follow. They are not from the person, and answer nothing that you asked the person.',
)

/** Whether a report starts a turn of this run when it has nothing else to do. */
export function reportsWake(config: Config, run: Run): boolean {
  return (
    !run.ignoresReports &&
    (run.parent !== null || config.settings(run.project).subagents.backgroundNotify === 'trigger')
  )
}

/** Queues a run that has ended or that a restart has paused. */
export function revive(tx: Tx, key: RunKey, patch: RunPatch = {}): void {
  tx.runs.update(key, (run) => {
    const anew = isLive(run) ? {} : { startedAt: Date.now(), endedAt: null, reason: null, activity: '' }
    return { status: 'queued', pause: null, ...anew, ...patch }
  })
  tx.after((signals) => signals.runQueued(key))
}

/**
 * Leaves a message for a run. One that had ended resumes, working for `messageId`, and does not get
 * what it had left unread: the new message was written in the knowledge that this never arrived.
 */
export function enqueueMessage(tx: Tx, run: Run, message: UserMessage, delivery: Delivery, messageId: number): void {
  if (!isLive(run)) tx.inbox.setAside(run.key)
  tx.inbox.add(run.key, delivery, message)
  if (!isLive(run)) revive(tx, run.key, { messageId, ignoresReports: false })
  else if (run.pause === 'restart') revive(tx, run.key)
}

/** Gives a new run its first message. One that features have yet to prepare waits in the inbox. */
export function openWith(tx: Tx, key: RunKey, message: UserMessage): void {
  if (message.pending) tx.inbox.add(key, 'steer', message)
  else append(tx, key, message)
}

function readyMessages(store: Records, run: Run): QueuedMessage[] {
  return store.inbox.of(run.key).filter(({ delivery }) => delivery === 'steer' || run.pendingOutcome)
}

export function hasDeliveries(store: Records, run: Run): boolean {
  return readyMessages(store, run).length > 0 || store.reports.owedTo(run.key).length > 0
}

/** Lets the features prepare each message that is about to be read. */
export async function preparePending(session: Session): Promise<void> {
  const { store, features, key } = session
  const next = () => readyMessages(store, session.run()).find(({ message }) => message.pending)
  for (let queued = next(); queued; queued = next()) {
    const original = queued
    const id = `message-${original.message.messageId}-${original.id}`
    let { message } = original
    let refusal: string | undefined
    try {
      for (const feature of features.all)
        message = (await feature.prepareMessage?.({ session, id }, message)) ?? message
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      refusal = error.message
    }
    await store.write((tx) => {
      tx.journal.finish(key, id)
      const stays = tx.inbox.of(key).some((other) => isDeepStrictEqual(other, original))
      const delivery = refusal ? 'never' : original.delivery
      if (stays) tx.inbox.replace(key, { id: original.id, delivery, message: { ...message, pending: undefined } })
      const reason = stays ? refusal : 'The message was withdrawn.'
      // A run that is in the middle of other work goes on with that.
      const { pendingOutcome, turns } = session.run()
      if (reason && (pendingOutcome || !turns))
        tx.runs.update(key, { pendingOutcome: { status: 'incomplete', reason } })
    })
  }
}

/** Between turns: moves waiting reports and messages into the history, which is what consumes them. */
export function deliverQueued(tx: Tx, key: RunKey): void {
  const run = tx.runs.get(key)
  const runs = tx.reports.owedTo(key)
  if (runs.length) {
    const entries = runs.flatMap((child) =>
      tx.reports.take(key, child).map((report) => ({ run: tx.runs.get(child), report })),
    )
    const text = `${REPORTS_INTRODUCTION}\n${renderReports(entries, resultLimit(run))}`
    append(tx, key, { role: 'user', source: 'report', text, runs }, () => ({
      pendingOutcome: null,
      repeats: undefined,
    }))
  }
  for (const { id, message } of readyMessages(tx, run)) {
    if (message.pending || message.attempts || message.workflow) break
    tx.inbox.remove(id)
    append(tx, key, message, () => ({ pendingOutcome: null, steps: 0, repeats: undefined }))
  }
}
