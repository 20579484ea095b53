import { use, useDeferredValue } from 'react'
import type { Layout, Shape } from './layout'

const MOST_KEPT = 50

// Steps that need others many columns back take seconds to place, which must not hold up the window.
const worker = new Worker(new URL('./layout-worker.ts', import.meta.url), { type: 'module' })

/** By shape, oldest first. Progress and most edits leave the shape as it is, and then cost no layout. */
const layouts = new Map<string, Promise<Layout>>()

function layOutInWorker(shapes: Shape[]): Promise<Layout> {
  const { port1, port2 } = new MessageChannel()
  worker.postMessage(shapes, [port2])
  return new Promise((resolve, reject) => {
    worker.onerror = () => reject(new Error('The steps could not be laid out.'))
    port1.onmessage = ({ data }) => resolve(data)
  })
}

/** Suspends until the first layout is ready. After a change of shape, the last one stands until the next is. */
export function useGraphLayout(shapes: Shape[]): Layout {
  const key = useDeferredValue(JSON.stringify(shapes))
  const layout = layouts.get(key) ?? layOutInWorker(JSON.parse(key))
  layouts.delete(key)
  layouts.set(key, layout)
  for (const old of [...layouts.keys()].slice(0, -MOST_KEPT)) layouts.delete(old)
  return use(layout)
}
