// Attempts that the person asks for with a message. They are a workflow of one step, for which the conversation only waits.
import type { PersonAttempts } from '../../../protocol/attempts'
import type { RunKey } from '../../../protocol/ids'
import type { UserMessage } from '../../../protocol/messages'
import type { Step } from '../../../protocol/workflows'
import type { Config } from '../../config/config'
import { deliverQueued, preparePending } from '../../runtime/delivery'
import { append } from '../../runtime/history'
import { fromApp } from '../../runtime/notices'
import type { Caller } from '../../runtime/profile'
import type { Session } from '../../runtime/session'
import { COMPLETED } from '../../runtime/turn'
import type { Tx } from '../../store/store'
import { type JobParts, jobProfile } from '../delegation/launch'
import { createWorkflow } from '../workflows/create'
import { updateWorkflow } from '../workflows/progress'

/** Refuses attempts that could not start. Returns what takes the message in, for a conversation that is queued. */
export async function prepareAttempts(
  parts: JobParts,
  caller: Caller,
  message: UserMessage,
  { count, check, pick }: PersonAttempts,
  hasHistory: boolean,
): Promise<(tx: Tx, conversation: RunKey) => void> {
  // They are forks if there is more to know than the message's text.
  const fork = hasHistory || Boolean(message.images?.length) || undefined
  const step = { id: 'attempt', attempts: count, check: check || caller.profile.check?.command, pick, fork }
  await jobProfile(parts, caller, { ...step, task: message.text })
  return (tx, key) => {
    const sent = { ...message, messageId: tx.runs.get(key).messageId }
    if (message.pending) tx.inbox.add(key, 'steer', { ...sent, attempts: step })
    else start(tx, parts.config, key, sent, step)
  }
}

/** Before a turn: starts the attempts of a message that hooks, inline commands or named files had to prepare first. */
export async function startPrepared(session: Session): Promise<void> {
  const { store, config, key } = session
  const waiting = () => store.inbox.of(key).find(({ message }) => message.attempts)
  if (session.run().parent || !waiting()) return
  await preparePending(session)
  await store.write((tx) => {
    const queued = waiting()
    if (!queued?.message.attempts) return
    tx.inbox.remove(queued.id)
    start(tx, config, key, { ...queued.message, attempts: undefined }, queued.message.attempts)
  })
}

function start(tx: Tx, config: Config, key: RunKey, message: UserMessage, step: Omit<Step, 'task'>): void {
  // Forks should know all that came before the message, such as how earlier attempts did.
  deliverQueued(tx, key)
  const conversation = tx.runs.update(key, { pendingOutcome: COMPLETED, ignoresReports: true })
  // A file that the message names may have turned out to be an image.
  const steps = [{ ...step, fork: step.fork ?? (message.images?.length ? true : undefined), task: message.text }]
  const workflow = createWorkflow(tx, config, conversation, 'Attempts', steps, { callId: null, at: 0 })
  const { head } = append(tx, key, { ...message, runs: [workflow.key] })
  updateWorkflow(tx, workflow.key, { forksAt: head ?? 0, forMessage: true })
  const text = fromApp(`The person had rival attempts work on that message, as ${workflow.id}. Do not do it again.`)
  append(tx, key, { role: 'user', source: 'context', text }, () => ({ awaitsWorkflow: workflow.key }))
}
