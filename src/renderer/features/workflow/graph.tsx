import { type ReactNode, use, useDeferredValue } from 'react'
import { plural } from '../../../protocol/text'
import { prerequisites, type Step } from '../../../protocol/workflows'
import type { Layout, Shape } from './layout'
import { Viewport } from './viewport'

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
function useGraphLayout(shapes: Shape[]): Layout {
  const key = useDeferredValue(JSON.stringify(shapes))
  const layout = layouts.get(key) ?? layOutInWorker(JSON.parse(key))
  layouts.delete(key)
  layouts.set(key, layout)
  for (const old of [...layouts.keys()].slice(0, -MOST_KEPT)) layouts.delete(old)
  return use(layout)
}

export interface GraphStep {
  step: Step
  /** At least one, each with a key. */
  boxes: { key: string; box: ReactNode }[]
}

interface Props {
  steps: GraphStep[]
  large?: boolean
}

/** Laying out more would take many seconds. */
const MAX_DRAWN = 1000

/** Draws any steps, even those with a cycle or an unknown need. */
export default function Graph(props: Props) {
  if (props.steps.length <= MAX_DRAWN) return <Drawing {...props} />
  return <p className="p-3 text-muted">A graph of more than {plural(MAX_DRAWN, 'step')} is not drawn.</p>
}

function Drawing({ steps, large }: Props) {
  const places = new Map(steps.map(({ step }, index) => [step.id, index]))
  const { width, height, boxes, edges } = useGraphLayout(
    steps.map(({ step, boxes }) => ({
      needs: prerequisites(step).flatMap((id) => (id === step.id ? [] : (places.get(id) ?? []))),
      boxes: boxes.length,
    })),
  )

  return (
    <Viewport width={width} height={height} large={large}>
      <svg
        aria-hidden="true"
        width={width}
        height={height}
        className="absolute fill-none stroke-[1.25] stroke-muted/70"
      >
        {edges.map((path, index) => (
          <path key={index} d={path} />
        ))}
      </svg>
      <ul>
        {steps.flatMap((entry, index) =>
          entry.boxes.map(({ key, box }, place) => {
            // A new box shows once the layout has a place for it.
            const style = boxes[index]?.[place]
            return (
              <li key={key} hidden={!style} className="absolute m-0 scroll-m-4" style={style}>
                {box}
              </li>
            )
          }),
        )}
      </ul>
    </Viewport>
  )
}
