import { randomUUID } from 'node:crypto'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import { listPaths } from '../../../protocol/text'
import type { Checkout, Worktree } from '../../../protocol/worktrees'
import type { Ancestry, Location } from '../../../workspace/interface'
import { append } from '../../runtime/history'
import { escapeTags, notice } from '../../runtime/notices'
import type { Session } from '../../runtime/session'
import { type ChangeParts, callGit } from '../changes/workspace'
import { reopenBranch } from './branch'
import { beginPreparing, separateIfLinked, untilPrepared } from './prepare'
import {
  ancestryOf,
  checkoutOf,
  destinationOf,
  exists,
  type Isolated,
  isIsolated,
  ownerOf,
  removeCheckout,
  updateWorktree,
  withWorktree,
  workOf,
} from './worktree'

// Giving a run a worktree: fixing where it starts, and making it ready before each turn.

export async function findRepository(parts: ChangeParts, folder: string, wanted = 'isolation') {
  const found = await callGit(parts, 'locateCheckout', { folder }).catch((error) => {
    const reason = messageOf(error).includes('not a git repository')
      ? `${folder} is not in one. Run \`git init\` there, or go`
      : `${folder} cannot be used as one. ${messageOf(error)} Put that right, or go`
    throw new Refusal(`A worktree needs a git repository, and ${reason} without ${wanted}.`)
  })
  if (found.prefix && (await callGit(parts, 'isIgnored', { location: found, path: found.prefix }))) {
    throw new Refusal(
      `A worktree would be empty: the git repository at ${found.path} ignores ${folder}. Go without ${wanted}.`,
    )
  }
  return found
}

/** Whether a worktree can be made of this folder. */
export function isRepository(parts: ChangeParts, folder: string): Promise<boolean> {
  return findRepository(parts, folder).then(
    () => true,
    () => false,
  )
}

/**
 * Fixes where worktrees start: the root of `source` as it is now, merged with the work of the isolated runs in `merge`.
 * Any number of runs can be given the result. It adds objects to the snapshot store, and changes nothing else.
 */
export async function isolate(parts: ChangeParts, source: Run, merge: Run[] = []): Promise<Worktree> {
  // A run that was stopped before its worktree was finished has done nothing in it.
  if (source.worktree?.unfinished) return { ...source.worktree, unfinished: undefined, branch: undefined }
  const owner = ownerOf(parts, source)?.worktree
  const found = owner?.checkout ? { ...owner, ...owner.checkout } : await findRepository(parts, source.root)
  const { path, gitDir, repository, prefix } = found
  const location = { path, gitDir }
  const others = merge.filter(isIsolated)
  const { head, snapshot } = await callGit(parts, 'takeSnapshot', {
    repository,
    location,
    asOnDisk: true,
    ancestry: ancestryOf(parts, source, others),
  })
  let start = snapshot
  for (const other of others) {
    const work = await withWorktree(parts, other.key, (run) => workOf(parts, run))
    if (!work) continue
    const merged = await callGit(parts, 'mergeSnapshots', { repository, location, ours: start, theirs: work.result })
    if (merged.conflicts.length) {
      throw new Refusal(
        `The changes of ${other.id} [${other.label}] conflict with the others to start from, in: ${listPaths(merged.conflicts)}. ` +
          'Have it resolve that, or discard one of the worktrees, and try again.',
      )
    }
    start = merged.snapshot
  }
  const shared = { ...owner?.shared, [source.root]: snapshot }
  return {
    state: 'pending',
    checkout: null,
    wave: randomUUID(),
    repository,
    prefix,
    from: source.root,
    head,
    start,
    shared,
    appliedTo: [],
  }
}

/** Before each turn of a run: sees to it that its worktree, if it has one, is open or on its way. Safe to repeat. */
export async function readyWorktree(session: Session): Promise<void> {
  const { runtime, store, key } = session
  const { worktree, root, project } = session.run()
  if (!worktree) {
    if (root === project || (await exists(runtime, root))) return
    throw new Refusal(`The worktree that this run worked in, ${root}, is gone. Resume the run that owned it first.`)
  }
  await untilPrepared(session)
  // Making one is heavy work, which waits for the run's place like any other.
  if (!worktree.checkout) await session.slot.acquire()
  await withWorktree(runtime, key, async (run) => {
    const { state, checkout, conflicts, summary } = run.worktree
    if (state === 'pending') return
    if (!checkout || !(await exists(runtime, checkout.path))) await startAfresh(runtime, run)
    else if (conflicts && !conflicts.marked) await markConflicts(runtime, run, checkout, conflicts.root)
    else if (state !== 'open' || summary) await updateWorktree(runtime, run, { state: 'open', summary: undefined })
  })
  if (session.run().worktree?.state === 'pending') await beginPreparing(session)
  // Another program works in the folder from the start, and a new prompt is made from its files.
  if (session.run().kind === 'external' || session.run().profileChanged) await untilPrepared(session)
  const { news, ...told } = session.run().worktree ?? worktree
  if (news) await store.write((tx) => append(tx, key, notice(escapeTags(news)), () => ({ worktree: told })))
}

/** Before a run's tool calls, which may be the first thing that it does after a restart. */
export async function awaitWorktree(session: Session): Promise<void> {
  await untilPrepared(session)
  if (session.run().worktree?.state === 'pending') {
    await beginPreparing(session)
    await untilPrepared(session)
  }
  const owner = ownerOf(session.runtime, session.run())
  if (owner && !owner.worktree.checkout?.port && (await exists(session.runtime, session.run().root)))
    await separateIfLinked(session.runtime, owner)
}

async function startAfresh(parts: ChangeParts, run: Isolated): Promise<void> {
  await removeCheckout(parts, run)
  const { state, checkout, work, branch } = run.worktree
  if (branch) return reopenBranch(parts, run, branch)
  // Work that was brought back, or whose apply was undone, has no folder until now.
  if (state === 'open' && !checkout && work) {
    await updateWorktree(parts, run, { state: 'pending', start: work.result, summary: undefined, conflicts: undefined })
    return
  }
  const fate = run.worktree.state === 'open' ? 'deleted' : run.worktree.state
  const worktree = await isolate(parts, await destinationOf(parts, run))
  const news = `Your earlier worktree was ${fate}. You get a new one, with the files as they now are outside it. Read them again.`
  await parts.store.write((tx) => append(tx, run.key, notice(news), () => ({ worktree })))
}

/** Merges the root that an apply failed on into the worktree, which from then on is measured against that. */
async function markConflicts(parts: ChangeParts, run: Isolated, checkout: Checkout, root: string): Promise<void> {
  const { repository } = run.worktree
  const target = (await exists(parts, root)) ? { ...run, root } : await destinationOf(parts, run)
  const snapshotOf = async (location: Location, ancestry: Ancestry) =>
    (await callGit(parts, 'takeSnapshot', { repository, location, ancestry, asOnDisk: true })).snapshot
  const theirs = await snapshotOf(await checkoutOf(parts, target), ancestryOf(parts, target, [run]))
  const ours = await snapshotOf(checkout, { parents: [run.worktree.start], ifKept: [] })
  const { snapshot: start, conflicts: files } = await callGit(parts, 'mergeSnapshots', {
    repository,
    location: checkout,
    ours,
    theirs,
  })
  await callGit(parts, 'switchSnapshot', { repository, location: checkout, from: ours, to: start, asOnDisk: true })
  const worktree: Worktree = {
    ...run.worktree,
    start,
    checkout: { ...checkout, prepared: undefined },
    shared: { ...run.worktree.shared, [target.root]: theirs },
    conflicts: files.length ? { root: target.root, files, marked: true } : undefined,
    summary: undefined,
  }
  const task = files.length
    ? `Resolve the conflicts in: ${listPaths(files)}. Between the markers your side comes first. Where one side deleted a ` +
      'file, the other is left in place. Remove every marker, and keep what both sides meant.'
    : 'No conflict is left.'
  const news = `Your work could not be applied to ${target.root}, whose changes have now been merged into your worktree. ${task}`
  await parts.store.write((tx) => append(tx, run.key, notice(escapeTags(news)), () => ({ worktree })))
}
