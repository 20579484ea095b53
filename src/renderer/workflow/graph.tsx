import { type ReactNode, useMemo } from 'react'
import { plural } from '../../protocol/text'
import { prerequisites, type Step } from '../../protocol/workflows'
import { layOut, type Shape } from './layout'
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

/** Laying out more would hold up the window for many seconds. */
const MAX_DRAWN = 1000

/** Draws any steps, even those with a cycle or an unknown need. */
export default function Graph(props: Props) {
  if (props.steps.length <= MAX_DRAWN) return <Drawing {...props} />
  return <p className="p-3 text-muted">A graph of more than {plural(MAX_DRAWN, 'step')} is not drawn.</p>
}

function Drawing({ steps, large }: Props) {
  const places = new Map(steps.map(({ step }, index) => [step.id, index]))
  // Progress and most edits leave the shape as it is, and then cost no layout.
  const shapes = JSON.stringify(
    steps.map(
      ({ step, boxes }): Shape => ({
        needs: prerequisites(step).flatMap((id) => (id === step.id ? [] : (places.get(id) ?? []))),
        boxes: boxes.length,
      }),
    ),
  )
  const { width, height, boxes, edges } = useMemo(() => layOut(JSON.parse(shapes)), [shapes])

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
          entry.boxes.map(({ key, box }, place) => (
            <li key={key} className="absolute m-0 scroll-m-4" style={boxes[index]?.[place]}>
              {box}
            </li>
          )),
        )}
      </ul>
    </Viewport>
  )
}
