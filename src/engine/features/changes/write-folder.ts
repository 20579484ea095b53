// The one way in which Offshoot itself writes to a folder: journal the steps, have the workspace take them, record what it did.
import type { RunKey } from '../../../protocol/ids'
import { type Change, concernsFile, isSameVersion } from '../../../protocol/snapshots'
import type { Worktree } from '../../../protocol/worktrees'
import type { Outcome } from '../../../workspace/interface'
import type { AppliedWork, Author } from '../../store/file-changes'
import type { OpenChange, OpenWrite } from '../../store/open-changes'
import type { Tx } from '../../store/store'
import { correctVerdict, isVerdictWrong } from './outdated'
import { untracked, withFileLocks } from './tracking'
import { type ChangeParts, callWorkspace, copyScope } from './workspace'

type Write = OpenChange<OpenWrite>

/** Resolves with an outcome for each step. A `change` stops at the first file that it has to leave alone. */
export function writeFolder(parts: ChangeParts, request: Omit<Write, 'kind' | 'since'>): Promise<Outcome[]> {
  const { store, config } = parts
  const { id, author, steps, purpose } = request
  const paths = steps.map(({ path }) => path)
  return withFileLocks(parts, paths, () =>
    untracked(parts, author, paths, async () => {
      const write: Write = { ...request, kind: 'write', since: Date.now() }
      await store.write((tx) => {
        tx.openChanges.open(write)
        for (const { path, after } of steps) tx.fileChanges.noteWrite(path, after, write.since)
      })
      try {
        await store.sync()
        const params = { ...copyScope(config, author.project), steps, allOrNothing: purpose.type === 'change' }
        return await closeWrite(parts, write, await callWorkspace(parts, 'writeFiles', params))
      } catch (error) {
        await store.write((tx) => tx.openChanges.abandon(id))
        throw error
      }
    }),
  )
}

/** Records how far a write got, whether it ended or was cut off. */
export async function closeWrite(parts: ChangeParts, write: Write, outcomes: Outcome[]): Promise<Outcome[]> {
  const { id, author, steps } = write
  await parts.store.write((tx) => tx.openChanges.close(id) && record(tx, write, outcomes))
  if (steps.some(({ source }) => source))
    await callWorkspace(parts, 'clearStaging', { home: parts.config.home, project: author.project, id })
  return outcomes
}

/** Why a write did not do all that it was to do. A folder that is not empty is simply kept. */
export function shortfallOf({ steps }: Pick<Write, 'steps'>, outcomes: Outcome[]): string | undefined {
  return steps.flatMap((step, index) => (concernsFile(step) && outcomes[index]?.why) || [])[0]
}

function record(tx: Tx, write: Write, outcomes: Outcome[]): void {
  const { author, steps, purpose, since } = write
  const taken = steps.flatMap(({ path, before }, index) => {
    const { now = before, why } = outcomes[index] ?? {}
    if (why === null) tx.fileChanges.noteWrite(path, now, since)
    else tx.fileChanges.forgetWrite(path)
    return isSameVersion(before, now) ? [] : { path, before, after: now }
  })
  outdateVerdicts(tx, author, taken)
  if (purpose.type === 'change') {
    const { applied } = purpose
    for (const change of taken) tx.fileChanges.add(author, { ...change, applied, write: write.id })
    // The mark goes when the apply is recorded as whole, which is a write of its own.
    if (applied?.[0]) patchWorktree(tx, applied[0].run, () => ({ cutOff: write.id }))
    return
  }
  const rows = purpose.rows.filter((_, index) => outcomes[index]?.why === null).flat()
  if (purpose.type === 'rollBack') tx.fileChanges.remove(author.tree, rows)
  else {
    tx.fileChanges.setUndone(author.tree, rows, purpose.type === 'undo')
    if (rows.length) for (const work of purpose.applied) setApplied(tx, work, author.root, purpose.type === 'redo')
  }
}

/** Of the run that owns the folder, and of those that changed these files in it. */
function outdateVerdicts(tx: Tx, { tree, root }: Author, changes: Change[]): void {
  const paths = new Set(changes.map(({ path }) => path))
  for (const run of paths.size ? tx.runs.inTree(tree) : []) {
    if (run.root !== root || !isVerdictWrong(run, true)) continue
    const isOwner = run.worktree || !run.parent
    if (isOwner || tx.fileChanges.ofRun(run.key).some(({ path }) => paths.has(path))) correctVerdict(tx, run.key, true)
  }
}

function patchWorktree(tx: Tx, key: RunKey, patch: (worktree: Worktree) => Partial<Worktree>): void {
  const worktree = tx.runs.find(key)?.worktree
  if (worktree) tx.runs.update(key, { worktree: { ...worktree, ...patch(worktree) } })
}

/** Work whose apply was undone can be applied again. A worktree that has been made anew since has no part in it. */
function setApplied(tx: Tx, { run, base, result }: AppliedWork, root: string, isApplied: boolean): void {
  patchWorktree(tx, run, ({ state, shared, appliedTo, work, cutOff }) => {
    if (cutOff || (shared[root] ?? base) !== (isApplied ? base : result)) return {}
    const others = appliedTo.filter((other) => other !== root)
    if (!isApplied)
      return { shared: { ...shared, [root]: base }, appliedTo: others, state: state === 'applied' ? 'open' : state }
    const isWhole = state === 'open' && work?.result === result
    return { shared: { ...shared, [root]: result }, appliedTo: [...others, root], state: isWhole ? 'applied' : state }
  })
}
