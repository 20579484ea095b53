import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ChangeSummary, FileDiff, RunChanges } from '../../../protocol/api/changes'
import { messageOf } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import type { Runtime } from '../../runtime/runtime'
import type { StoredChange, Version } from '../../store/file-changes'
import { type Isolated, isIsolated, withWorktree } from '../worktrees/places'
import { changesBetween, diffsOf } from '../worktrees/snapshots'
import { workOf } from '../worktrees/work'
import { gitOn } from '../worktrees/working-tree'
import { archiveOf, entryAt, isSame } from './contents'
import type { Differ, Side } from './differ'
import { byPath, type Span, shownPath, spansOf } from './spans'

const MAX_FILES = 500

export function summarizeChanges({ store }: Runtime, conversation: Run): ChangeSummary {
  const runs = new Map(store.fileChanges.countsByRun(conversation.key).map(({ run, files }) => [run, files]))
  for (const { key, worktree } of [conversation, ...store.runs.descendants(conversation.key)].filter(isIsolated)) {
    if (worktree.summary?.files) runs.set(key, worktree.summary.files)
    else runs.delete(key)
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

export async function changesOf(core: Runtime, run: Run, differ: Differ): Promise<RunChanges> {
  const found = isIsolated(run) ? await inWorktree(core, run, differ) : await inFolder(core, run, differ)
  return { run: run.key, isolated: isIsolated(run), ...found }
}

async function inWorktree(core: Runtime, { key, worktree }: Isolated, differ: Differ) {
  try {
    // A pending worktree is locked for as long as its set-up takes.
    const work = worktree.state === 'pending' ? undefined : await withWorktree(core, key, (run) => workOf(core, run))
    if (!work) return { files: [], more: 0, problems: [] }
    const git = await gitOn(core, worktree.repository)
    const changes = await changesBetween(git, work.base, work.result)
    const files = await diffsOf(git, changes.slice(0, MAX_FILES), differ)
    return { files, more: changes.length - files.length, problems: [] }
  } catch (error) {
    return { files: [], more: 0, problems: [`The worktree could not be read. ${messageOf(error)}`] }
  }
}

async function inFolder(core: Runtime, run: Run, differ: Differ) {
  const { fileChanges } = core.store
  const changed = byPath(fileChanges.ofRun(run.key))
    .map(([, changes]) => spansOf(changes).filter(({ first, last }) => !isSame(first.before, last.after)))
    .filter((spans) => spans.length)
  const files: FileDiff[] = []
  for (const spans of changed.slice(0, MAX_FILES)) {
    const parts: FileDiff[] = []
    for (const span of spans) parts.push(await diffSpan(core, span, differ))
    files.push(parts.reduce(joinDiffs))
  }
  const problems = fileChanges.gaps(run.conversation).flatMap((gap) => (gap.run === run.key ? gap.reason : []))
  return { files, more: changed.length - files.length, problems: [...new Set(problems)] }
}

function diffSpan(core: Runtime, { first, last }: Span, differ: Differ): Promise<FileDiff> {
  const side = ({ conversation }: StoredChange, version: Version | null): Side | null => {
    if (!version) return null
    const mode = version.mode.toString(8)
    const path = join(archiveOf(core, conversation), version.id)
    const size = version.saved ? entryAt(path)?.size : undefined
    if (size === undefined) return { mode, content: 'unsaved' }
    return { mode, content: differ.admits([size]) ? readFileSync(path) : 'large' }
  }
  return differ.diff(shownPath(first), side(first, first.before), side(last, last.after))
}

/** Where others changed the file in between, a run's diffs follow each other, so that none shows the others' lines. */
function joinDiffs(earlier: FileDiff, later: FileDiff): FileDiff {
  const file = { ...earlier, ...later, status: later.status === 'modified' ? earlier.status : later.status }
  const diff = file.omitted ? '' : [earlier.diff, later.diff].filter(Boolean).join('\n')
  const count = (sign: string) => diff.split('\n').filter((line) => line.startsWith(sign)).length
  return { ...file, diff, summary: diff && `+${count('+')} −${count('-')}` }
}
