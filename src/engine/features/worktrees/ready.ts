import { existsSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { join, relative } from 'node:path'
import { Refusal } from '../../../protocol/errors'
import type { UserMessage } from '../../../protocol/messages'
import type { Checkout, Worktree } from '../../../protocol/worktrees'
import { isWithin } from '../../../system/paths'
import { append } from '../../runtime/history'
import { escapeTags, fromApp, notice, surroundings } from '../../runtime/notices'
import type { Runtime } from '../../runtime/runtime'
import type { Session } from '../../runtime/session'
import { addCheckout, keepSnapshot, removeCheckout } from './checkout'
import { listPaths } from './describe'
import { isolate } from './isolate'
import { leftOutDigest } from './left-out'
import { destinationOf, type Isolated, updateWorktree, withWorktree } from './places'
import { prepare } from './prepare'
import { commit, merge } from './snapshots'
import { checkoutOf, snapshotRoot } from './work'
import { withStaged } from './working-tree'

/** Before each turn of a run: sees to it that its worktree, if it has one, is there and open. Safe to repeat. */
export async function readyWorktree(session: Session): Promise<void> {
  const { runtime, key } = session
  const { worktree, root, project } = session.run()
  if (!worktree) {
    if (root === project || existsSync(root)) return
    throw new Refusal(`The worktree that this run worked in, ${root}, is gone. Resume the run that owned it first.`)
  }
  // Making one is heavy work, which waits for the run's place like any other.
  if (!worktree.checkout) await session.slot.acquire()
  await withWorktree(runtime, key, async (run) => {
    const { state, checkout, conflicts, summary } = run.worktree
    if (state === 'pending') await open(session, run)
    else if (!checkout || !existsSync(checkout.path)) await open(session, await startAfresh(runtime, run))
    else if (conflicts && !conflicts.marked) await markConflicts(runtime, run, checkout, conflicts.root)
    else if (state !== 'open' || summary) await updateWorktree(runtime, run, { state: 'open', summary: undefined })
  })
}

async function startAfresh(core: Runtime, run: Isolated): Promise<Isolated> {
  await removeCheckout(core, run)
  const fate = run.worktree.state === 'open' ? 'deleted' : run.worktree.state
  const worktree = await isolate(core, destinationOf(core, run))
  const news = `Your earlier worktree was ${fate}. You get a new one, with the files as they now are outside it. Read them again.`
  const updated = await core.store.write((tx) => append(tx, run.key, notice(news), () => ({ worktree })))
  return { ...updated, worktree }
}

async function open(session: Session, run: Isolated): Promise<void> {
  const { runtime, store, key } = session
  const { from, prefix, start } = run.worktree
  const location = await addCheckout(runtime, run)
  const root = join(location.path, prefix)
  const cwd = isWithin(from, run.cwd) && !isWithin(root, run.cwd) ? join(root, relative(from, run.cwd)) : run.cwd
  try {
    await mkdir(root, { recursive: true })
    const problem = await prepare(session, run, location, root)
    await mkdir(cwd, { recursive: true })
    const checkout = await withStaged(runtime, location, async ({ git, tree }): Promise<Checkout> => {
      const unchanged = tree === (await git.text(['rev-parse', `${start}^{tree}`]))
      const prepared = unchanged ? undefined : await commit(git, tree, [start])
      return { ...location, root, ignored: await leftOutDigest(git), prepared }
    })
    if (checkout.prepared) await keepSnapshot(runtime, run, checkout.prepared)
    const worktree: Worktree = { ...run.worktree, state: 'open', checkout, problem }
    await store.write((tx) => {
      append(tx, key, surroundings({ cwd, root }))
      append(tx, key, introduction(run, root, problem), () => ({ root, cwd, worktree }))
    })
  } catch (error) {
    await removeCheckout(runtime, {
      ...run,
      worktree: { ...run.worktree, checkout: { ...location, root, ignored: '' } },
    })
    throw error
  }
}

function introduction({ fork, worktree: { from } }: Isolated, root: string, problem?: string): UserMessage {
  const lines = [
    `You work in a git worktree of your own, ${root}: a copy of ${from} with its uncommitted work, on a detached HEAD.`,
    `Paths under ${from}${fork ? ', as in the history above,' : ''} mean the original, which you must not write. ` +
      'Use the same paths in your worktree instead.',
    'You may commit, but need not: all that you leave in files that git does not ignore can be applied when you are done.',
    ...(existsSync(join(root, '.gitmodules')) ? ['Changes inside submodules cannot be applied.'] : []),
    ...(problem ? [problem] : []),
  ]
  return { role: 'user', source: 'context', text: fromApp(escapeTags(lines.join('\n'))) }
}

/** Merges the root that an apply failed on into the worktree, which from then on is measured against that. */
async function markConflicts(core: Runtime, run: Isolated, checkout: Checkout, root: string): Promise<void> {
  const target = existsSync(root) ? { ...run, root } : destinationOf(core, run)
  const theirs = await withStaged(core, await checkoutOf(core, target), (staged) =>
    snapshotRoot(core, target, staged, [run]),
  )
  const { start, files } = await withStaged(core, checkout, async (staged) => {
    const { git } = staged
    const own = await commit(git, staged.tree, [run.worktree.start])
    const { tree, conflicts } = await merge(git, own, theirs)
    await git.run(['read-tree', '-m', '-u', staged.tree, tree])
    return { start: await commit(git, tree, [own, theirs]), files: conflicts }
  })
  await keepSnapshot(core, run, start)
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
  await core.store.write((tx) => append(tx, run.key, notice(escapeTags(news)), () => ({ worktree })))
}
