import { useEffect } from 'react'
import { create } from 'zustand'
import type { ChangeSummary } from '../../../protocol/api/changes'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { engine } from '../../client/client'
import { follow } from '../../client/follow'

const THROTTLE_MS = 300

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
    stop: follow(read, ({ trees }) => trees.includes(treeOf(run)), THROTTLE_MS),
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
