import type { Changes } from '../../protocol/api'
import { engine } from './client'

export type IsStale = (changes: Changes) => boolean

/**
 * Runs `read` now, and again after each change that makes it stale (`everything` always does). Reads never overlap:
 * all that changes during a read, or within `throttleMs` after it, costs one more. `read` handles its own failures.
 * Returns the function that stops following.
 */
export function follow(read: () => Promise<void>, isStale: IsStale, throttleMs = 0): () => void {
  let reading = false
  let stale = false

  async function refresh() {
    stale = true
    if (reading) return
    reading = true
    while (stale) {
      stale = false
      await read()
      if (throttleMs) await new Promise((resolve) => setTimeout(resolve, throttleMs))
    }
    reading = false
  }

  const unsubscribe = engine.subscribe((changes) => {
    if (changes.everything || isStale(changes)) void refresh()
  })
  void refresh()
  return () => {
    stale = false
    unsubscribe()
  }
}
