import { create } from 'zustand'
import type { ConversationSummary, Overview } from '../../protocol/api/views'
import { messageOf } from '../../protocol/errors'
import { engine, follow } from '../client/engine'
import { type Query, whenTreesChange } from '../client/use-query'

const PAGE_SIZE = 200
const THROTTLE_MS = 200

/** The newest `limit` conversations and all open requests, read once for the whole frame. */
export const useOverview = create<Query<Overview> & { limit: number }>(() => ({ limit: PAGE_SIZE }))

function read(): Promise<void> {
  return engine.call('overview', { limit: useOverview.getState().limit }).then(
    (data) => useOverview.setState({ data, error: undefined }),
    (error) => useOverview.setState({ error: messageOf(error) }),
  )
}

export function followOverview(): void {
  follow(read, whenTreesChange, THROTTLE_MS)
  // Today's cost starts again at midnight, with no change to announce it.
  window.addEventListener('focus', read)
}

/** The overview, as soon as there is one. */
export function firstOverview(): Promise<Overview> {
  const { data } = useOverview.getState()
  if (data) return Promise.resolve(data)
  return new Promise((resolve) => {
    const stop = useOverview.subscribe((now) => {
      if (!now.data) return
      stop()
      resolve(now.data)
    })
  })
}

export function loadOlderConversations(): void {
  useOverview.setState(({ limit }) => ({ limit: limit + PAGE_SIZE }))
  void read()
}

export function summaryOf(overview: Overview | undefined, conversation: string | null) {
  return overview?.conversations.find(({ key }) => key === conversation)
}

export interface Row {
  conversation: ConversationSummary
  /** How many forks away it is from a conversation at the margin. */
  depth: number
}

/**
 * Groups conversations by project, keeping their order, with each fork under its source. If that is not listed, it goes
 * under the first of its line. One that has neither, or is pinned, stands by itself.
 */
export function groupByProject(conversations: ConversationSummary[]): { project: string; rows: Row[] }[] {
  const listed = new Set(conversations.map(({ key }) => key))
  const bySource = Map.groupBy(
    conversations,
    ({ fork, pinned }) =>
      (fork && !pinned && [fork.listedUnder ?? fork.source, fork.origin].find((key) => listed.has(key))) || null,
  )
  const withForks = (conversation: ConversationSummary, depth: number): Row[] => [
    { conversation, depth },
    ...(bySource.get(conversation.key) ?? []).flatMap((fork) => withForks(fork, depth + 1)),
  ]
  const byProject = Map.groupBy(bySource.get(null) ?? [], ({ project }) => project)
  return [...byProject].map(([project, roots]) => ({ project, rows: roots.flatMap((root) => withForks(root, 0)) }))
}
