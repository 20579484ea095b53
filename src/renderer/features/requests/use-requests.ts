import type { Request } from '../../../protocol/requests'
import type { Run } from '../../../protocol/runs'
import { useTree, workOf } from '../../state/tree'

/** The open requests of all the work that a conversation set off, oldest first. A child has none: its conversation shows them. */
export function useRequests({ key, kind }: Run): Request[] {
  return useTree((tree) => {
    if (kind !== 'conversation' || tree.requests.length === 0) return []
    const work = new Set(workOf(tree, key).map((run) => run.key))
    return tree.requests.filter(({ conversation, ask }) => work.has(conversation) || ask.kind === 'budget')
  })
}
