import { relative } from 'node:path'
import type { Request } from '../../protocol/requests'
import type { Records } from '../store/store'

/** The open requests of one tree or of all, oldest first, in the groups that one answer settles. */
export function requestGroups(store: Records, tree?: string): [Request, ...Request[]][] {
  const seen = new Map<string, number>()
  const groups = Map.groupBy(store.requests.unanswered(tree), ({ id, run, ask }) => {
    if (ask.kind !== 'approval') return id
    const { parent, root } = store.runs.get(run)
    // A command's access holds its real folder, so the same line in two worktrees is two requests.
    const likeness = JSON.stringify([parent ?? run, { ...ask, cwd: relative(root, ask.cwd) }])
    // A run that asks twice is answered twice.
    const count = (seen.get(run + likeness) ?? 0) + 1
    seen.set(run + likeness, count)
    return count + likeness
  })
  return [...groups.values()] as [Request, ...Request[]][]
}

/** What the person is shown: identical approvals from siblings share the card of the oldest. */
export function openCards(store: Records, tree?: string): Request[] {
  return requestGroups(store, tree).map(([first, ...rest]) =>
    rest.length
      ? { ...first, sharedWith: rest.map(({ id, run, label, callId }) => ({ id, run, label, callId })) }
      : first,
  )
}
