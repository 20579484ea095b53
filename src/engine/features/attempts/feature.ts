import { PICKED_AS, passes } from '../../../protocol/attempts'
import { checkNote } from '../../../protocol/checks'
import { messageOf } from '../../../protocol/errors'
import { runKey } from '../../../protocol/ids'
import { isLive, type PickRun, type Report, type Run } from '../../../protocol/runs'
import { revive } from '../../runtime/delivery'
import type { Feature } from '../../runtime/features'
import { cancelRuns } from '../../runtime/lifecycle'
import type { Runtime } from '../../runtime/runtime'
import type { Records, Tx } from '../../store/store'
import { warnDependants } from '../changes/outdated'
import { discardWorktree } from '../worktrees/discard'
import { judgeOf, updatePicking, withDescendants } from './picking'
import { advancePick } from './turn'

function pickReport(store: Records, { key }: Run): Partial<Report> {
  const pick = store.runs.ofKind('pick', key)
  const { picked, ranking = [] } = pick.picking
  const lines = store.runs.attemptsOf(pick).map(({ id, label, status, check, worktree }) => {
    const changes = worktree?.summary && `+${worktree.summary.added} −${worktree.summary.removed}`
    const facts = [status, check && checkNote(check), changes].filter(Boolean).join(', ')
    const place = ranking.findIndex((entry) => entry.id === id)
    return `- ${id} [${label}]: ${facts}${place < 0 ? '' : `. Ranked ${place + 1}: ${ranking[place]?.reason}`}`
  })
  const chosen = picked && store.runs.get(runKey(pick.tree, picked.id))
  const heading = chosen && `Picked ${chosen.id} [${chosen.label}]: ${PICKED_AS[picked.by]}.`
  const next = chosen?.worktree?.state === 'open' && ' It is not applied yet. Applying one attempt discards the others.'
  const judge = judgeOf(store, pick)
  return {
    answer: [heading && heading + (next || ''), ...lines].filter(Boolean).join('\n'),
    ...(judge && { spend: judge.spend, turns: judge.turns, model: judge.profile.model }),
  }
}

/**
 * A pick is no ancestor of its attempts, so it is told of their ends here. It gets another look if it gave up and one now
 * passes, or if the one that it picked has worked on and now fails its check.
 */
function tellPick(tx: Tx, attempt: Run): void {
  if (!attempt.attemptOf) return
  const pick = tx.runs.ofKind('pick', runKey(attempt.tree, attempt.attemptOf))
  tx.after((signals) => signals.wake(pick.key))
  const { picked, applied } = pick.picking
  const hasFallen =
    picked?.id === attempt.id && !applied && attempt.status === 'incomplete' && attempt.check?.state === 'failed'
  const hasRisen = pick.status === 'incomplete' && !picked && passes(attempt)
  if (!hasFallen && !hasRisen) return
  if (hasFallen) warnDependants(tx, attempt, `${attempt.id} now fails its check and is no longer the pick`)
  updatePicking(tx, pick.key, { gaveUp: undefined, picked: undefined })
  if (isLive(pick)) tx.runs.update(pick.key, { pendingOutcome: null })
  else revive(tx, pick.key, { pendingOutcome: null, messageId: attempt.messageId })
}

/** Their work can be brought back, and is then left alone. */
async function discardRivals(runtime: Runtime, pick: PickRun): Promise<void> {
  const { store, signals } = runtime
  const attempts = store.runs.attemptsOf(pick)
  // An attempt that takes a rival's work into its own worktree has settled nothing.
  const isOutside = (root: string) => !attempts.some((run) => run.worktree?.checkout?.root === root)
  const applied = attempts.filter(({ worktree }) => worktree?.state === 'applied' && worktree.appliedTo.some(isOutside))
  const winner = applied.find(({ id }) => !pick.picking.applied?.includes(id))
  if (!winner) return
  const rivals = attempts.filter((run) => !applied.includes(run))
  await store.write((tx) => {
    const { picked } = tx.runs.ofKind('pick', pick.key).picking
    if (picked?.id === winner.id) return
    const former = attempts.find(({ id }) => id === picked?.id)
    if (former) warnDependants(tx, former, `${winner.id} was applied in place of the pick, ${former.id}`)
    updatePicking(tx, pick.key, { picked: { id: winner.id, by: 'apply' } })
  })
  const needless = () => [
    ...withDescendants(
      store,
      rivals.map(({ key }) => store.runs.get(key)),
    ),
    ...store.runs.descendants(pick.key),
  ]
  await cancelRuns(runtime, needless, `The attempt ${winner.id} was applied.`)
  signals.wake(pick.key)
  for (const { key } of rivals) {
    if (store.runs.get(key).worktree?.state !== 'open') continue
    // The apply has happened. A rival that cannot be discarded stays on offer.
    await discardWorktree(runtime, key).catch((error) => runtime.log(`${key} was not discarded: ${messageOf(error)}`))
  }
  await store.write((tx) => updatePicking(tx, pick.key, { applied: applied.map(({ id }) => id) }))
}

export const attempts: Feature = {
  kinds: {
    pick: {
      needsSlot: false,
      turn: advancePick,
      report: pickReport,
      onEnd: (tx, { key, status }) => updatePicking(tx, key, { gaveUp: status !== 'completed' }),
    },
  },
  onEnd: tellPick,
  async afterApply(runtime, tree) {
    for (const run of runtime.store.runs.inTree(tree)) if (run.kind === 'pick') await discardRivals(runtime, run)
  },
}
