import { useState } from 'react'
import type { UsageRow } from '../../../protocol/api/views'
import { NO_SPEND } from '../../../protocol/models'
import { type Measure, scale } from './measure'

const DAYS = 30

/** The days up to the last one with any usage, idle ones included, named for display. */
function lastDays(rows: UsageRow[]): UsageRow[] {
  const used = new Map(rows.map((row) => [row.name, row]))
  // The names are already local dates, so reading them as UTC throughout keeps summer time out of the sums.
  const last = Date.parse(rows.at(-1)?.name ?? '')
  return Array.from({ length: DAYS }, (_, index) => {
    const day = new Date(last - (DAYS - 1 - index) * 86_400_000)
    const name = day.toLocaleDateString('en-US', { month: 'short', day: 'numeric', timeZone: 'UTC' })
    return { ...NO_SPEND, runs: 0, durationMs: 0, ...used.get(day.toISOString().slice(0, 10)), name }
  })
}

/** `rows` must not be empty. */
export function DayChart({ rows, measure }: { rows: UsageRow[]; measure: Measure }) {
  const [pointed, setPointed] = useState(DAYS - 1)
  const days = lastDays(rows)
  const heightOf = scale(days, measure)
  const describe = (day: UsageRow) => `${day.name} · ${measure.format(day)}`
  const shown = days[pointed]
  const used = days.filter(measure.of)
  return (
    <section aria-label="By day" className="card px-4 py-3">
      <div className="flex items-baseline justify-between">
        <h2 className="font-semibold">{measure.name} by day</h2>
        <span className="text-muted text-sm tabular-nums">{shown && describe(shown)}</span>
      </div>
      <div
        role="img"
        aria-label={used.map(describe).join('; ') || 'Nothing used'}
        className="relative mt-3 flex h-28 border-b"
        onPointerLeave={() => setPointed(DAYS - 1)}
      >
        {used.length === 0 && (
          <p className="absolute inset-0 content-center text-center text-muted text-sm">Nothing used</p>
        )}
        {days.map((day, index) => (
          <div
            key={day.name}
            className="flex flex-1 items-end rounded-t px-[3px] hover:bg-hover"
            onPointerEnter={() => setPointed(index)}
          >
            {measure.of(day) > 0 && (
              <div className="min-h-0.5 flex-1 rounded-t-[3px] bg-accent" style={{ height: heightOf(day) }} />
            )}
          </div>
        ))}
      </div>
      <div className="mt-1.5 flex justify-between text-muted text-xs">
        <span>{days[0]?.name}</span>
        <span>{days.at(-1)?.name}</span>
      </div>
    </section>
  )
}
