import { useEffect, useMemo } from 'react'
import { createStore } from 'zustand'
import type { Transcript } from '../../protocol/api/views'
import { messageOf } from '../../protocol/errors'
import { follow } from '../../protocol/follow'
import type { RunKey } from '../../protocol/ids'
import { engine } from '../client/engine'

export interface HistoryState extends Transcript {
  loaded: boolean
  error: string | null
}

const THROTTLE_MS = 30

/** The newest part of a run's history, which grows at both ends. `messages` keeps its identity while text streams. */
function createHistory(run: RunKey) {
  const store = createStore<HistoryState>(() => ({
    messages: [],
    more: false,
    streaming: null,
    output: {},
    undelivered: [],
    loaded: false,
    error: null,
  }))
  const fail = (error: unknown) => store.setState({ error: messageOf(error) })

  async function readNewer() {
    const after = store.getState().messages.at(-1)?.id
    const { cursor: streamed, streaming: before } = store.getState()
    const view = await engine.call('transcript', { run, after, streamed })
    const added = view.streaming
    const goesOn = before && added && view.cursor?.id === streamed?.id
    store.setState(({ messages, more }) => ({
      ...view,
      cursor: view.cursor,
      streaming: goesOn ? { text: before.text + added.text, thinking: before.thinking + added.thinking } : added,
      messages: view.messages.length > 0 ? [...messages, ...view.messages] : messages,
      more: after === undefined ? view.more : more,
      loaded: true,
      error: null,
    }))
  }

  let paging = false
  async function readOlder() {
    const before = store.getState().messages[0]?.id
    if (paging || !store.getState().more) return
    paging = true
    const view = await engine.call('transcript', { run, before }).catch(fail)
    paging = false
    if (view) store.setState(({ messages }) => ({ messages: [...view.messages, ...messages], more: view.more }))
  }

  const watch = () =>
    follow(
      engine,
      () => readNewer().catch(fail),
      ({ transcripts }) => transcripts.includes(run),
      THROTTLE_MS,
    )
  return { run, store, watch, readOlder }
}

export type History = ReturnType<typeof createHistory>

/** A run's history, kept fresh for as long as the component lives. */
export function useHistory(run: RunKey): History {
  const history = useMemo(() => createHistory(run), [run])
  useEffect(() => history.watch(), [history])
  return history
}
