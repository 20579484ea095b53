import { setImmediate as breathe } from 'node:timers/promises'

const SLICE_MS = 8

/** Calls that block are several times faster than ones that do not, but must not hold up the engine. */
export async function inSlices<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  let deadline = performance.now() + SLICE_MS
  for (const item of items) {
    visit(item)
    if (performance.now() < deadline) continue
    await breathe()
    deadline = performance.now() + SLICE_MS
  }
}
