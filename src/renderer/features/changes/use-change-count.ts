import type { RunKey } from '../../../protocol/ids'
import { useTree } from '../../state/tree'
import { useChangeSummary } from './use-change-summary'

/** How many files a run has changed. */
export function useChangeCount(run: RunKey): number {
  const conversation = useTree(({ runs }) => runs.get(run)?.conversation)
  return useChangeSummary(conversation)?.runs[run] ?? 0
}
