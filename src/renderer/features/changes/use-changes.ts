import { useEffect } from 'react'
import { create } from 'zustand'
import type { ChangeSummary } from '../../../protocol/api/changes'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { engine, follow } from '../../client/engine'
import { useQuery } from '../../client/use-query'
import { useTree } from '../../state/tree'

const SUMMARY_THROTTLE_MS = 300

const useSummaries = create<Record<RunKey, ChangeSummary | undefined>>(() => ({}))
const watched = new Map<RunKey, { viewers: number; stop: () => void }>()

function watch(run: RunKey): () => void {
  // It fails only for a conversation that cannot be read, which its page reports.
  const read = () =>
    engine.call('changeSummary', { run }).then(
      (summary) => useSummaries.setState({ [run]: summary }),
      () => useSummaries.setState({ [run]: undefined }),
    )
  const entry = watched.get(run) ?? {
    viewers: 0,
    stop: follow(read, ({ trees }) => trees.includes(treeOf(run)), SUMMARY_THROTTLE_MS),
  }
  watched.set(run, entry)
  entry.viewers++
  return () => {
    if (--entry.viewers > 0) return
    entry.stop()
    watched.delete(run)
  }
}

/** A conversation's counts of changed files. One read serves every message and tab that shows them. */
export function useChangeSummary(conversation: RunKey | undefined): ChangeSummary | undefined {
  useEffect(() => conversation && watch(conversation), [conversation])
  return useSummaries((summaries) => conversation && summaries[conversation])
}

/** How many files a run has changed. */
export function useChangeCount(run: RunKey): number {
  const conversation = useTree(({ runs }) => runs.get(run)?.conversation)
  return useChangeSummary(conversation)?.runs[run] ?? 0
}

/** Each read compares files on disk. */
const THROTTLE_MS = 1000

export function useChanges(run: RunKey) {
  return useQuery('changes', { run }, ({ trees }) => trees.includes(treeOf(run)), { throttleMs: THROTTLE_MS })
}
