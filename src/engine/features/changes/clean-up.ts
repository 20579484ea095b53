// Keeping the snapshot store small, and taking the copies of store format 1 into it.
import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { Run } from '../../../protocol/runs'
import { isSameVersion, type Version } from '../../../protocol/snapshots'
import { canBringBack, KEEP_DISCARDED_MS, type Worktree } from '../../../protocol/worktrees'
import type { StoredChange } from '../../store/file-changes'
import { byPath } from './changes'
import { closeLogs } from './tracking'
import { type ChangeParts, callGit, callWorkspace, copyScope } from './workspace'

const HOUR_MS = 3_600_000

const copiesIn = (versions: (Version | null)[]) => versions.flatMap((version) => (version?.saved ? version.id : []))

/** When a message ends: of a run's changes to a file that follow each other, only the first and last version stay. */
export async function dropVersionsBetween(parts: ChangeParts, { conversation, tree, project }: Run): Promise<void> {
  const { store } = parts
  await closeLogs(parts, project)
  if (!store.fileChanges.repeatedIn(conversation).length) return
  const ids = await store.write((tx) => {
    const dropped: (Version | null)[] = []
    for (const [, changes] of byPath(tx.fileChanges.repeatedIn(conversation))) {
      let open: StoredChange | undefined
      for (const change of changes) {
        if (!open || !continues(open, change)) {
          open = change
          continue
        }
        dropped.push(open.after)
        open = {
          ...open,
          after: change.after,
          unsure: open.unsure || change.unsure,
          arrived: open.arrived || change.arrived,
        }
        tx.fileChanges.replace(open)
        const isNothing = isSameVersion(open.before, open.after)
        tx.fileChanges.remove(tree, isNothing ? [open.id, change.id] : [change.id])
        if (isNothing) open = undefined
      }
    }
    return copiesIn(dropped)
  })
  const used = new Set(ids.length ? copiesInUse(parts, project) : [])
  const unused = ids.filter((id) => !used.has(id))
  if (unused.length) await callGit(parts, 'dropCopies', { project, ids: unused })
}

function continues(earlier: StoredChange, later: StoredChange): boolean {
  const isSameWork = (['run', 'messageId', 'undone', 'write'] as const).every(
    (field) => earlier[field] === later[field],
  )
  return isSameWork && isSameVersion(earlier.after, later.before)
}

function copiesInUse({ store }: ChangeParts, project?: string): string[] {
  const open = store.openChanges.all().flatMap((change) => {
    if (change.kind === 'write') return change.steps.flatMap(({ before, after }) => [before, after])
    return change.kind === 'edit' ? change.found.map(([, version]) => version) : []
  })
  return [...store.fileChanges.copies(project), ...copiesIn(open)]
}

function snapshotsOf({ start, shared, work, discarded, checkout, branch }: Worktree): string[] {
  const works = [work, discarded?.work, ...(branch?.stages ?? []).map((stage) => stage.work)].flatMap((one) =>
    one ? [one.base, one.result] : [],
  )
  return [start, ...Object.values(shared), ...works, ...(checkout?.prepared ? [checkout.prepared] : [])]
}

/** Removes all that no Undo, worktree or discarded work needs, and that is older than `sparedMs`. `deleted` runs are gone. */
export async function cleanUp(parts: ChangeParts, { deleted = [] as Run[], sparedMs = 0 } = {}): Promise<void> {
  const { store } = parts
  // A store in memory does not know what the stored conversations need.
  if (parts.ephemeral) return
  await closeLogs(parts)
  const runs = store.runs.isolated()
  const isNeeded = ({ worktree, parent }: Run) => {
    if (!worktree || worktree.checkout || worktree.branch || worktree.appliedTo.length) return true
    if (worktree.state === 'discarded') return canBringBack(worktree)
    // Later steps start from the work of a step, even if it is none.
    return worktree.state !== 'empty' || (parent !== null && store.runs.find(parent)?.kind === 'workflow')
  }
  const snapshots = (of: Run[]) => of.flatMap(({ worktree }) => (worktree ? snapshotsOf(worktree) : []))
  // What work under way has just saved is in no record yet.
  const isBusy = store.trees.owned().some(({ id }) => id !== deleted[0]?.tree)
  await callGit(parts, 'cleanStores', {
    copies: copiesInUse(parts),
    snapshots: snapshots(runs.filter(isNeeded)),
    obsolete: isBusy ? [] : snapshots([...runs, ...deleted]),
    sparedMs: Math.max(sparedMs, isBusy ? HOUR_MS : 0),
  })
}

/** Now and then. The copies of files that nobody changed stay for a while, since the next command would only make them again. */
export async function expireCopies(parts: ChangeParts): Promise<void> {
  await parts.store.write((tx) => tx.fileChanges.forgetOldWrites())
  await cleanUp(parts, { sparedMs: KEEP_DISCARDED_MS })
}

/** Store format 1 kept copies by their SHA-256, in a folder for each conversation. Safe to repeat after a crash. */
export async function importOldCopies(parts: ChangeParts): Promise<void> {
  const { store, config } = parts
  const old = join(config.home, 'changes')
  if (parts.ephemeral || !existsSync(old)) return
  for (const conversation of store.fileChanges.conversations()) {
    const isOld = (id: string) => id.length === 64
    const oldIn = (changes: StoredChange[]) =>
      copiesIn(changes.flatMap(({ before, after }) => [before, after])).filter(isOld)
    const ids = [...new Set(oldIn(store.fileChanges.ofConversation(conversation)))]
    const project = store.runs.find(conversation)?.project
    if (!ids.length || !project) continue
    const folder = join(old, 'conversations', conversation.replace('/', '-'))
    const imported = new Map(await callWorkspace(parts, 'importCopies', { ...copyScope(config, project), folder, ids }))
    const renamed = (version: Version | null) => {
      if (!version?.saved || !isOld(version.id)) return version
      return { ...version, id: imported.get(version.id) ?? version.id, saved: imported.has(version.id) }
    }
    await store.write((tx) => {
      for (const change of tx.fileChanges.ofConversation(conversation).filter((one) => oldIn([one]).length))
        tx.fileChanges.replace({
          ...change,
          before: renamed(change.before),
          after: renamed(change.after),
          withoutFolders: true,
        })
    })
  }
  await store.sync()
  await rm(old, { recursive: true, force: true })
}
