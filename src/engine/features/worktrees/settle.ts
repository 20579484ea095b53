// What becomes of a worktree when its run ends: it is summed up and shown, and removed once it holds nothing.

import type { RunChanges } from '../../../protocol/api/changes'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { Run } from '../../../protocol/runs'
import { listPaths, plural } from '../../../protocol/text'
import type { Checkout, DiffSummary } from '../../../protocol/worktrees'
import { warnDependants } from '../changes/outdated'
import { type ChangeParts, callGit, callWorkspace, type DiffReply, MAX_DIFFED_FILES } from '../changes/workspace'
import { isOnBranch, refreshBranch } from './branch'
import {
  exists,
  type Isolated,
  identityOf,
  inspect,
  isDispensable,
  isIsolated,
  removeCheckout,
  summarize,
  updateWorktree,
  type Work,
  withWorktree,
  workOf,
} from './worktree'

export const HAS_IGNORED =
  'The worktree is kept, as it has changes that are never applied: in files that git ignores, such as installed packages, or in submodules.'

/** Throws if git cannot tell. */
async function assess(parts: ChangeParts, run: Isolated, checkout: Checkout) {
  const { work, head, ...found } = await inspect(parts, run, checkout)
  const summary = await summarize(parts, run, work)
  const hasCommits = head !== run.worktree.head && !run.worktree.appliedTo.length
  return { ...found, work, summary, hasWork: summary.files > 0 || hasCommits }
}

/** Just before a run ends: sums up its worktree, and removes one that provably holds nothing. Never rejects over git. */
export function settleWorktree(parts: ChangeParts, key: RunKey): Promise<void> {
  return withWorktree(parts, key, async (run) => {
    const { state, checkout, appliedTo, endedWith } = run.worktree
    if (state !== 'open' || !checkout) return
    try {
      if (isOnBranch(run)) return void (await refreshBranch(parts, run, { asStage: true }))
      const { work, summary, hasIgnored, hasWork, changedPackage, tree } = await assess(parts, run, checkout)
      if (endedWith && endedWith !== tree)
        await parts.store.write((tx) => warnDependants(tx, run, `${run.id} has worked on and changed its files`))
      const found = { changedPackage, endedWith: tree }
      if (hasWork || hasIgnored) {
        await updateWorktree(parts, run, { work, summary, ...found, ...(!hasWork && { problem: HAS_IGNORED }) })
        return
      }
      const remove = isDispensable(parts, run)
      const rest = appliedTo.length ? ({ state: 'applied' } as const) : ({ state: 'empty', work, summary } as const)
      await updateWorktree(parts, run, { ...rest, ...found, checkout: remove ? null : checkout })
      if (remove) await removeCheckout(parts, run)
    } catch (error) {
      const problem = `Its changes could not be checked, so the worktree is kept as it is. ${messageOf(error)}`
      await updateWorktree(parts, run, { summary: undefined, problem })
    }
  })
}

export async function assertNoUnappliedWork(parts: ChangeParts, runs: Run[]): Promise<void> {
  const holding: string[] = []
  for (const { key } of runs.filter(isIsolated)) {
    await withWorktree(parts, key, async (run) => {
      const { checkout, state, work } = run.worktree
      if (isOnBranch(run)) {
        // Its commits stay on the branch.
        const { branch } = (await refreshBranch(parts, run)).worktree
        if (branch.hasUncommitted && (checkout || work)) holding.push(`what is not committed on ${branch.name}`)
        return
      }
      if (!checkout && state === 'open' && work) holding.push(`${run.id} [${run.label}]`)
      if (!checkout || !(await exists(parts, checkout.path))) return
      const { hasWork } = await assess(parts, run, checkout).catch(() => ({ hasWork: true }))
      if (hasWork) holding.push(`${run.id} [${run.label}] in ${checkout.path}`)
      // The person may have worked there since it was applied, and must be offered Apply and Discard again.
      if (hasWork && run.worktree.state !== 'open') await updateWorktree(parts, run, { state: 'open' })
    })
  }
  if (holding.length)
    throw new Refusal(`Nothing was deleted. Apply or discard the unapplied work first: ${holding.join('; ')}.`)
}

/** Before runs are deleted: removes their worktrees, or none if one holds unapplied work. */
export async function releaseWorktrees(parts: ChangeParts, runs: Run[]): Promise<void> {
  await assertNoUnappliedWork(parts, runs)
  const isolated = runs.filter(isIsolated)
  for (const { key } of isolated) await withWorktree(parts, key, (run) => removeCheckout(parts, run, false))
  // A spare may still hold something of what they wrote.
  if (isolated[0]) await callWorkspace(parts, 'removeSpares', identityOf(parts, isolated[0]))
}

function describeSummary({ files, added, removed, paths }: DiffSummary): string {
  return files ? `${plural(files, 'file')} changed, +${added} −${removed} (${listPaths(paths, files)})` : 'no changes'
}

export const howToApply = (id: string) =>
  `Nothing of it is in your folder until you call subagents {"action":"apply","ids":["${id}"]}.`

/** For a run's report: where its work is, what it comes to, and how to apply it. */
export function describeWorktree({ id, worktree }: Run): string | undefined {
  if (!worktree || worktree.state === 'pending') return undefined
  const { state, checkout, summary, problem, outdatedStart } = worktree
  const lines = {
    open: `Its work is in ${checkout ? `the worktree ${checkout.root}` : 'a snapshot'}${summary ? `: ${describeSummary(summary)}` : ''}. ${howToApply(id)}`,
    empty: 'It changed no files in its worktree, so there is nothing to apply.',
    applied: 'The work in its worktree has been applied.',
    discarded: 'Its worktree was discarded.',
  }
  return [lines[state], problem, outdatedStart].filter(Boolean).join(' ')
}

/** The diffs of a worktree's latest work, applied or not. */
export async function changesInWorktree(
  parts: ChangeParts,
  { key, worktree }: Isolated,
  reply: DiffReply,
  known?: Work,
): Promise<RunChanges> {
  const none = { run: key, isolated: true, files: [], more: 0, problems: [] }
  try {
    // A pending worktree is locked for as long as its set-up takes.
    const work =
      known ?? (worktree.state === 'pending' ? undefined : await withWorktree(parts, key, (run) => workOf(parts, run)))
    if (!work || worktree.state === 'empty') return none
    const range = { repository: worktree.repository, from: work.base, to: work.result }
    const diffs = await callGit(parts, 'diffSnapshots', {
      ...range,
      maxFiles: MAX_DIFFED_FILES,
      allowance: reply.allowance,
    })
    return { ...none, files: reply.add(diffs), more: diffs.more }
  } catch (error) {
    return { ...none, problems: [`The worktree could not be read. ${messageOf(error)}`] }
  }
}
