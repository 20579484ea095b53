import { isDeepStrictEqual } from 'node:util'
import type { Branch } from '../../../protocol/branches'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isLive, type Run } from '../../../protocol/runs'
import { type Checkout, canBringBack, type DiffSummary, type Worktree } from '../../../protocol/worktrees'
import type { Ancestry, Location } from '../../../workspace/interface'
import type { Parts } from '../../runtime/runtime'
import { correctVerdict, isVerdictWrong } from '../changes/outdated'
import { stopWatching } from '../changes/tracking'
import { type ChangeParts, callGit, callWorkspace } from '../changes/workspace'

// A run's worktree as the engine knows it: whose it is, its lock and record, and the snapshots that its work is measured by.

export type Isolated = Run & { worktree: Worktree }
export type Work = NonNullable<Worktree['work']>

export function isIsolated(run: Run): run is Isolated {
  return Boolean(run.worktree)
}

/** True of discarded work, and of a worktree that is kept for its ignored files, here or on a machine. */
export function hasSomethingToDecide({ worktree, machine }: Run): boolean {
  if (!worktree) return false
  return canBringBack(worktree) || Boolean(worktree.checkout && worktree.problem) || Boolean(machine?.hasFolder)
}

/** The run whose worktree this run works in: itself, an ancestor, or the source of a fork. */
export function ownerOf(parts: Parts<'store'>, run: Run, root = run.root): Isolated | undefined {
  if (root === run.project) return undefined
  if (isIsolated(run) && run.worktree.checkout?.root === root) return run
  for (const key of [run.parent, run.fork?.source]) {
    const above = key && parts.store.runs.find(key)
    const owner = above && ownerOf(parts, above, root)
    if (owner) return owner
  }
  return undefined
}

export async function exists(parts: ChangeParts, path: string): Promise<boolean> {
  return (await callWorkspace(parts, 'existingPaths', { paths: [path] })).length > 0
}

/** The run into whose root this run's work goes back: the nearest ancestor that still has one. Else it is the project. */
export async function destinationOf(parts: ChangeParts, run: Run): Promise<Run> {
  const ancestors = parts.store.runs.lineage(run.key).slice(1)
  const existing = await callWorkspace(parts, 'existingPaths', { paths: ancestors.map(({ root }) => root) })
  return ancestors.find(({ root }) => existing.includes(root)) ?? { ...run, root: run.project }
}

function whereItsWorkIs(run: Run): string {
  if (run.kind === 'pick') return `name one of its attempts (${run.picking.attempts.join(', ')})`
  return run.kind === 'workflow' ? 'name those of its steps that have one' : 'its changes are already in its folder'
}

/** Runs `task` on the run as it is once nothing else is making, merging or removing its worktree. */
export function withWorktree<T>(parts: ChangeParts, key: RunKey, task: (run: Isolated) => Promise<T>): Promise<T> {
  return parts.scheduler.files.run(`worktree ${key}`, () => {
    const run = parts.store.runs.get(key)
    if (!isIsolated(run)) throw new Refusal(`${run.id} has no worktree: ${whereItsWorkIs(run)}.`)
    return task(run)
  })
}

export async function updateWorktree(
  { store }: ChangeParts,
  run: Isolated,
  patch: Partial<Worktree>,
): Promise<Isolated> {
  // The warning comes from other runs, which do not take the worktree's lock.
  const change = ({ worktree }: Run) => ({
    worktree: { ...run.worktree, outdatedStart: worktree?.outdatedStart, ...patch },
  })
  return (await store.write((tx) => tx.runs.update(run.key, change))) as Isolated
}

/** The other runs that work in this run's worktree. */
function guestsOf({ store }: ChangeParts, run: Isolated): Run[] {
  const root = run.worktree.checkout?.root
  return store.runs.inTree(run.tree).filter((other) => other.key !== run.key && other.root === root)
}

/** A conversation goes on at any moment, and subagents that worked in the worktree can be resumed there. */
export function isDispensable(parts: ChangeParts, run: Isolated): boolean {
  const hasWorkToReturn = ({ worktree }: Run) => worktree?.state === 'open'
  const isAwaited = parts.store.runs.descendants(run.key).some(hasWorkToReturn)
  return run.parent !== null && !isAwaited && !guestsOf(parts, run).length
}

export function assertAtRest(parts: ChangeParts, run: Isolated): void {
  const busy = [run, ...guestsOf(parts, run)].find(isLive)
  if (busy) throw new Refusal(`${busy.id} is still at work in the worktree. Wait for it, or stop it first.`)
}

/** The snapshot that a run's work is measured against when it goes to `root`. */
export function baseOf({ worktree, project }: Isolated, root: string): string {
  return worktree.shared[root] ?? worktree.shared[project] ?? worktree.start
}

/**
 * Looks at a worktree on disk, and so finds out whether its check still holds. `hasIgnored`: it has new or changed files
 * that no snapshot holds. A branch is compared with its commits, so by default its files are taken as git has them.
 */
export async function inspect(parts: ChangeParts, run: Isolated, checkout: Checkout, asOnDisk = !run.worktree.branch) {
  const [{ result, ...found }, { root }] = await Promise.all([
    callGit(parts, 'inspectWorktree', {
      repository: run.worktree.repository,
      checkout,
      asOnDisk,
      start: run.worktree.start,
      message: `Work of ${run.key}`,
    }),
    destinationOf(parts, run),
  ])
  const { endedWith } = run.worktree
  if (endedWith && isVerdictWrong(run, found.tree !== endedWith))
    await parts.store.write((tx) => correctVerdict(tx, run.key, found.tree !== endedWith))
  return { work: { base: baseOf(run, root), result }, ...found }
}

export function summarize(parts: ChangeParts, { worktree }: Isolated, work: Work): Promise<DiffSummary> {
  return callGit(parts, 'summarizeSnapshots', { repository: worktree.repository, from: work.base, to: work.result })
}

/** A run's work as it is now, with which its shown size is kept in step. Undefined if it has none, or it was discarded. */
export async function workOf(parts: ChangeParts, run: Isolated): Promise<Work | undefined> {
  const { state, checkout, summary: shown } = run.worktree
  if (state !== 'open' || !checkout) return run.worktree.work
  const { work } = await inspect(parts, run, checkout)
  const summary = shown && (await summarize(parts, run, work))
  if (!isDeepStrictEqual(summary, shown)) await updateWorktree(parts, run, { summary })
  return work
}

/** The checkout that a run's root lies in. */
export async function checkoutOf(parts: ChangeParts, run: Run): Promise<Location> {
  return ownerOf(parts, run)?.worktree.checkout ?? callGit(parts, 'locateCheckout', { folder: run.root })
}

/** The parents of a snapshot of the root of `run`, which let it be merged with the work of `others`. */
export function ancestryOf(parts: ChangeParts, run: Run, others: Isolated[]): Ancestry {
  const { root } = run
  const start = ownerOf(parts, run)?.worktree.start
  // Steps share the work of the steps before them, which must not count as new once one of them is applied.
  const applied = others.length
    ? parts.store.runs
        .inTree(run.tree)
        .filter(isIsolated)
        .filter(({ worktree }) => worktree.appliedTo.includes(root))
    : []
  return {
    parents: [...(start ? [start] : []), ...others.map((other) => baseOf(other, root))],
    // Nothing keeps git from collecting the snapshots of a worktree that is long gone.
    ifKept: applied.map((taken) => baseOf(taken, root)),
  }
}

/** How the workspace knows the run's worktree. */
export function identityOf({ config }: Parts<'config'>, run: Isolated) {
  const { tree, id, project, worktree } = run
  return { userHome: config.userHome, project, repository: worktree.repository, name: `${tree}-${id}` }
}

/** How the workspace knows a worktree that is on a branch. */
export function ownSiteOf(parts: Parts<'config'>, run: Isolated, checkout: Checkout, branch: Branch) {
  const { project, repository, name } = identityOf(parts, run)
  const own = { branch: branch.name, entry: name, baseCommit: branch.baseCommit, readyAt: checkout.readyAt }
  return { project, repository, location: checkout, own }
}

/** Deletes the run's worktree, finished or not, whatever it holds. */
export async function removeCheckout(parts: ChangeParts, run: Isolated, keepSpare = !parts.ephemeral): Promise<void> {
  const location = run.worktree.checkout ?? run.worktree.unfinished
  if (!location) return
  parts.hosts.release(run.key)
  stopWatching(parts, location.root)
  await callGit(parts, 'removeWorktree', { ...identityOf(parts, run), location, keepSpare })
}

/** The run as it is once its worktree is no longer being made. */
export async function whenMade(parts: ChangeParts, run: Run): Promise<Run> {
  return run.worktree?.unfinished ? withWorktree(parts, run.key, async (now) => now) : run
}
