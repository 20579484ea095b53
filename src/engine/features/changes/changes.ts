import { relative } from 'node:path'
import type { ChangeSummary, FileDiff, Restored, RunChanges } from '../../../protocol/api/changes'
import { Refusal } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import { isSameVersion } from '../../../protocol/snapshots'
import { listPaths } from '../../../protocol/text'
import { isWithin, slashed } from '../../../system/paths'
import type { Archived } from '../../../workspace/interface'
import { escapeTags, fromApp } from '../../runtime/notices'
import type { StoredChange } from '../../store/file-changes'
import type { Store } from '../../store/store'
import { withFileLocks } from './tracking'
import { type ChangeParts, callWorkspace, copyScope, type DiffReply, MAX_DIFFED_FILES } from './workspace'

// The recorded changes: their counts and diffs, and undoing or redoing those of a message.

/** Changes to one file that follow each other with nobody else's between them. */
interface Span {
  first: StoredChange
  last: StoredChange
}

function spansOf(changes: StoredChange[]): Span[] {
  const spans: Span[] = []
  for (const change of changes) {
    const open = spans.at(-1)
    if (open && isSameVersion(open.last.after, change.before)) open.last = change
    else spans.push({ first: change, last: change })
  }
  return spans
}

/** Each file's changes, oldest first, in the order of the paths. */
function byPath(changes: StoredChange[]): [string, StoredChange[]][] {
  const groups = new Map<string, StoredChange[]>()
  for (const change of changes) groups.set(change.path, [...(groups.get(change.path) ?? []), change])
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1))
}

function shownPath({ root, path }: StoredChange): string {
  return isWithin(root, path) ? slashed(relative(root, path)) : path
}

function endsOf({ first, last }: Span): { before: Archived | null; after: Archived | null } {
  return {
    before: first.before && { ...first.before, conversation: first.conversation },
    after: last.after && { ...last.after, conversation: last.conversation },
  }
}

export function summarizeChanges(store: Store, conversation: Run): ChangeSummary {
  const runs = new Map(store.fileChanges.countsByRun(conversation.key).map(({ run, files }) => [run, files]))
  for (const { key, worktree } of [conversation, ...store.runs.descendants(conversation.key)]) {
    if (worktree?.summary?.files) runs.set(key, worktree.summary.files)
    else if (worktree) runs.delete(key)
  }
  const counts = store.fileChanges.countsByMessage(conversation)
  const gaps = store.fileChanges.gaps(conversation.key)
  const messageIds = [...new Set([...counts, ...gaps].map(({ messageId }) => messageId))].sort((a, b) => a - b)
  const messages = messageIds.map((messageId) => ({
    ...(counts.find((count) => count.messageId === messageId) ?? { messageId, files: 0, undone: 0 }),
    problems: [...new Set(gaps.flatMap((gap) => (gap.messageId === messageId ? gap.reason : [])))],
  }))
  return { runs: Object.fromEntries(runs), messages }
}

/** What a run that has no worktree changed. */
export async function changesInFolder(parts: ChangeParts, run: Run, reply: DiffReply): Promise<RunChanges> {
  const { fileChanges } = parts.store
  const changed = byPath(fileChanges.ofRun(run.key))
    .map(([, changes]) => spansOf(changes).filter(({ first, last }) => !isSameVersion(first.before, last.after)))
    .filter((spans) => spans.length)
  const shown = changed.slice(0, MAX_DIFFED_FILES)
  const request = {
    home: parts.config.home,
    files: shown.flat().map((span) => ({ path: shownPath(span.first), ...endsOf(span) })),
    allowance: reply.allowance,
  }
  const diffs = shown.length ? reply.add(await callWorkspace(parts, 'diffVersions', request)) : []
  const files = shown.map((spans) => diffs.splice(0, spans.length).reduce(joinDiffs))
  const problems = fileChanges.gaps(run.conversation).flatMap((gap) => (gap.run === run.key ? gap.reason : []))
  return { run: run.key, isolated: false, files, more: changed.length - files.length, problems: [...new Set(problems)] }
}

/** Where others changed the file in between, a run's diffs follow each other, so that none shows the others' lines. */
function joinDiffs(earlier: FileDiff, later: FileDiff): FileDiff {
  const file = { ...earlier, ...later, status: later.status === 'modified' ? earlier.status : later.status }
  const diff = file.omitted ? '' : [earlier.diff, later.diff].filter(Boolean).join('\n')
  const count = (sign: string) => diff.split('\n').filter((line) => line.startsWith(sign)).length
  return { ...file, diff, summary: diff && `+${count('+')} −${count('-')}` }
}

/** Takes back, or brings back, what one message changed. A file that anything else has changed since is left alone. */
export async function restoreMessage(
  parts: ChangeParts,
  conversation: Run,
  messageId: number,
  direction: 'undo' | 'redo',
): Promise<Restored> {
  const { store } = parts
  const { key, tree, root, project } = conversation
  // A command under way would be credited with the restored files.
  const busy = store.runs.liveInTree(tree).find((run) => [root, project].includes(run.root) && run.pause !== 'restart')
  if (busy) throw new Refusal(`${busy.id} is still at work in this folder. Wait for it, or stop it first.`)

  const undoing = direction === 'undo'
  const files = byPath(store.fileChanges.ofMessage(conversation, messageId, !undoing))
  const remains = (changes: StoredChange[]) => Number(Boolean(undoing ? changes[0]?.before : changes.at(-1)?.after))
  // Removals come first, since a file may return where a folder now is.
  files.sort(([, a], [, b]) => remains(a) - remains(b))
  const steps = files.flatMap(([path, changes]) => {
    const [span, another] = spansOf(changes)
    if (!span || another) return []
    const { before, after } = endsOf(span)
    return { path, root: span.first.root, expected: undoing ? after : before, wanted: undoing ? before : after }
  })
  const paths = steps.map(({ path }) => path)
  const outcomes = await withFileLocks(parts, paths, () =>
    callWorkspace(parts, 'restoreFiles', { ...copyScope(parts.config), files: steps }),
  )
  const reasons = new Map(paths.map((path, index) => [path, outcomes[index]]))

  const result: Restored = { files: [], leftAlone: [] }
  const done: StoredChange[] = []
  for (const [path, changes] of files) {
    const [shown, why] = [shownPath(changes[0] as StoredChange), reasons.get(path)]
    if (why === null) {
      done.push(...changes)
      result.files.push(shown)
    } else result.leftAlone.push({ path: shown, why: why ?? 'something else changed it in between' })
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
