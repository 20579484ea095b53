import type { ConversationSummary } from '../../protocol/api/views'

export interface Row {
  conversation: ConversationSummary
  /** How many forks away it is from a conversation at the margin. */
  depth: number
}

/**
 * Groups conversations by project, keeping their order, with each fork under its source. A fork whose source is not
 * listed, or that is pinned, stands by itself.
 */
export function groupByProject(conversations: ConversationSummary[]): { project: string; rows: Row[] }[] {
  const listed = new Set(conversations.map(({ key }) => key))
  const bySource = Map.groupBy(conversations, ({ fork, pinned }) =>
    fork && !pinned && listed.has(fork.source) ? fork.source : null,
  )
  const withForks = (conversation: ConversationSummary, depth: number): Row[] => [
    { conversation, depth },
    ...(bySource.get(conversation.key) ?? []).flatMap((fork) => withForks(fork, depth + 1)),
  ]
  const byProject = Map.groupBy(bySource.get(null) ?? [], ({ project }) => project)
  return [...byProject].map(([project, roots]) => ({ project, rows: roots.flatMap((root) => withForks(root, 0)) }))
}
