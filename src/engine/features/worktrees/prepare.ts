// Making a run's worktree while its model thinks. The run is told at once where it works, and its first tool call waits.
import { join, relative } from 'node:path'
import { messageOf } from '../../../protocol/errors'
import { remoteMachineOf } from '../../../protocol/machines'
import type { UserMessage } from '../../../protocol/messages'
import { listPaths } from '../../../protocol/text'
import type { Worktree } from '../../../protocol/worktrees'
import { clip } from '../../../system/clip'
import { isWithin } from '../../../system/paths'
import type { Filled, Location } from '../../../workspace/interface'
import { openLocalPorts } from '../../policy/network'
import { modeOf } from '../../policy/policy'
import { append } from '../../runtime/history'
import { escapeTags, fromApp } from '../../runtime/notices'
import { policyOf } from '../../runtime/run-policy'
import type { Session } from '../../runtime/session'
import { gitStateOf, tellSituation } from '../../runtime/situation'
import { type ChangeParts, callGit, callWorkspace } from '../changes/workspace'
import { borrowedObjects, inWorktree } from './environment'
import { type Isolated, identityOf, removeCheckout, updateWorktree, withWorktree } from './worktree'

const SETUP_SECONDS = 1800
const OUTPUT_BYTES = 1500
const CHECKING_OUT = 'Checking out files'

const preparations = new WeakMap<Session, Promise<void>>()

/** Resolves once the worktree that this session began to make is ready, and rejects if it could not be made. */
export async function untilPrepared(session: Session): Promise<void> {
  await preparations.get(session)
}

/** Moves a run whose worktree is pending to where that will be, and has it made in the background. */
export async function beginPreparing(session: Session): Promise<void> {
  const { runtime, store, key } = session
  const { location, root } = await withWorktree(runtime, key, async (run) => {
    const [location, git] = await Promise.all([
      callWorkspace(runtime, 'placeWorktree', identityOf(runtime, run)),
      run.worktree.branch ? '' : gitStateOf(runtime, run.worktree.from),
    ])
    const root = join(location.path, run.worktree.prefix)
    const cwd = isWithin(run.root, run.cwd) ? join(root, relative(run.root, run.cwd)) : run.cwd
    const worktree = { ...run.worktree, unfinished: { ...location, root, step: CHECKING_OUT } }
    await store.write((tx) => {
      tx.runs.update(key, { root, cwd, worktree })
      if (root === run.root) return
      tellSituation(tx, runtime, key, git && `In the folder that your worktree is copied from:\n${git}`)
      append(tx, key, introduction(run, root))
    })
    return { location, root }
  })
  const preparation = withWorktree(runtime, key, (run) =>
    prepare(session, run, location, root).catch(async (error) => {
      await removeCheckout(runtime, run)
      throw error
    }),
  )
  preparation.catch(() => {})
  preparations.set(session, preparation)
}

async function prepare(session: Session, run: Isolated, location: Location, root: string): Promise<void> {
  const { runtime, config, signal, key } = session
  const { worktree, project, cwd } = run
  // Nothing runs in the worktree of a run that works on another machine, which prepares its own copy.
  const bare = { copy: [], dependencies: false, setup: null }
  const { copy, dependencies, setup } = remoteMachineOf(run) ? bare : config.settings(project).worktree
  const show = (step: string) =>
    session.writeInBackground((tx) =>
      tx.runs.update(key, { worktree: { ...worktree, unfinished: { ...location, root, step } } }),
    )
  const request = {
    ...identityOf(runtime, run),
    location,
    worktree,
    // Git does not clone into a folder that has files.
    submodules: !setup?.includes('submodule'),
    dependencies,
    copy,
    takenPorts: takenPorts(runtime, run),
  }
  const filled = await callGit(runtime, 'fillWorktree', request, signal, (step) => show(String(step)))
  signal.throwIfAborted()
  const { failed, port, pythonPath } = filled
  const made = { ...location, root, port, pythonPath, ignored: '' }
  if (setup) {
    show('Running the set-up command')
    await runSetup(session, { ...run, worktree: { ...worktree, checkout: made } }, setup).catch((error) => {
      signal.throwIfAborted()
      failed.push({ what: 'The set-up command (worktree.setup)', why: messageOf(error) })
    })
  }
  const { repository, start } = worktree
  const isIndexed = filled.isIndexed && !setup
  const { hasSubmodules, ...baseline } = await callGit(runtime, 'baselineWorktree', {
    asOnDisk: !worktree.branch,
    repository,
    location,
    start,
    root,
    cwd,
    isIndexed,
  })
  const problems = failed.map(({ what, why }) => `${what} failed: ${clip(config.redact(why), OUTPUT_BYTES)}`)
  const ready: Partial<Worktree> = {
    problem: problems.join('\n') || undefined,
    lacks: remoteMachineOf(run) ? undefined : describeLacks(filled),
  }
  const news = [ready.problem, ready.lacks, hasSubmodules && 'Changes inside submodules cannot be applied.']
  await updateWorktree(runtime, run, {
    ...ready,
    state: 'open',
    checkout: { ...made, ...baseline },
    unfinished: undefined,
    news: news.filter(Boolean).join('\n') || undefined,
  })
}

function describeLacks({ leftOut, sharedLinks }: Filled): string | undefined {
  const lines = [
    leftOut.length && `Not copied to the worktree, since git does not hold them: ${listPaths(leftOut)}.`,
    sharedLinks.length && `These lead to folders outside the worktree, which are shared: ${listPaths(sharedLinks)}.`,
  ]
  return lines.filter(Boolean).join(' ') || undefined
}

function takenPorts({ store }: ChangeParts, { tree }: Isolated): number[] {
  return store.runs.inTree(tree).flatMap(({ worktree }) => worktree?.checkout?.port ?? [])
}

/** A linked worktree, as store format 1 has them, gets a repository of its own before anything more runs in it. */
export async function separateIfLinked(parts: ChangeParts, owner: Isolated): Promise<void> {
  await withWorktree(parts, owner.key, async (run) => {
    const location = run.worktree.checkout
    if (!location || location.port) return
    const request = { ...identityOf(parts, run), location, takenPorts: takenPorts(parts, run) }
    await updateWorktree(parts, run, {
      checkout: { ...location, ...(await callGit(parts, 'separateWorktree', request)) },
    })
  })
}

/** The command is the user's, but the scripts that it runs may be an agent's. So where agents are confined, it is too. */
async function runSetup({ runtime, config, key, signal }: Session, run: Isolated, command: string): Promise<void> {
  const { root } = run
  const { from, start, shared } = run.worktree
  // In `ask`, only work that comes from another worktree can hold scripts that the person has not seen.
  const policy = { ...policyOf(runtime, key), inWorktree: from !== run.project || start !== shared[from] }
  const confined =
    ['auto', 'read-only'].includes(modeOf(policy)) &&
    !(await runtime.hosts.workspaceOf({ key }).call('sandboxProblem', null))
  const visible = borrowedObjects(runtime, run)
  const request = {
    run: key,
    callId: 'worktree-setup',
    name: 'bash',
    input: { command, timeoutSeconds: SETUP_SECONDS },
    cwd: root,
    env: inWorktree(runtime, run, await (confined ? config.cleanEnvironment() : config.commandEnvironment())),
    confinement: confined
      ? {
          project: root,
          writable: [root],
          visible,
          home: config.home,
          network: false,
          localPorts: openLocalPorts(policy),
        }
      : undefined,
  } as const
  const { isError, text } = await runtime.hosts.hostOf(key).call('tool', request, { signal })
  if (!isError) return
  const secrets = await runtime.hosts.query(
    'secrets',
    { home: config.home, project: run.project, history: 'needed' },
    { signal },
  )
  throw new Error(config.redactUnapproved(text, secrets))
}

function introduction({ fork, root: earlier, worktree }: Isolated, root: string): UserMessage {
  const { branch } = worktree
  const from = branch ? earlier : worktree.from
  const lines = [
    branch
      ? `You work in a git worktree of your own, ${root}, on the branch ${branch.name}, which began at ${branch.base}. Stay on it.`
      : `You work in a git worktree of your own, ${root}: a copy of ${from} with its uncommitted work, on a detached HEAD.`,
    `Paths under ${from}${fork ? ', as in the history above,' : ''} mean the original, which you must not write. ` +
      'Use the same paths in your worktree instead.',
    branch
      ? 'The person reviews, commits and pushes your work. Commit only if asked.'
      : 'You may commit, but need not: all that you leave in files that git does not ignore can be applied when you are done.',
    'For servers use $PORT, or the ten ports from $OFFSHOOT_PORT_BASE.',
  ]
  return { role: 'user', source: 'context', text: fromApp(escapeTags(lines.join('\n'))) }
}
