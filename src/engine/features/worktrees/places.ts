import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { Run } from '../../../protocol/runs'
import type { Worktree } from '../../../protocol/worktrees'
import type { Runtime } from '../../runtime/runtime'

export type Isolated = Run & { worktree: Worktree }

const DATA_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'Library/Application Support/Offshoot',
  win32: 'AppData/Local/Offshoot',
}

export function worktreesFolder({ config: { userHome } }: Runtime): string {
  return join(userHome, DATA_FOLDERS[process.platform] ?? '.local/share/offshoot', 'worktrees')
}

/** Of the run's folder among the worktrees, and of its ref. */
export function nameOf({ tree, id }: Run): string {
  return `${tree}-${id}`
}

export function isIsolated(run: Run): run is Isolated {
  return Boolean(run.worktree)
}

/** The run whose worktree this run works in: itself, an ancestor, or the source of a fork. */
export function ownerOf(core: Runtime, run: Run, root = run.root): Isolated | undefined {
  if (root === run.project) return undefined
  if (isIsolated(run) && run.worktree.checkout?.root === root) return run
  for (const key of [run.parent, run.fork?.source]) {
    const above = key && core.store.runs.find(key)
    const owner = above && ownerOf(core, above, root)
    if (owner) return owner
  }
  return undefined
}

/** The run into whose root this run's work goes back: the nearest ancestor that still has one. Else it is the project. */
export function destinationOf(core: Runtime, run: Run): Run {
  const ancestors = core.store.runs.lineage(run.key).slice(1)
  return ancestors.find(({ root }) => existsSync(root)) ?? { ...run, root: run.project }
}

/** The git folders that a confined command needs writable to commit. None is the person's index, refs, hooks or config. */
export function sandboxFolders(core: Runtime, run: Run): string[] {
  const worktree = ownerOf(core, run)?.worktree
  return worktree?.checkout ? [worktree.checkout.gitDir, join(worktree.repository, 'objects')] : []
}

/** Runs `task` on the run as it is once nothing else is making, merging or removing its worktree. */
export function withWorktree<T>(core: Runtime, key: RunKey, task: (run: Isolated) => Promise<T>): Promise<T> {
  return core.scheduler.files.run(`worktree ${key}`, () => {
    const run = core.store.runs.get(key)
    if (!isIsolated(run)) throw new Refusal(`${run.id} has no worktree: its changes are already in its folder.`)
    return task(run)
  })
}

export async function updateWorktree({ store }: Runtime, run: Isolated, patch: Partial<Worktree>): Promise<Isolated> {
  const worktree = { ...run.worktree, ...patch }
  return { ...(await store.write((tx) => tx.runs.update(run.key, { worktree }))), worktree }
}
