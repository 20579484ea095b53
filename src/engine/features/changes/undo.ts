// Taking back, or bringing back, recorded changes.
import { randomUUID } from 'node:crypto'
import { join, relative } from 'node:path'
import type { Direction, Restored, UndoPreview } from '../../../protocol/api/changes'
import { Refusal } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import { concernsFile, isFile, isFolder, isSameVersion } from '../../../protocol/snapshots'
import { listPaths } from '../../../protocol/text'
import type { Outcome, WriteStep } from '../../../workspace/interface'
import { tellAgent } from '../../runtime/notices'
import type { StoredChange } from '../../store/file-changes'
import { byPath, shownPath, spansOf } from './changes'
import { recoverChanges } from './recovery'
import { type ChangeParts, callWorkspace, copyScope } from './workspace'
import { writeFolder } from './write-folder'

/** What is to happen to one path. With `why`, nothing is. */
interface Item {
  shown: string
  step: WriteStep
  changes: StoredChange[]
  isListed: boolean
  why?: string
  /** An error, such as a full disk, kept the write from getting this far. */
  stopped?: boolean
}

function itemsOf(all: StoredChange[], direction: Direction): Item[] {
  const onlyFolders = !all.some(concernsFile)
  return byPath(all).map(([path, changes]) => {
    const [first, last] = [changes[0], changes.at(-1)] as [StoredChange, StoredChange]
    const [before, after] = direction === 'undo' ? [last.after, first.before] : [first.before, last.after]
    const step = { path, before, after, pruneTo: first.withoutFolders ? first.root : undefined }
    const item = { shown: shownPath(first), step, changes, isListed: onlyFolders || concernsFile(step) }
    if (changes.some(concernsFile) && spansOf(changes).length > 1)
      return { ...item, isListed: true, why: 'something else changed it in between' }
    if (direction === 'undo' && isFile(before) && changes.some(({ arrived }) => arrived))
      return { ...item, why: 'it was moved here from a place that Undo does not see, and may be the only copy' }
    return isSameVersion(before, after) ? { ...item, isListed: false } : item
  })
}

async function plan(parts: ChangeParts, conversation: Run, messageId: number, direction: Direction): Promise<Item[]> {
  const { tree, root, project } = conversation
  const busy = parts.store.runs
    .liveInTree(tree)
    .find((run) => [root, project].includes(run.root) && run.pause !== 'restart')
  if (busy) throw new Refusal(`${busy.id} is still at work in this folder. Wait for it, or stop it first.`)
  await recoverChanges(parts)
  return itemsOf(parts.store.fileChanges.ofMessage(conversation, messageId, direction === 'redo'), direction)
}

function outcomeOf(items: Item[]): Restored {
  const listed = items.filter(({ isListed }) => isListed)
  return {
    files: listed.flatMap(({ shown, why }) => (why ? [] : shown)),
    leftAlone: listed.flatMap(({ shown, why }) => (why ? { path: shown, why } : [])),
    ...(items.some(({ stopped }) => stopped) && { stopped: true }),
  }
}

export async function previewRestore(
  parts: ChangeParts,
  conversation: Run,
  messageId: number,
  direction: Direction,
): Promise<UndoPreview> {
  const items = await plan(parts, conversation, messageId, direction)
  const request = { ...copyScope(parts.config, conversation.project), steps: items.map(({ step }) => step) }
  const reasons = await callWorkspace(parts, 'previewWrite', request)
  for (const [index, item] of items.entries()) item.why ??= reasons[index] ?? undefined
  const files = items
    .filter(({ isListed, why }) => isListed && !why)
    .map(({ shown, step: { before, after }, changes }) => ({
      path: shown,
      action:
        !after || (isFolder(after) && isFile(before))
          ? ('delete' as const)
          : before
            ? ('restore' as const)
            : ('recreate' as const),
      unsure: changes.some(({ unsure }) => unsure),
    }))
  return { files, leftAlone: outcomeOf(items).leftAlone }
}

/** A file that anything else has changed since is left alone, as are those in `keep`. */
export async function restoreMessage(
  parts: ChangeParts,
  conversation: Run,
  { messageId, keep }: { messageId: number; keep: string[] },
  direction: Direction,
): Promise<Restored> {
  const items = await plan(parts, conversation, messageId, direction)
  for (const item of items) if (keep.includes(item.shown)) item.why = 'you chose to keep it'
  // Redo cannot return a file once it has been changed again, and a save of the person's must outlast that.
  const setAside = join(parts.config.home, 'discarded', `${conversation.tree}-undo-${Date.now()}`)
  for (const { step, changes } of direction === 'undo' ? items : []) {
    const doubtful = changes.find(({ unsure }) => unsure)
    if (doubtful && isFile(step.before))
      step.setAsideAs = join(setAside, relative(doubtful.root, step.path).replace(/^(\.\.[\\/])+/, ''))
  }
  // A conversation in a worktree has changes there, and in the project that it was applied to.
  for (const [root, own] of Map.groupBy(
    items.filter(({ why }) => !why),
    ({ changes }) => changes[0]?.root ?? conversation.root,
  )) {
    const inOrder = own
      .flatMap(({ changes }) => changes)
      .sort((a, b) => (direction === 'undo' ? b.id - a.id : a.id - b.id))
    const applied = [...new Map(inOrder.map(({ write, applied = [] }) => [write, applied])).values()].flat()
    const outcomes = await writeFolder(parts, {
      id: randomUUID(),
      author: { ...conversation, root },
      steps: own.map(({ step }) => step),
      purpose: { type: direction, rows: rowsOf(own), applied },
    })
    for (const [index, item] of own.entries()) Object.assign(item, afterWrite(outcomes[index]))
  }
  const result = outcomeOf(items)
  const news = `The person ${direction === 'undo' ? 'undid' : 'redid'} earlier changes to: ${listPaths(result.files)}.`
  if (result.files.length) await parts.store.write((tx) => tellAgent(tx, conversation, news))
  const [kept] = await callWorkspace(parts, 'existingPaths', { paths: [setAside] })
  return { ...result, setAside: kept }
}

const afterWrite = (outcome?: Outcome) => ({ why: outcome?.why ?? undefined, stopped: outcome?.stopped })

const rowsOf = (items: Item[]) => items.map(({ changes }) => changes.map(({ id }) => id))

/** Takes back what the write `id` of a run did, as if it had never been. */
export async function rollBackWrite(parts: ChangeParts, run: Run, id: string): Promise<Restored> {
  const changes = parts.store.fileChanges.ofRun(run.key).filter(({ write }) => write === id)
  if (!changes[0]) return { files: [], leftAlone: [] }
  const items = itemsOf(changes, 'undo')
  const outcomes = await writeFolder(parts, {
    id: randomUUID(),
    author: { ...run, root: changes[0].root },
    steps: items.map(({ step }) => step),
    purpose: { type: 'rollBack', rows: rowsOf(items) },
  })
  return outcomeOf(items.map((item, index) => ({ ...item, ...afterWrite(outcomes[index]) })))
}
