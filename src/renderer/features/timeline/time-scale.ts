import type { Span } from '../../../protocol/api/views'

type Period = Pick<Span, 'from' | 'to'>

/** A shorter lull is drawn at its true length. */
const MIN_BREAK_MS = 1000

export const isWork = ({ kind }: Span): boolean => kind === 'model' || kind === 'tools'

export const lengthOf = (periods: Period[]): number => periods.reduce((sum, { from, to }) => sum + to - from, 0)

export interface TimeScale {
  /** Where a time lies across the width, from 0 to 1. */
  at(time: number): number
  /** The lulls that are drawn shorter than they were. */
  breaks: Period[]
}

/** The periods between `start` and `end` in which no run was in the model or in tools. */
function lullsOf(spans: Span[], start: number, end: number): Period[] {
  const lulls: Period[] = []
  let reached = start
  for (const { from, to } of [...spans.filter(isWork).sort((a, b) => a.from - b.from), { from: end, to: end }]) {
    if (from > reached) lulls.push({ from: reached, to: from })
    reached = Math.max(reached, to)
  }
  return lulls
}

/** Work is drawn to scale. Long lulls, such as a night between two messages, together get at most a fifth of the width. */
export function timeScale(spans: Span[]): TimeScale {
  const start = spans.reduce((first, { from }) => Math.min(first, from), Number.POSITIVE_INFINITY)
  const end = spans.reduce((last, { to }) => Math.max(last, to), start)
  const long = lullsOf(spans, start, end).filter(({ from, to }) => to - from > MIN_BREAK_MS)
  const drawn = Math.max(1, end - start - lengthOf(long)) / Math.max(10, 4 * long.length)
  const breaks = long.filter(({ from, to }) => to - from > drawn)
  const position = (time: number) =>
    breaks.reduce(
      (left, { from, to }) => (time > from ? left - (Math.min(time, to) - from) * (1 - drawn / (to - from)) : left),
      time - start,
    )
  const width = position(end) || 1
  return { at: (time) => position(time) / width, breaks }
}
