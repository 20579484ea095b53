import { z } from 'zod'
import { Refusal } from '../../../protocol/errors'
import { idOf, type RunKey, runKey } from '../../../protocol/ids'
import type { ToolResult } from '../../../protocol/messages'
import { isLive, type Run } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { bytesIn, resultLimit } from '../../runtime/history'
import { fromApp } from '../../runtime/notices'
import { type Entry, renderReports } from '../../runtime/report-text'
import { WAITING } from '../../runtime/scheduler/run-slot'
import type { Session } from '../../runtime/session'
import type { Answered, Call } from '../../runtime/tool'
import type { Records, Tx } from '../../store/store'
import { chosenBy } from './rivals'

export const waitingFields = {
  mode: z.enum(['blocking', 'background']).optional().describe('background: return at once; reports come to you later'),
  waitSeconds: z
    .number()
    .min(0)
    .max(86_400)
    .optional()
    .describe('Block at most this long, then go on in the background'),
}

type Waiting = z.infer<z.ZodObject<typeof waitingFields>>

/**
 * How a call that set runs going ends: it waits as asked, then hands over whatever reports there are. `each` holds what was
 * asked for single runs, in their order.
 */
export async function waitAndCollect(
  { session }: Call,
  keys: RunKey[],
  asked: Waiting,
  each: Waiting[] = [],
): Promise<Answered> {
  const blocking = keys.flatMap((key, index) => {
    const { mode = asked.mode, waitSeconds = asked.waitSeconds } = each[index] ?? {}
    const usually = session.run().profile.supervise && !waitSeconds ? 'background' : 'blocking'
    return (mode ?? usually) === 'blocking' ? { key, seconds: waitSeconds || Infinity } : []
  })
  const longest = Math.max(...blocking.map(({ seconds }) => seconds))
  if (blocking.length)
    await awaitRuns(
      session,
      blocking.map(({ key }) => key),
      longest === Infinity ? undefined : longest,
    )
  return (tx) => collectReports(tx, session.run(), keys)
}

export function waitInterrupted(keys: RunKey[]): string {
  return `The wait was interrupted. The reports of ${keys.map(idOf).join(', ')} come separately, so do not start them again.`
}

/** The runs, a pick's attempts, and the forks beside them that have yet to report: a wait on a child covers those too. */
export function withForks(store: Records, caller: RunKey, named: RunKey[]): Run[] {
  const withAttempts = (key: RunKey) => [key, ...store.runs.attemptsOf(store.runs.get(key)).map((run) => run.key)]
  const keys = [...new Set(named.flatMap(withAttempts))]
  const owed = store.reports.owedTo(caller)
  const forks = store.runs
    .forksOf(keys)
    .filter((fork) => fork.parent === caller && !keys.includes(fork.key) && (isLive(fork) || owed.includes(fork.key)))
  return [...keys.map((key) => store.runs.get(key)), ...forks]
}

/** Waits, at no cost and holding no slot, until the runs have ended, the time is up, or the person has something to say. */
async function awaitRuns(session: Session, keys: RunKey[], seconds?: number): Promise<void> {
  const { store, signals, key, signal, slot } = session

  const pending = [...keys]
  const allEnded = () => {
    // Only the last is looked at, so that a wait on many children stays linear.
    for (let last = pending.at(-1); last && !store.runs.isLive(last); last = pending.at(-1)) pending.pop()
    return !pending.length && !withForks(store, key, keys).some(isLive)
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
export function collectReports(tx: Tx, caller: Run, keys: RunKey[]): ToolResult {
  const runs = withForks(tx, caller.key, keys)
  const entries = runs.flatMap((run): Entry[] => {
    const reports = tx.reports.take(caller.key, run.key).map((report) => ({ run, report }))
    return reports.length && !isLive(run) ? reports : [...reports, { run, remark: remarkOn(run, caller.key) }]
  })
  return resultFor(runs, renderReports(entries, resultLimit(caller)))
}

export function resultFor(runs: Pick<Run, 'key'>[], text: string): ToolResult {
  return { text, details: { runs: runs.map((run) => run.key), summary: plural(runs.length, 'subagent') } }
}

/** The run that an agent means by an id such as `s3`. */
export function runById(store: Records, caller: Run, id: string): Run {
  const run = store.runs.find(runKey(caller.tree, id))
  const { fork } = store.runs.get(caller.conversation)
  if (!run && fork?.by === 'person')
    throw new Refusal(
      `There is no subagent "${id}" here. Workflows, attempts and subagents with a worktree stay with the source of this fork: start a new one.`,
    )
  if (!run?.parent)
    throw new Refusal(`There is no subagent "${id}". Ids look like s3; subagents {"action":"list"} shows them.`)
  return run
}

export function completedRun(store: Records, caller: Run, id: string): Run {
  const run = runById(store, caller, id)
  if (run.status !== 'completed')
    throw new Refusal(`The report of ${id} cannot be used: it is ${run.status}, not completed.`)
  return run
}

/** The latest reports of finished runs, whole unless they would fill half a context, to follow a task or message for a run that works in `cwd`. */
export function passedOnReports(store: Records, caller: Run, ids: string[] | undefined, cwd: string): string {
  if (!ids?.length) return ''
  const entries = ids.map((id) => {
    const run = chosenBy(store, completedRun(store, caller, id))
    const remark = run.cwd === cwd ? undefined : `It worked in another directory, which its paths refer to: ${run.cwd}`
    return { run, report: store.reports.of(run.key).at(-1), remark }
  })
  return `\n\n${fromApp('These are the reports of other subagents, word for word.')}\n${renderReports(entries, bytesIn(caller, 0.5))}`
}
