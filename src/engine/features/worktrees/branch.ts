// A conversation on a branch of its own: starting and forking it, keeping its record up to date, and freeing its folder.
import type { Branch, BranchChoice, Stage } from '../../../protocol/branches'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isLive, type Run } from '../../../protocol/runs'
import type { Worktree } from '../../../protocol/worktrees'
import { type ChangeParts, callGit } from '../changes/workspace'
import {
  assertAtRest,
  exists,
  type Isolated,
  inspect,
  ownSiteOf,
  removeCheckout,
  updateWorktree,
  whenMade,
  withWorktree,
} from './worktree'

export type OnBranch = Run & { worktree: Worktree & { branch: Branch } }

export const isOnBranch = (run: Run): run is OnBranch => Boolean(run.worktree?.branch)

const NO_SIZE = { files: 0, added: 0, removed: 0 }

function nameFor(task: string): string {
  const words = task.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['work']
  return `offshoot/${[...words.slice(0, 5).join('-')].slice(0, 40).join('')}`
}

function pendingAt(
  place: Pick<Worktree, 'repository' | 'prefix' | 'from'>,
  { name, base }: Pick<Branch, 'name' | 'base'>,
  stages: Stage[],
): Worktree {
  const { head, baseCommit, work } = stages.at(-1) as Stage
  return {
    ...place,
    state: 'pending',
    checkout: null,
    head,
    start: work.result,
    shared: { [place.from]: work.base },
    appliedTo: [],
    branch: { name, base, baseCommit, size: NO_SIZE, hasUncommitted: false, stages },
  }
}

/** Makes the branch, and gives the worktree that a new conversation is to have on it. */
export async function startBranch(parts: ChangeParts, project: string, choice: BranchChoice, task: string) {
  const { repository, prefix, ...location } = await callGit(parts, 'locateCheckout', { folder: project }).catch(
    (error: Error) => {
      throw new Refusal(`A branch needs a git repository, and ${project} cannot be used as one. ${error.message}`)
    },
  )
  const naming = { name: choice.name ?? nameFor(task), orSimilar: choice.name === undefined }
  const { head, start, ...made } = await callGit(parts, 'createBranch', { ...choice, ...naming, repository, location })
  const first = { at: 0, head, baseCommit: head, work: { base: start, result: start } }
  return pendingAt({ repository, prefix, from: project }, made, [first])
}

/** The same for a fork that inherits the messages up to `at`. */
export async function forkBranch(parts: ChangeParts, source: OnBranch, at: number): Promise<Worktree> {
  await whenMade(parts, source)
  const { worktree } = await withBranch(parts, source.key, (run) => refreshBranch(parts, run))
  const { repository, prefix, from, branch, head, work } = worktree
  const stages = branch.stages.filter((stage) => stage.at <= at)
  if (at === source.head && work) stages.push({ at, head, baseCommit: branch.baseCommit, work })
  const { name } = await callGit(parts, 'createBranch', {
    repository,
    location: await callGit(parts, 'locateCheckout', { folder: source.project }),
    name: branch.name,
    orSimilar: true,
    base: stages.at(-1)?.head,
  })
  return pendingAt({ repository, prefix, from }, { name, base: branch.base }, stages)
}

export function withBranch<T>(parts: ChangeParts, key: RunKey, task: (run: OnBranch) => Promise<T>): Promise<T> {
  if (!isOnBranch(parts.store.runs.get(key))) throw new Refusal('This conversation has no branch of its own.')
  return withWorktree(parts, key, (run) => task(run as OnBranch))
}

/** With the worktree's lock: takes its commits to the person's repository, and notes how it stands. */
export async function refreshBranch(parts: ChangeParts, run: OnBranch, { asStage = false } = {}): Promise<OnBranch> {
  const { checkout, repository, branch } = run.worktree
  if (!checkout || !(await exists(parts, checkout.path))) return run
  const [head, { work }] = await Promise.all([
    callGit(parts, 'syncBranch', ownSiteOf(parts, run, checkout, branch)),
    inspect(parts, run, checkout),
  ])
  const since = (from: string) => callGit(parts, 'summarizeSnapshots', { repository, from, to: work.result })
  const [{ files, added, removed }, uncommitted] = await Promise.all([since(branch.baseCommit), since(head)])
  const last = branch.stages.at(-1)
  const isNew = asStage && (last?.head !== head || last.work.result !== work.result)
  const stages = [
    ...branch.stages,
    ...(isNew ? [{ at: run.head ?? 0, head, baseCommit: branch.baseCommit, work }] : []),
  ]
  const now = { ...branch, size: { files, added, removed }, hasUncommitted: uncommitted.files > 0, stages }
  return (await updateWorktree(parts, run, { head, work, branch: now })) as OnBranch
}

/** After the person has changed a conversation's files. One that is at work notes how it stands when it ends. */
export async function noteChangedBranch(parts: ChangeParts, key: RunKey): Promise<void> {
  const run = parts.store.runs.get(key)
  if (isOnBranch(run) && !isLive(run))
    await withBranch(parts, key, (now) => refreshBranch(parts, now, { asStage: true }))
}

/** For a conversation whose folder is gone: its next worktree is on the same branch, with the work that was kept. */
export async function reopenBranch(parts: ChangeParts, run: Isolated, { name }: Branch): Promise<void> {
  const { repository, head, start, work } = run.worktree
  const request = { project: run.project, repository, name, head, start, files: work?.result }
  const from = await callGit(parts, 'reopenBranch', request)
  await updateWorktree(parts, run, { ...from, state: 'pending', checkout: null, summary: undefined })
}

/** Its commits stay on the branch, and its uncommitted work in a snapshot. */
export function freeFolder(parts: ChangeParts, key: RunKey, confirmed: boolean): Promise<{ leftOut: string[] }> {
  return withBranch(parts, key, async (found) => {
    assertAtRest(parts, found)
    const { checkout, repository } = found.worktree
    if (!checkout) return { leftOut: [] }
    if (!confirmed && (await exists(parts, checkout.path))) {
      const leftOut = await callGit(parts, 'madeLeftOut', { repository, checkout })
      if (leftOut.length) return { leftOut }
    }
    const run = await refreshBranch(parts, found)
    await updateWorktree(parts, run, { state: 'open', checkout: null })
    await parts.store.sync()
    await removeCheckout(parts, run, false)
    return { leftOut: [] }
  })
}

export function updateFromBase(parts: ChangeParts, key: RunKey, markConflicts: boolean) {
  return withBranch(parts, key, async (run) => {
    assertAtRest(parts, run)
    const { branch, shared, start } = run.worktree
    const checkout = await folderOf(parts, run)
    const { moved, ...merged } = await callGit(parts, 'mergeBase', {
      ...ownSiteOf(parts, run, checkout, branch),
      base: branch.base,
      start: shared[run.project] ?? start,
      markConflicts,
    })
    if (!moved) return { ...merged, base: branch.base, isDone: false }
    // What came from the base is not the conversation's work.
    const updated = await updateWorktree(parts, run, {
      start: moved.start,
      shared: { ...shared, [run.project]: moved.start },
      checkout: { ...checkout, prepared: undefined },
      branch: { ...branch, baseCommit: moved.baseCommit },
    })
    await refreshBranch(parts, updated as OnBranch)
    return { ...merged, base: branch.base, isDone: true }
  })
}

export async function folderOf(parts: ChangeParts, { worktree: { checkout } }: OnBranch) {
  if (checkout && (await exists(parts, checkout.path))) return checkout
  throw new Refusal('This conversation has no folder at the moment. Send it a message, and it gets one with its work.')
}
