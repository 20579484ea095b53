import type { RunKey } from '../../../protocol/ids'
import type { ToolResult } from '../../../protocol/messages'
import { isLive, type Run } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import type { Core } from '../../app/core'
import { resultLimit } from '../../runtime/context-size'
import { type Entry, renderReports } from '../../runtime/report-text'
import { WAITING } from '../../runtime/scheduler/run-slot'
import type { Session } from '../../runtime/session'

/** The runs, and the forks beside them that have yet to report: a wait on a child covers those too. */
export function withForks({ store }: Core, caller: RunKey, keys: RunKey[]): Run[] {
  const owed = store.reports.owedTo(caller)
  const forks = store.runs
    .forksOf(keys)
    .filter((fork) => fork.parent === caller && !keys.includes(fork.key) && (isLive(fork) || owed.includes(fork.key)))
  return [...keys.map((key) => store.runs.get(key)), ...forks]
}

/** Waits, at no cost and holding no place, until the runs have ended, the time is up, or the person has something to say. */
export async function awaitRuns(session: Session, keys: RunKey[], seconds?: number): Promise<void> {
  const { core, key, signal, slot } = session
  const { store, signals } = core
  const pending = [...keys]
  const allEnded = () => {
    // Only the last is looked at, so that a wait on many children stays linear.
    for (let last = pending.at(-1); last && !store.runs.isLive(last); last = pending.at(-1)) pending.pop()
    return !pending.length && !withForks(core, key, keys).some(isLive)
  }
  const steered = () =>
    store.inbox.of(key).some(({ delivery, message }) => delivery === 'steer' && message.source === 'person')
  let timeIsUp = false
  const expire = () => {
    timeIsUp = true
    signals.wake(key)
  }
  const timer = seconds ? setTimeout(expire, seconds * 1000) : undefined
  try {
    await slot.waitWithoutSlot(
      WAITING,
      signals.until(key, () => timeIsUp || allEnded() || steered(), signal),
    )
  } finally {
    clearTimeout(timer)
  }
}

function remarkOn(run: Run, caller: RunKey): string {
  if (run.parent !== caller) return 'It reports to its own parent.'
  return isLive(run) ? 'It goes on in the background, and its report will come to you.' : 'You have had its report.'
}

/** Inside the write that stores the result: takes the reports that these runs owe the caller. */
export function collectReports(core: Core, caller: Run, keys: RunKey[]): ToolResult {
  const runs = withForks(core, caller.key, keys)
  const entries = runs.flatMap((run): Entry[] => {
    const reports = core.store.reports.take(caller.key, run.key).map((report) => ({ run, report }))
    return reports.length && !isLive(run) ? reports : [...reports, { run, remark: remarkOn(run, caller.key) }]
  })
  return resultFor(runs, renderReports(entries, resultLimit(caller)))
}

export function resultFor(runs: Pick<Run, 'key'>[], text: string): ToolResult {
  return { text, details: { runs: runs.map((run) => run.key), summary: plural(runs.length, 'subagent') } }
}
