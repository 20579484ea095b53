import { detailOf, messageOf } from '../../protocol/errors'
import type { Run } from '../../protocol/runs'
import type { Core } from '../app/core'
import { externalTurn } from '../features/external/turn'
import { advanceWorkflow } from '../features/workflows/advance'
import { readyWorktree } from '../features/worktrees/ready'
import { settleWorktree } from '../features/worktrees/settle'
import { answerCalls } from './calls'
import { compact } from './compaction'
import { reportsWake } from './delivery'
import { cancelRuns, endRun } from './ending'
import { WAITING } from './scheduler/run-slot'
import type { Session } from './session'
import { takeTurn } from './turn'

function nextStep(core: Core, run: Run): 'compact' | 'turn' | 'wait' | 'end' {
  const { inbox, reports, runs } = core.store
  if (run.compact) return 'compact'
  if (!run.pendingOutcome || (!run.ignoresReports && inbox.of(run.key).length)) return 'turn'
  if (reportsWake(core, run) && reports.owedTo(run.key).length) return 'turn'
  return runs.hasLiveChildren(run.key) ? 'wait' : 'end'
}

async function turn(session: Session): Promise<void> {
  await readyWorktree(session)
  const { kind } = session.run()
  if (kind === 'workflow') return advanceWorkflow(session)
  return kind === 'external' ? externalTurn(session) : takeTurn(session)
}

/** The agent loop. Each step is chosen from the store alone, so it can begin at any point of a run. */
async function loop(session: Session): Promise<void> {
  const { core, key, signal, slot } = session
  const next = () => nextStep(core, session.run())
  // Looks again inside the write, so that a message which comes at the last moment is read.
  const endIfStillIdle = () => {
    const { pendingOutcome } = session.run()
    return pendingOutcome && next() === 'end' && endRun(core, key, pendingOutcome)
  }
  for (;;) {
    await answerCalls(session)
    signal.throwIfAborted()
    const step = next()
    if (step === 'turn') await turn(session)
    else if (step === 'compact') await compact(session)
    else if (step === 'wait')
      await slot.waitWithoutSlot(
        WAITING,
        core.signals.until(key, () => next() !== 'wait', signal),
      )
    else {
      if (session.run().worktree) await settleWorktree(core, key)
      if (await core.store.write(endIfStillIdle)) return
    }
  }
}

/** Resolves when the run has ended. Rejects if it was halted first. */
export async function drive(session: Session): Promise<void> {
  const { core, key, signal } = session
  try {
    await loop(session)
  } catch (error) {
    signal.throwIfAborted()
    core.log(`${key} failed: ${detailOf(error)}`)
    const { parent, id, worktree } = session.run()
    // A conversation's children carry on, since the person can still use their work.
    if (parent) await cancelRuns(core, () => core.store.runs.descendants(key), `Its parent ${id} failed.`)
    if (worktree) await settleWorktree(core, key)
    await core.store.write(() => endRun(core, key, { status: 'failed', reason: core.config.redact(messageOf(error)) }))
  }
}
