import { useSyncExternalStore } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { formatDuration } from '../../../protocol/format'
import { isLive, workedMs } from '../../../protocol/runs'
import { useTree } from '../../state/tree'

const listeners = new Set<() => void>()
let timer: ReturnType<typeof setInterval> | undefined

/** One timer serves every clock on screen, and runs only while there is one. */
function everySecond(listener: () => void) {
  if (listeners.size === 0) {
    timer = setInterval(() => {
      for (const each of listeners) each()
    }, 1000)
  }
  listeners.add(listener)
  return () => {
    listeners.delete(listener)
    if (listeners.size === 0) clearInterval(timer)
  }
}
const never = () => () => {}

/** The time to the second. It is read at every render, and causes one each second while `ticking`. */
export function useNow(ticking: boolean): number {
  return useSyncExternalStore(ticking ? everySecond : never, () => Math.floor(Date.now() / 1000) * 1000)
}

/** From the first of these runs starting to the last ending, less their pauses. It stands still while all work waits for the person. */
export function Elapsed({ runs }: { runs: RunView[] }) {
  const started = runs.filter((run) => run.status !== 'queued' && run.pause !== 'restart')
  const live = started.some(isLive)
  const ticking = useTree((tree) => live && !tree.settled)
  const now = useNow(ticking)
  if (started.length === 0) return null
  const start = Math.min(...started.map((run) => run.startedAt))
  const end = Math.max(...started.map((run) => run.startedAt + workedMs(run, now)))
  return formatDuration(end - start)
}
