import { createContext, type ReactNode, use, useEffect, useMemo } from 'react'
import { createStore, useStore } from 'zustand'
import { useShallow } from 'zustand/react/shallow'
import type { RunView } from '../../protocol/api/run-view'
import type { TreeView } from '../../protocol/api/views'
import { messageOf } from '../../protocol/errors'
import { follow } from '../../protocol/follow'
import { type RunKey, treeOf } from '../../protocol/ids'
import { NO_SPEND } from '../../protocol/models'
import { askersOf, type Request } from '../../protocol/requests'
import { engine } from '../client/engine'
import { useQuery } from '../client/use-query'

export interface Tree extends Omit<TreeView, 'runs'> {
  /** In launch order. A run keeps its identity until it changes. */
  runs: Map<RunKey, RunView>
  children: Map<RunKey | null, RunView[]>
  loaded: boolean
  error: string | null
}

/** A row of activity cannot be read faster than this, however many children stream. */
const THROTTLE_MS = 50

function createTree(conversation: RunKey) {
  const store = createStore<Tree>(() => ({
    rev: 0,
    runs: new Map(),
    children: new Map(),
    requests: [],
    budget: { limitUsd: 0, limitTokens: 0, spend: NO_SPEND },
    mode: 'ask',
    settled: true,
    heldReports: [],
    loaded: false,
    error: null,
  }))

  async function read() {
    const known = store.getState()
    try {
      const view = await engine.call('tree', { run: conversation, since: known.rev })
      const runs = new Map(known.runs)
      for (const run of view.runs) runs.set(run.key, run)
      const children = Map.groupBy(runs.values(), ({ parent }) => parent)
      const requests = view.requests.map(
        (request) => known.requests.find((one) => askerIds(one) === askerIds(request)) ?? request,
      )
      store.setState({ ...view, runs, children, requests, loaded: true, error: null })
    } catch (error) {
      store.setState({ error: messageOf(error) })
    }
  }

  let viewers = 0
  let stop = () => {}
  /** Keeps the store fresh until the returned function is called. */
  function watch() {
    if (viewers++ === 0)
      stop = follow(engine, read, ({ trees, setup }) => setup || trees.includes(treeOf(conversation)), THROTTLE_MS)
    return () => {
      if (--viewers > 0) return
      stop()
      shown.delete(conversation)
    }
  }
  return { conversation, store, watch }
}

type LiveTree = ReturnType<typeof createTree>

/** A conversation and the panel beside it share one store. */
const shown = new Map<RunKey, LiveTree>()

function treeFor(conversation: RunKey): LiveTree {
  const tree = shown.get(conversation) ?? createTree(conversation)
  shown.set(conversation, tree)
  return tree
}

const TreeContext = createContext<LiveTree | null>(null)

export function TreeProvider({ conversation, children }: { conversation: RunKey; children: ReactNode }) {
  const tree = useMemo(() => treeFor(conversation), [conversation])
  useEffect(() => tree.watch(), [tree])
  return <TreeContext value={tree}>{children}</TreeContext>
}

/** Renders again only when the selection changes, compared shallowly. */
export function useTree<Selection>(select: (tree: Tree) => Selection): Selection {
  const tree = use(TreeContext)
  if (!tree) throw new Error('useTree needs a TreeProvider.')
  return useStore(tree.store, useShallow(select))
}

export const useRun = (key: RunKey) => useTree((tree) => tree.runs.get(key))

export function descendants(tree: Tree, key: RunKey): RunView[] {
  return (tree.children.get(key) ?? []).flatMap((child) => [child, ...descendants(tree, child.key)])
}

/** All the work that a conversation set off: itself, its subagents, and the agent's forks of it with theirs. */
export function workOf(tree: Tree, conversation: RunKey): RunView[] {
  const conversations = new Set([conversation])
  for (const { key, kind, fork } of tree.runs.values())
    if (kind === 'conversation' && fork?.by === 'agent' && conversations.has(fork.source)) conversations.add(key)
  return [...tree.runs.values()].filter((run) => conversations.has(run.conversation))
}

/** A card changes only in who shares it. */
function askerIds(request: Request): string {
  return askersOf(request)
    .map(({ id }) => id)
    .join()
}

/** One run, which need not be of the open tree. It has an `error` once it is deleted. */
export function useRunOfAnyTree(id: RunKey | undefined) {
  return useQuery('find', id ? { id } : null, ({ trees }) => Boolean(id && trees.includes(treeOf(id))))
}
