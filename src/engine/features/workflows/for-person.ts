// A workflow that the person starts, from a file or as attempts at a message. The conversation only waits for it, and reads
// its report with the person's next message.
import type { RunKey } from '../../../protocol/ids'
import type { UserMessage } from '../../../protocol/messages'
import type { Step, Workflow } from '../../../protocol/workflows'
import type { Config } from '../../config/config'
import { deliverQueued, preparePending } from '../../runtime/delivery'
import { append } from '../../runtime/history'
import { fromApp } from '../../runtime/notices'
import type { Session } from '../../runtime/session'
import { COMPLETED } from '../../runtime/turn'
import type { Tx } from '../../store/store'
import { createWorkflow, withInput } from './create'
import { updateWorkflow } from './progress'

export function messageToRun(written: Workflow, input?: string): UserMessage {
  const text = `Run the workflow ${written.name}${input ? `: ${input}` : ''}`
  const workflow = { name: written.name, steps: withInput(written, input), written: input ? written : undefined }
  return { role: 'user', source: 'person', text, workflow }
}

/** Takes in a message that has `attempts` or a `workflow`, for a conversation that is queued. Returns the run, if it starts at once. */
export function launchForPerson(tx: Tx, config: Config, key: RunKey, message: UserMessage): RunKey | undefined {
  const { messageId, worktree } = tx.runs.get(key)
  const sent = { ...message, messageId }
  // The steps work in the conversation's worktree or start from it, and only its own loop can make that ready.
  const pending = message.pending ?? (worktree ? {} : undefined)
  if (pending) return void tx.inbox.add(key, 'steer', { ...sent, pending })
  // Forks should know all that came before the message, such as how earlier attempts did.
  deliverQueued(tx, key)
  return start(tx, config, key, sent)
}

/** Before a turn: starts what had to wait for the worktree, or for hooks, inline commands or named files. */
export async function launchPrepared(session: Session): Promise<void> {
  const { store, config, key } = session
  const waiting = () => store.inbox.of(key).find(({ message }) => message.attempts || message.workflow)
  if (session.run().parent || !waiting()) return
  await preparePending(session)
  await store.write((tx) => {
    const queued = waiting()
    if (!queued) return
    deliverQueued(tx, key)
    tx.inbox.remove(queued.id)
    start(tx, config, key, queued.message)
    // The person has written again meanwhile, so the conversation has more to do than wait.
    if (tx.inbox.of(key).length) tx.runs.update(key, { ignoresReports: false, awaitsWorkflow: undefined })
  })
}

function start(tx: Tx, config: Config, key: RunKey, { attempts, workflow, ...message }: UserMessage): RunKey {
  const conversation = tx.runs.update(key, { pendingOutcome: COMPLETED, ignoresReports: true })
  const create = (name: string, steps: Step[], at: number) =>
    createWorkflow(tx, config, conversation, name, steps, { callId: null, at })

  if (workflow) {
    const run = create(workflow.name, workflow.steps, conversation.head ?? 0)
    if (workflow.written) updateWorkflow(tx, run.key, { written: workflow.written })
    const text = `${message.text}\n\n${fromApp(`The person started this workflow themselves, as ${run.id}. Do not start it again.`)}`
    const shown = message.shown ?? message.text
    append(tx, key, { ...message, text, shown, runs: [run.key] }, () => ({ awaitsWorkflow: run.key }))
    return run.key
  }
  // A file that the message names may have turned out to be an image.
  const fork = attempts?.fork ?? (message.images?.length ? true : undefined)
  const run = create('Attempts', [{ ...attempts, id: 'attempt', fork, task: message.text }], 0)
  const { head } = append(tx, key, { ...message, runs: [run.key] })
  updateWorkflow(tx, run.key, { forksAt: head ?? 0, forMessage: true })
  const text = fromApp(`The person had rival attempts work on that message, as ${run.id}. Do not do it again.`)
  append(tx, key, { role: 'user', source: 'context', text }, () => ({ awaitsWorkflow: run.key }))
  return run.key
}
