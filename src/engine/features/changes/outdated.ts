// A check's verdict, and the steps that followed a run, are about its work as it was when it ended.
import type { RunKey } from '../../../protocol/ids'
import { isLive, type Run } from '../../../protocol/runs'
import { prerequisites } from '../../../protocol/workflows'
import { tellAgent } from '../../runtime/notices'
import type { Tx } from '../../store/store'

/** Whether its verdict has to change, now that its files do or do not differ from those that it ended with. */
export function isVerdictWrong(run: Run, hasChanged: boolean): boolean {
  return !isLive(run) && run.check?.state === (hasChanged ? 'passed' : 'outdated')
}

export function correctVerdict(tx: Tx, key: RunKey, hasChanged: boolean): void {
  const run = tx.runs.get(key)
  if (!run.check || !isVerdictWrong(run, hasChanged)) return
  const check = { ...run.check, state: hasChanged ? 'outdated' : 'passed' } as const
  tx.runs.update(key, { check })
  tx.reports.setCheck(key, check)
  if (hasChanged) warnDependants(tx, run, `the files of ${run.id} changed after its check had passed`)
}

/** Tells the steps that were started from this run or attempt, and the conversation, that they have its earlier work. */
export function warnDependants(tx: Tx, run: Run, what: string): void {
  if (!run.parent) return
  const pick = run.attemptOf && tx.runs.inTree(run.tree).find(({ id }) => id === run.attemptOf)
  if (pick && pick.kind === 'pick' && pick.picking.picked?.id !== run.id) return
  const steps = tx.steps.of(run.parent)
  const behind = new Set(steps.flatMap(({ step, launched }) => (launched?.includes((pick || run).key) ? step.id : [])))
  const started: Run[] = []
  for (const id of behind) {
    for (const { step, launched = [] } of steps) {
      if (behind.has(step.id) || !prerequisites(step).includes(id)) continue
      behind.add(step.id)
      started.push(...launched.map((key) => tx.runs.get(key)))
    }
  }
  if (!started.length) return
  const warning = `It started from earlier work: ${what}.`
  for (const dependant of started.flatMap((one) => (one.kind === 'pick' ? tx.runs.attemptsOf(one) : one))) {
    const { key, worktree, kind } = dependant
    if (isLive(dependant) && kind === 'subagent') tellAgent(tx, dependant, `Since you started, ${what}.`)
    if (worktree) tx.runs.update(key, { worktree: { ...worktree, outdatedStart: warning } })
  }
  const ids = started.map(({ id }) => id).join(', ')
  tellAgent(tx, { key: run.conversation }, `These steps started from earlier work, as ${what}: ${ids}.`)
}
