import type { Changes, Client } from './api'

export type IsStale = (changes: Changes) => boolean

export const whenSetupChanges: IsStale = (changes) => changes.setup
export const whenTreesChange: IsStale = (changes) => changes.trees.length > 0

/**
 * Runs `read` now, and again after each change that makes it stale (`everything` always does). Reads never overlap:
 * all that changes during a read, or within `throttleMs` after it, costs one more. `read` handles its own failures.
 * Returns the function that stops following.
 */
export function follow(client: Client, read: () => Promise<void>, isStale: IsStale, throttleMs = 0): () => void {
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

  const unsubscribe = client.subscribe((changes) => {
    if (changes.everything || isStale(changes)) void refresh()
  })
  void refresh()
  return () => {
    stale = false
    unsubscribe()
  }
}
