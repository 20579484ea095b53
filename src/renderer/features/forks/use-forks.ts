import { useMemo } from 'react'
import { useShallow } from 'zustand/react/shallow'
import type { RunView } from '../../../protocol/api/run-view'
import type { RunKey } from '../../../protocol/ids'
import { useOverview } from '../../state/overview'
import { useTree } from '../../state/tree'

export type Fork = Pick<RunView, 'key' | 'conversation' | 'label' | 'status'> & NonNullable<RunView['fork']>

/** The forks that stand beside a run, oldest branch first. Children that start from its history are in their call's card. */
export function useForks(source: RunKey): Fork[] {
  // The overview, unlike a tree's updates, also says when a conversation has been deleted.
  const conversations = useOverview(
    useShallow(({ data }) => data?.conversations.filter(({ fork }) => fork?.source === source) ?? []),
  )
  const siblings = useTree(({ runs, children }) => {
    const parent = runs.get(source)?.parent
    return (parent && children.get(parent)?.filter(({ fork }) => fork?.source === source)) || []
  })
  return useMemo(
    () =>
      [...conversations.map((each) => ({ ...each, conversation: each.key })), ...siblings]
        .flatMap(({ key, conversation, label, status, fork }) =>
          fork ? { key, conversation, label, status, ...fork } : [],
        )
        .sort((a, b) => a.at - b.at || a.key.localeCompare(b.key, 'en', { numeric: true })),
    [conversations, siblings],
  )
}
