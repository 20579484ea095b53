import { join, relative } from 'node:path'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { UserMessage } from '../../../protocol/messages'
import type { Run } from '../../../protocol/runs'
import { listPaths } from '../../../protocol/text'
import type { Checkout, Worktree } from '../../../protocol/worktrees'
import { clip } from '../../../system/clip'
import { isWithin } from '../../../system/paths'
import type { Ancestry, Location } from '../../../workspace/interface'
import { modeOf } from '../../policy/policy'
import { append } from '../../runtime/history'
import { escapeTags, fromApp, notice, surroundings } from '../../runtime/notices'
import { policyOf } from '../../runtime/run-policy'
import type { Session } from '../../runtime/session'
import { type ChangeParts, callGit } from '../changes/workspace'
import {
  addCheckout,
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

const SETUP_SECONDS = 1800
const OUTPUT_BYTES = 1500

export async function findRepository(parts: ChangeParts, folder: string) {
  const found = await callGit(parts, 'locateCheckout', { folder }).catch((error) => {
    const reason = messageOf(error).includes('not a git repository')
      ? `${folder} is not in one. Run \`git init\` there, or go`
      : `${folder} cannot be used as one. ${messageOf(error)} Put that right, or go`
    throw new Refusal(`A worktree needs a git repository, and ${reason} without isolation.`)
  })
  if (found.prefix && (await callGit(parts, 'isIgnored', { location: found, path: found.prefix }))) {
    throw new Refusal(
      `A worktree would be empty: the git repository at ${found.path} ignores ${folder}. Go without isolation.`,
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
  const owner = ownerOf(parts, source)?.worktree
  const found = owner?.checkout ? { ...owner, ...owner.checkout } : await findRepository(parts, source.root)
  const { path, gitDir, repository, prefix } = found
  const location = { path, gitDir }
  const others = merge.filter(isIsolated)
  const { head, snapshot } = await callGit(parts, 'takeSnapshot', {
    repository,
    location,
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
  return { state: 'pending', checkout: null, repository, prefix, from: source.root, head, start, shared, appliedTo: [] }
}

/** Before each turn of a run: sees to it that its worktree, if it has one, is there and open. Safe to repeat. */
export async function readyWorktree(session: Session): Promise<void> {
  const { runtime, key } = session
  const { worktree, root, project } = session.run()
  if (!worktree) {
    if (root === project || (await exists(runtime, root))) return
    throw new Refusal(`The worktree that this run worked in, ${root}, is gone. Resume the run that owned it first.`)
  }
  // Making one is heavy work, which waits for the run's place like any other.
  if (!worktree.checkout) await session.slot.acquire()
  await withWorktree(runtime, key, async (run) => {
    const { state, checkout, conflicts, summary } = run.worktree
    if (state === 'pending') await open(session, run)
    else if (!checkout || !(await exists(runtime, checkout.path))) await open(session, await startAfresh(runtime, run))
    else if (conflicts && !conflicts.marked) await markConflicts(runtime, run, checkout, conflicts.root)
    else if (state !== 'open' || summary) await updateWorktree(runtime, run, { state: 'open', summary: undefined })
  })
}

async function startAfresh(parts: ChangeParts, run: Isolated): Promise<Isolated> {
  await removeCheckout(parts, run)
  const fate = run.worktree.state === 'open' ? 'deleted' : run.worktree.state
  const worktree = await isolate(parts, await destinationOf(parts, run))
  const news = `Your earlier worktree was ${fate}. You get a new one, with the files as they now are outside it. Read them again.`
  const updated = await parts.store.write((tx) => append(tx, run.key, notice(news), () => ({ worktree })))
  return { ...updated, worktree }
}

async function open(session: Session, run: Isolated): Promise<void> {
  const { runtime, store, key } = session
  const { from, prefix, start, repository } = run.worktree
  const location = await addCheckout(runtime, run)
  const root = join(location.path, prefix)
  const cwd = isWithin(from, run.cwd) && !isWithin(root, run.cwd) ? join(root, relative(from, run.cwd)) : run.cwd
  try {
    const problem = await prepare(session, run, location, root)
    const request = { repository, location, start, root, cwd }
    const { hasSubmodules, ...baseline } = await callGit(runtime, 'baselineWorktree', request)
    const worktree: Worktree = { ...run.worktree, state: 'open', checkout: { ...location, root, ...baseline }, problem }
    await store.write((tx) => {
      append(tx, key, surroundings({ cwd, root }))
      append(tx, key, introduction(run, root, hasSubmodules, problem), () => ({ root, cwd, worktree }))
    })
  } catch (error) {
    await removeCheckout(runtime, run, { ...location, root })
    throw error
  }
}

/** Fills a new worktree and runs `worktree.setup` there. Resolves with what went wrong in copying or the set-up, if anything. */
async function prepare(session: Session, run: Isolated, location: Location, root: string): Promise<string | undefined> {
  const { runtime, config, signal } = session
  const { worktree, project } = run
  const { copy, setup } = config.settings(project).worktree
  // Git does not clone into a folder that has files.
  const submodules = !setup?.includes('submodule')
  const request = { repository: worktree.repository, location, worktree, project, submodules, copy }
  const failed = await callGit(runtime, 'fillWorktree', request, signal)
  signal.throwIfAborted()
  if (setup) {
    await runSetup(session, root, setup).catch((error) => {
      signal.throwIfAborted()
      failed.push({ what: 'The set-up command (worktree.setup)', why: messageOf(error) })
    })
  }
  return (
    failed.map(({ what, why }) => `${what} failed: ${clip(config.redact(why), OUTPUT_BYTES)}`).join('\n') || undefined
  )
}

/** The command is the user's, but the scripts that it runs may be an agent's. So where agents are confined, it is too. */
async function runSetup({ runtime, config, key, signal }: Session, root: string, command: string): Promise<void> {
  const policy = policyOf(runtime, key)
  const confined =
    ['auto', 'read-only'].includes(modeOf(policy)) &&
    !(await runtime.hosts.workspaceOf({ key }).call('sandboxProblem', null))
  const request = {
    run: key,
    callId: 'worktree-setup',
    name: 'bash',
    input: { command, timeoutSeconds: SETUP_SECONDS },
    cwd: root,
    env: await (confined ? config.cleanEnvironment() : config.commandEnvironment()),
    confinement: confined ? { project: root, writable: [root], home: config.home, network: true } : undefined,
  } as const
  const { isError, text } = await runtime.hosts.hostOf(key).call('tool', request, { signal })
  if (!isError) return
  const secrets = await runtime.hosts.hostOf(key).call('secrets', { project: root, history: 'useful' }, { signal })
  throw new Error(config.redactUnapproved(text, secrets))
}

function introduction(
  { fork, worktree: { from } }: Isolated,
  root: string,
  hasSubmodules: boolean,
  problem?: string,
): UserMessage {
  const lines = [
    `You work in a git worktree of your own, ${root}: a copy of ${from} with its uncommitted work, on a detached HEAD.`,
    `Paths under ${from}${fork ? ', as in the history above,' : ''} mean the original, which you must not write. ` +
      'Use the same paths in your worktree instead.',
    'You may commit, but need not: all that you leave in files that git does not ignore can be applied when you are done.',
    ...(hasSubmodules ? ['Changes inside submodules cannot be applied.'] : []),
    ...(problem ? [problem] : []),
  ]
  return { role: 'user', source: 'context', text: fromApp(escapeTags(lines.join('\n'))) }
}

/** Merges the root that an apply failed on into the worktree, which from then on is measured against that. */
async function markConflicts(parts: ChangeParts, run: Isolated, checkout: Checkout, root: string): Promise<void> {
  const { repository } = run.worktree
  const target = (await exists(parts, root)) ? { ...run, root } : await destinationOf(parts, run)
  const snapshotOf = async (location: Location, ancestry: Ancestry) =>
    (await callGit(parts, 'takeSnapshot', { repository, location, ancestry })).snapshot
  const theirs = await snapshotOf(await checkoutOf(parts, target), ancestryOf(parts, target, [run]))
  const ours = await snapshotOf(checkout, { parents: [run.worktree.start], ifKept: [] })
  const { snapshot: start, conflicts: files } = await callGit(parts, 'mergeSnapshots', {
    repository,
    location: checkout,
    ours,
    theirs,
  })
  await callGit(parts, 'switchSnapshot', { repository, location: checkout, from: ours, to: start })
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
