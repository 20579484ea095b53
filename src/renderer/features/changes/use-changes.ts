import { type RunKey, treeOf } from '../../../protocol/ids'
import { useQuery } from '../../client/use-query'

/** Each read compares files on disk. */
const THROTTLE_MS = 1000

export function useChanges(run: RunKey, scope: 'run' | 'conversation') {
  return useQuery('changes', { run, scope }, ({ trees }) => trees.includes(treeOf(run)), { throttleMs: THROTTLE_MS })
}
