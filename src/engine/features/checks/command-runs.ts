// Runs that use no model: a workflow's command step, and the scratch worktree in which a merge is checked.
import { randomUUID } from 'node:crypto'
import { Refusal } from '../../../protocol/errors'
import type { ResultMessage, ToolCall } from '../../../protocol/messages'
import type { Outcome, Profile, Run } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import { deliverQueued } from '../../runtime/delivery'
import type { RunKind } from '../../runtime/features'
import { append } from '../../runtime/history'
import type { Session } from '../../runtime/session'
import { COMPLETED } from '../../runtime/turn'
import type { Records, Tx } from '../../store/store'
import { timeLimitOf, withOwnAdvice } from '../tools/own-command'
import { awaitWorktree } from '../worktrees/isolate'

/** In the journal from when the call is made until its result has become the run's outcome. */
const UNDER_WAY = 'offshoot-command'

/** The caller's rules hold for it as for any child. */
export function commandProfile({ agent, tools, readOnly }: Profile, command: string): Profile {
  if (command && !tools.includes('bash')) throw new Refusal('run is a command, and you may not run commands.')
  const noModel = { instructions: [], replacesPrompt: false, model: 'none', thinking: 'off' as const }
  return { ...noModel, agent, readOnly, command, tools: command ? ['bash'] : [], rules: {}, userWritten: false }
}

function resultOf(store: Records, run: Run): ResultMessage | undefined {
  const latest = store.messages.sinceLast('assistant', run.head).map(({ message }) => message)
  return latest.find((message) => message.role === 'result')
}

function outcomeOf({ isError, text, details }: ResultMessage): Outcome {
  if (!isError) return COMPLETED
  return { status: 'failed', reason: details?.summary ? `Its command failed: ${details.summary}.` : oneLine(text, 400) }
}

/** Makes the `bash` call that a model would make, so that the loop judges, journals and shows it like any other. */
function callBash(tx: Tx, session: Session, command: string): void {
  const input = { command, timeoutSeconds: timeLimitOf(session) }
  const call: ToolCall = { type: 'call', id: `run_${randomUUID().slice(0, 8)}`, name: 'bash', input }
  const noModel = { model: 'none', api: 'none', usage: null, costUsd: 0 }
  append(tx, session.key, { role: 'assistant', blocks: [call], stop: 'end', ...noModel }, () => ({
    activity: oneLine(`bash ${command}`, 160),
  }))
  tx.journal.start(session.key, UNDER_WAY, null)
}

async function turn(session: Session): Promise<void> {
  const { store, key } = session
  await awaitWorktree(session)
  await store.write((tx) => {
    const run = session.run()
    const result = tx.journal.memo(key, UNDER_WAY) !== undefined && resultOf(tx, run)
    if (result) {
      tx.journal.finish(key, UNDER_WAY)
      // Nobody can read a message that came meanwhile, and it must not have the command run twice.
      tx.inbox.setAside(key)
      tx.runs.update(key, { pendingOutcome: outcomeOf(result) })
      return
    }
    deliverQueued(tx, key)
    if (session.run().pendingOutcome) return
    if (run.profile.command) callBash(tx, session, run.profile.command)
    else tx.runs.update(key, { pendingOutcome: COMPLETED })
  })
}

export const commandRuns: RunKind = {
  needsSlot: true,
  turn,
  report: (store, run) => ({
    answer: withOwnAdvice(resultOf(store, run)?.text ?? '').replace(/\s*\[Exit code 0\]$/, ''),
    tools: {},
  }),
  onEnd(tx, run, report) {
    tx.journal.finish(run.key, UNDER_WAY)
    tx.runs.update(run.key, { activity: oneLine(run.reason ?? report?.answer ?? '', 160) })
  },
}
