import { useVirtualizer } from '@tanstack/react-virtual'
import { useMemo, useRef, useState } from 'react'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { isLive } from '../../../protocol/runs'
import { useQuery } from '../../client/use-query'
import { useTree } from '../../state/tree'
import { ErrorText } from '../../ui/page'
import { useNow } from '../runs/elapsed'
import { COLUMNS, extent, LaneRow, type RunLane, SPAN_LOOKS } from './lane-row'
import { isWork, lengthOf, timeScale } from './time-scale'

const THROTTLE_MS = 500

/** A conversation's lanes on one scale. A live run's bar grows by the second, since a stuck run announces no change. */
function useLanes(conversation: RunKey) {
  const { data, error } = useQuery(
    'timeline',
    { run: conversation },
    ({ trees }) => trees.includes(treeOf(conversation)),
    {
      throttleMs: THROTTLE_MS,
    },
  )
  const runs = useTree((tree) => data?.map(({ run }) => tree.runs.get(run)) ?? [])
  const now = useNow(runs.some((run) => run && isLive(run)))

  return useMemo(() => {
    const lanes = (data ?? []).flatMap((lane, index): RunLane[] => {
      const run = runs[index]
      // A workflow only waits for its steps, which have lanes of their own.
      if (!run || run.kind === 'workflow' || run.kind === 'pick') return []
      const last = lane.spans.at(-1)
      const spans = last && isLive(run) ? lane.spans.with(-1, { ...last, to: Math.max(last.to, now) }) : lane.spans
      return [{ run, spans, worked: lengthOf(spans.filter(isWork)) }]
    })
    return { lanes, scale: timeScale(lanes.flatMap(({ spans }) => spans)), error }
  }, [data, error, runs, now])
}

const LANE_HEIGHT = 28
const BREAK = 'border-line-strong border-x border-dashed bg-hover/60'
const MEASURES = {
  Time: ({ worked }: RunLane) => worked,
  Cost: ({ run }: RunLane) => run.spend.costUsd,
}
type Measure = keyof typeof MEASURES

const highestFirst = (lanes: RunLane[], by: Measure) => lanes.toSorted((a, b) => MEASURES[by](b) - MEASURES[by](a))

/** The subagent that leads the others by a measure, if one does. */
function leader(lanes: RunLane[], by: Measure): RunLane | undefined {
  const [first, second] = highestFirst(
    lanes.filter(({ run }) => run.parent),
    by,
  )
  return first && second && MEASURES[by](first) > MEASURES[by](second) ? first : undefined
}

function Legend({ lanes, hasBreaks }: { lanes: RunLane[]; hasBreaks: boolean }) {
  const present = new Set<string>(lanes.flatMap(({ spans }) => spans.map(({ kind }) => kind)))
  const looks = Object.entries(SPAN_LOOKS).flatMap(([kind, look]) => (present.has(kind) ? look : []))
  if (hasBreaks) looks.push({ label: 'shortened', className: `h-3.5 rounded-none! ${BREAK}` })
  return (
    // One line, from which the last entries drop where room is short. Each bar also names itself.
    <ul
      aria-label="Legend"
      className="@max-3xl:col-span-full @max-3xl:row-start-2 flex h-4 flex-wrap @3xl:justify-end gap-x-2.5 overflow-hidden text-muted text-xs leading-4"
    >
      {looks.map(({ label, className }) => (
        <li key={label} className="flex items-center gap-1 whitespace-nowrap">
          <span className={`w-3 rounded-[3px] ${className}`} />
          {label}
        </li>
      ))}
    </ul>
  )
}

/** Where the time and money of a conversation and each of its runs went. */
export function Timeline({ run }: { run: RunKey }) {
  const { lanes, scale, error } = useLanes(run)
  const [order, setOrder] = useState<Measure | null>(null)
  const scroller = useRef<HTMLDivElement>(null)
  const shown = order ? highestFirst(lanes, order) : lanes
  const [slowest, dearest] = [leader(lanes, 'Time'), leader(lanes, 'Cost')]
  const list = useVirtualizer({
    count: shown.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LANE_HEIGHT,
    overscan: 6,
  })

  return (
    <section aria-label="Timeline" className="card @container min-w-0 shrink-0 overflow-hidden pb-1.5">
      <div className={`${COLUMNS} items-center overflow-hidden py-1.5 text-sm [scrollbar-gutter:stable]`}>
        <h2 className="@max-3xl:col-span-2 font-semibold text-base">Timeline</h2>
        <Legend lanes={lanes} hasBreaks={scale.breaks.length > 0} />
        {(['Time', 'Cost'] as const).map((measure) => (
          <button
            key={measure}
            type="button"
            aria-pressed={order === measure}
            title={measure === 'Time' ? 'Sort by time in the model and in tools' : 'Sort by cost'}
            onClick={() => setOrder(order === measure ? null : measure)}
            className="h-6 rounded-sm text-right text-muted hover:text-ink aria-pressed:text-ink"
          >
            {order === measure && <span aria-hidden>↓ </span>}
            {measure}
          </button>
        ))}
      </div>
      <div className="px-3">
        <ErrorText>{error}</ErrorText>
      </div>
      <div ref={scroller} className="max-h-[28vh] overflow-y-auto [scrollbar-gutter:stable]">
        <div className="relative" style={{ height: list.getTotalSize() }}>
          <div aria-hidden className={`${COLUMNS} absolute inset-0`}>
            <div className="relative col-start-2">
              {scale.breaks.map((lull) => (
                <span key={lull.from} style={extent(scale, lull)} className={`absolute inset-y-0 ${BREAK}`} />
              ))}
            </div>
          </div>
          <ul aria-label="Runs">
            {list.getVirtualItems().map(({ index, start }) => {
              const lane = shown[index]
              return (
                lane && (
                  <li key={lane.run.key} className="absolute inset-x-0" style={{ top: start, height: LANE_HEIGHT }}>
                    <LaneRow lane={lane} scale={scale} slowest={lane === slowest} dearest={lane === dearest} />
                  </li>
                )
              )
            })}
          </ul>
        </div>
      </div>
    </section>
  )
}
