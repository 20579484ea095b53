import type { Run } from '../../../protocol/runs'
import { oneLine, plural } from '../../../protocol/text'
import type { DiffSummary } from '../../../protocol/worktrees'

const PATHS_NAMED = 20

export function listPaths(paths: string[], total = paths.length): string {
  const named = paths.slice(0, PATHS_NAMED).map((path) => oneLine(path, 200))
  return named.join(', ') + (total > named.length ? ` and ${total - named.length} more` : '')
}

function describeSummary({ files, added, removed, paths }: DiffSummary): string {
  return files ? `${plural(files, 'file')} changed, +${added} −${removed} (${listPaths(paths, files)})` : 'no changes'
}

/** For a run's report: where its work is, what it comes to, and how to apply it. */
export function describeWorktree({ id, worktree }: Run): string | undefined {
  if (!worktree || worktree.state === 'pending') return undefined
  const { state, checkout, summary, problem } = worktree
  const apply = `Nothing of it is in your folder until you call subagents {"action":"apply","ids":["${id}"]}.`
  const lines = {
    open: `Its work is in the worktree ${checkout?.root}${summary ? `: ${describeSummary(summary)}` : ''}. ${apply}`,
    empty: 'It changed no files in its worktree, so there is nothing to apply.',
    applied: 'The work in its worktree has been applied.',
    discarded: 'The person discarded its worktree.',
  }
  return problem ? `${lines[state]} ${problem}` : lines[state]
}
