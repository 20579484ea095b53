import { useEffect, useState } from 'react'
import type { ApiInput, ApiOutput } from '../../../protocol/api'
import { messageOf } from '../../../protocol/errors'
import { engine } from '../../client/engine'
import type { Query } from '../../client/use-query'

const REFRESH_MS = 600

/** Runs `read` now and again after each pause, until the returned function is called. `read` handles its own failures. */
export function poll(read: (signal: AbortSignal) => Promise<void>, pauseMs: number): () => void {
  const stopped = new AbortController()
  async function repeat() {
    while (!stopped.signal.aborted) {
      await read(stopped.signal)
      await new Promise((resolve) => setTimeout(resolve, pauseMs))
    }
  }
  void repeat()
  return () => stopped.abort()
}

/** Keeps asking for what no change announces. */
export function usePolled<N extends 'process' | 'terminals'>(name: N, run: ApiInput<N>['run']): Query<ApiOutput<N>> {
  const [answer, setAnswer] = useState<Query<ApiOutput<N>>>({})
  useEffect(() => {
    const read = () =>
      engine.call(name, { run } as ApiInput<N>).then(
        (data) => setAnswer({ data }),
        (error) => setAnswer({ error: messageOf(error) }),
      )
    return poll(read, REFRESH_MS)
  }, [name, run])
  return answer
}
