import type { ReactNode } from 'react'
import { plural } from '../../../protocol/text'
import { prerequisites, type Step } from '../../../protocol/workflows'
import { useGraphLayout } from './use-graph-layout'
import { Viewport } from './viewport'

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
