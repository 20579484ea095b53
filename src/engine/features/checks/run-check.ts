import type { Consent } from '../../../protocol/checks'
import type { ToolResult } from '../../../protocol/messages'
import { QUEUED } from '../../runtime/scheduler/run-slot'
import { Semaphore } from '../../runtime/scheduler/semaphore'
import { OUTCOME_UNKNOWN, type Requester } from '../../runtime/tool'
import { runOwnCommand } from '../tools/own-command'

const MAX_CUT_OFFS = 5

/** Waits for its turn on the machine, and runs a check to its end. One that is cut off tells nothing, so it is run again. */
export async function runCheck(requester: Requester, command: string, consent?: Consent): Promise<ToolResult> {
  const { session, id } = requester
  const { runtime, store, key, signal, slot } = session
  // On another machine, the run's slot there is its turn.
  const checks = runtime.hosts.remoteOf(key) ? new Semaphore(() => 1) : runtime.scheduler.checks
  const release =
    checks.tryAcquire() ??
    (await slot.waitWithoutSlot(QUEUED, checks.acquire(signal, { group: session.run().conversation })))
  try {
    for (let cutOffs = 1; ; cutOffs++) {
      await store.write((tx) => tx.journal.finish(key, id))
      try {
        return await runOwnCommand(requester, command, consent)
      } catch (error) {
        signal.throwIfAborted()
        if (!String(error).includes(OUTCOME_UNKNOWN) || cutOffs === MAX_CUT_OFFS) throw error
      }
    }
  } finally {
    release()
  }
}
