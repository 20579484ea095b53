import type { PersonAttempts } from '../../../protocol/attempts'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { UserMessage } from '../../../protocol/messages'
import type { Step } from '../../../protocol/workflows'
import { jobProfile } from '../../features/delegation/launch'
import { createWorkflow } from '../../features/workflows/create'
import { updateWorkflow } from '../../features/workflows/progress'
import { append } from '../../runtime/history'
import { fromApp } from '../../runtime/notices'
import type { Caller } from '../../runtime/profile'
import { COMPLETED } from '../../runtime/turn'
import type { Tx } from '../../store/store'
import type { Core } from '../core'

/**
 * Checks the person's wish for attempts at a message. Returns what starts them: a workflow of one step, for which the
 * conversation only waits. They are forks if there is more to know than the message's text.
 */
export async function prepareAttempts(
  core: Core,
  caller: Caller,
  message: UserMessage,
  { count, check, pick }: PersonAttempts,
  hasHistory: boolean,
): Promise<(tx: Tx, conversation: RunKey) => void> {
  const fork = hasHistory || Boolean(message.images?.length) || undefined
  const step: Step = {
    id: 'attempt',
    task: (fork && message.shown) || message.text,
    attempts: count,
    check: check || caller.profile.check?.command,
    pick,
    fork,
  }
  if (message.pending)
    throw new Refusal(
      'A hook or an inline command must prepare this message, so it cannot start attempts itself. Ask the agent for attempts instead.',
    )
  await jobProfile(core, caller, step)
  return (tx, key) => {
    const conversation = tx.runs.update(key, { pendingOutcome: COMPLETED, ignoresReports: true })
    const workflow = createWorkflow(tx, core.config, conversation, 'Attempts', [step], { callId: null, at: 0 })
    const { head } = append(tx, key, { ...message, runs: [workflow.key], messageId: conversation.messageId })
    updateWorkflow(tx, workflow.key, { forksAt: head ?? 0, forMessage: true })
    const text = fromApp(`The person had rival attempts work on that message, as ${workflow.id}. Do not do it again.`)
    append(tx, key, { role: 'user', source: 'context', text }, () => ({ awaitsWorkflow: workflow.key }))
  }
}
