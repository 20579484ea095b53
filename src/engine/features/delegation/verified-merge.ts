// Applying the work of several runs as one, and only if the combination passes a check.
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { ToolResult } from '../../../protocol/messages'
import type { Run } from '../../../protocol/runs'
import { escapeTags } from '../../runtime/notices'
import { checkFacts } from '../../runtime/report-text'
import { WAITING } from '../../runtime/scheduler/run-slot'
import { type Call, memoOf, startOnce } from '../../runtime/tool'
import { callGit } from '../changes/workspace'
import { afterEarlierApplies, applyForAgent } from '../worktrees/apply'
import { assertAtRest, type Isolated, updateWorktree, withWorktree } from '../worktrees/worktree'
import { prepareLaunch } from './launch'

/** The folder may change while a check runs or a card is open, and then the merge is made and checked again. */
const MAX_ROUNDS = 3
const MAX_CULPRIT_CHECKS = 8

class Outdated extends Error {}

const idsOf = (runs: Run[]) => runs.map(({ id }) => id).join(', ')

/** Merges in a scratch worktree and checks that, as a run of its own, which a restart resumes like any other. */
async function tryMerge(call: Call, round: number, runs: Run[], check?: string): Promise<Isolated> {
  const { store, signals, key, signal, slot } = call.session
  const step = { ...call, id: `${call.id}:merge-${round}-${runs.length}` }
  let trial = memoOf<RunKey>(step)
  if (!trial) {
    const label = `merge of ${idsOf(runs) || 'none'}`
    const job = { task: label, label, run: '', isolation: 'worktree', merge: runs } as const
    const start = await prepareLaunch(call, [{ ...job, ...(check && { check, checkTries: 1 }) }])
    trial = await startOnce(step, (tx) => (start(tx)[0] as Run).key)
  }
  const started = trial
  await slot.waitWithoutSlot(
    WAITING,
    signals.until(key, () => !store.runs.isLive(started), signal),
  )
  await store.write((tx) => tx.reports.take(key, started))
  await slot.acquire()
  return store.runs.get(started) as Isolated
}

/** Leaves out one run after another, from the last, until the check passes. */
async function findCulprit(call: Call, round: number, runs: Run[], check?: string): Promise<string> {
  for (const [count, run] of [...runs.entries()].reverse().slice(0, MAX_CULPRIT_CHECKS)) {
    const before = runs.slice(0, count)
    const trial = await tryMerge(call, round, before, check)
    await giveUp(call, trial)
    if (trial.check?.state === 'passed') {
      const passing = count ? `with ${idsOf(before)}` : 'on your files as they are'
      return `The culprit is ${run.id} [${run.label}]: the check passes ${passing}, and fails once ${run.id} is added.`
    }
    if (trial.check?.state !== 'failed') break
    if (!count) return 'It also fails without any of them, so no culprit can be told.'
  }
  return 'No culprit could be told.'
}

/** A merge that was not applied holds no work of its own, so it is not left on offer. */
function giveUp({ session: { runtime } }: Call, { key }: Run): Promise<void> {
  return withWorktree(runtime, key, async (run) => {
    const { state, checkout, cutOff } = run.worktree
    if (state === 'open' && !checkout && !cutOff)
      await updateWorktree(runtime, run, { state: 'discarded', work: undefined, summary: undefined })
  })
}

export async function applyTogether(call: Call, runs: Run[], check?: string): Promise<ToolResult> {
  const { runtime, signal } = call.session
  await afterEarlierApplies(call)
  for (const { key } of runs) {
    await withWorktree(runtime, key, async (run) => {
      assertAtRest(runtime, run)
      if (run.worktree.state === 'discarded') throw new Refusal(`The worktree of ${run.id} was discarded.`)
    })
  }
  for (let round = 1; round <= MAX_ROUNDS; round++) {
    const trial = await tryMerge(call, round, runs, check).catch((error) => {
      throw error instanceof Refusal ? new Refusal(`Nothing was applied. ${error.message}`) : error
    })
    if (trial.check?.state === 'failed') {
      const culprit = await findCulprit(call, round, runs, check)
      const text = `Nothing was applied: the check fails on the merge of ${idsOf(runs)}. ${culprit}\n\n${trial.check.output}`
      return {
        text: escapeTags(text),
        isError: true,
        details: { runs: runs.map(({ key }) => key), summary: 'check failed' },
      }
    }
    if (trial.status !== 'completed') throw new Refusal(`Nothing was applied. ${trial.reason}`)
    const { repository, start, state } = trial.worktree
    // An earlier round, as a restart goes through them again.
    if (state === 'discarded') continue
    const assertChecked = async (to: string) => {
      if (check && (await callGit(runtime, 'summarizeSnapshots', { repository, from: start, to })).files)
        throw new Outdated()
    }
    try {
      const result = await applyForAgent(call, trial, { runs, assertChecked })
      const facts = trial.check && !result.isError ? checkFacts(trial.check) : []
      return { ...result, text: [result.text, ...facts.map(escapeTags)].join('\n') }
    } catch (error) {
      if (!(error instanceof Outdated)) throw error
    } finally {
      if (!signal.aborted) await giveUp(call, trial)
    }
  }
  throw new Refusal(
    'Nothing was applied: your files kept changing while the merge was checked. Apply again once they rest.',
  )
}
