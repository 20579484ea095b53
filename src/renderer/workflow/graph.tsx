import { type ReactNode, useMemo } from 'react'
import { prerequisites, type Step } from '../../protocol/workflows'
import { layOut, type Shape } from './layout'
import { Viewport } from './viewport'

export interface GraphStep {
  step: Step
  /** At least one, each with a key. */
  boxes: { key: string; box: ReactNode }[]
}

/** Draws any steps, even those with a cycle or an unknown need. */
export default function Graph({ steps, large }: { steps: GraphStep[]; large?: boolean }) {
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
