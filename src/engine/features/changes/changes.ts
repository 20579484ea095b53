import { relative } from 'node:path'
import type { ChangeSummary, FileDiff, RunChanges } from '../../../protocol/api/changes'
import type { Run } from '../../../protocol/runs'
import { concernsFile, isFile, isSameVersion } from '../../../protocol/snapshots'
import { isWithin, slashed } from '../../../system/paths'
import type { StoredChange } from '../../store/file-changes'
import type { Store } from '../../store/store'
import { type ChangeParts, callGit, copyScope, type DiffReply, MAX_DIFFED_FILES } from './workspace'

// The recorded changes: their counts and diffs.

/** Changes to one file that follow each other with nobody else's between them. */
interface Span {
  first: StoredChange
  last: StoredChange
}

export function spansOf(changes: StoredChange[]): Span[] {
  const spans: Span[] = []
  for (const change of changes) {
    const open = spans.at(-1)
    if (open && isSameVersion(open.last.after, change.before)) open.last = change
    else spans.push({ first: change, last: change })
  }
  return spans
}

/** Each file's changes, oldest first, in the order of the paths. */
export function byPath(changes: StoredChange[]): [string, StoredChange[]][] {
  return [...Map.groupBy(changes, ({ path }) => path)].sort(([a], [b]) => (a < b ? -1 : 1))
}

export function shownPath({ root, path }: StoredChange): string {
  return isWithin(root, path) ? slashed(relative(root, path)) : path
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

export function withoutFolders({ before, after, ...change }: StoredChange): StoredChange {
  return { ...change, before: isFile(before) ? before : null, after: isFile(after) ? after : null }
}

/** What a run that has no worktree changed. */
export async function changesInFolder(parts: ChangeParts, run: Run, reply: DiffReply): Promise<RunChanges> {
  const { fileChanges } = parts.store
  const changed = byPath(fileChanges.ofRun(run.key).filter(concernsFile).map(withoutFolders))
    .map(([, changes]) => spansOf(changes).filter(({ first, last }) => !isSameVersion(first.before, last.after)))
    .filter((spans) => spans.length)
  const shown = changed.slice(0, MAX_DIFFED_FILES)
  const request = {
    ...copyScope(parts.config, run.project),
    files: shown.flat().map(({ first, last }) => ({ path: shownPath(first), before: first.before, after: last.after })),
    allowance: reply.allowance,
  }
  const diffs = shown.length ? reply.add(await callGit(parts, 'diffVersions', request)) : []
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
