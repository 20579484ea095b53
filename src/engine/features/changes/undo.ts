import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Restored } from '../../../protocol/api/changes'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import { locate } from '../../policy/places'
import { escapeTags, fromApp } from '../../runtime/notices'
import type { Runtime } from '../../runtime/runtime'
import type { StoredChange } from '../../store/file-changes'
import { listPaths } from '../worktrees/describe'
import { archiveOf, isSame, versionOf } from './contents'
import { put, remove } from './put'
import { byPath, shownPath, spansOf } from './spans'
import { withFileLocks } from './tracked'

type Direction = 'undo' | 'redo'

/** Takes back, or brings back, what one message changed. A file that anything else has changed since is left alone. */
export async function restoreMessage(
  core: Runtime,
  conversation: Run,
  messageId: number,
  direction: Direction,
): Promise<Restored> {
  const { store } = core
  const { key, tree, root, project } = conversation
  // A command under way would be credited with the restored files.
  const busy = store.runs.liveInTree(tree).find((run) => [root, project].includes(run.root) && run.pause !== 'restart')
  if (busy) throw new Refusal(`${busy.id} is still at work in this folder. Wait for it, or stop it first.`)

  const undoing = direction === 'undo'
  const files = byPath(store.fileChanges.ofMessage(conversation, messageId, !undoing))
  const remains = (changes: StoredChange[]) => Number(Boolean(undoing ? changes[0]?.before : changes.at(-1)?.after))
  // Removals come first, since a file may return where a folder now is.
  files.sort(([, a], [, b]) => remains(a) - remains(b))
  const result: Restored = { files: [], leftAlone: [] }
  const done: StoredChange[] = []
  for (const [path, changes] of files) {
    const shown = shownPath(changes[0] as StoredChange)
    try {
      await withFileLocks(core, [path], async () => restoreFile(core, changes, direction))
      done.push(...changes)
      result.files.push(shown)
    } catch (error) {
      result.leftAlone.push({ path: shown, why: messageOf(error) })
    }
  }
  result.files.sort()
  if (!done.length) return result
  const news = `The person ${undoing ? 'undid' : 'redid'} earlier changes to: ${listPaths(result.files)}.`
  await store.write((tx) => {
    tx.fileChanges.setUndone(tree, done, undoing)
    tx.inbox.add(key, 'steer', { role: 'user', source: 'context', text: fromApp(escapeTags(news)) })
  })
  return result
}

/** Throws the reason if it leaves the file alone. */
function restoreFile(core: Runtime, changes: StoredChange[], direction: Direction): void {
  const [span, another] = spansOf(changes)
  if (!span || another) throw new Error('something else changed it in between')
  const { first, last } = span
  const { path, root } = first
  const [expected, wanted, holder] =
    direction === 'undo' ? [last.after, first.before, first] : [first.before, last.after, last]
  if (locate(dirname(path))?.real !== dirname(path)) throw new Error('its folder has become a link')
  const present = versionOf(core, path)
  if (isSame(present, wanted)) return
  if (!isSame(present, expected)) throw new Error('it has been changed since')
  // Without a copy of both, this step could not be taken back in turn.
  if (wanted?.saved === false || expected?.saved === false) throw new Error('no copy of it was kept')
  if (wanted) put(path, wanted.mode, readFileSync(join(archiveOf(core, holder.conversation), wanted.id)))
  else remove(path, root)
}
