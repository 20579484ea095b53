import { type ReactNode, useState } from 'react'
import type { UsageRow } from '../../../protocol/api/views'
import { formatCost, formatDuration, formatTokens, formatTraffic, markEstimate } from '../../../protocol/format'
import { NO_SPEND, promptTokens, type Spend } from '../../../protocol/models'

/** What the length of a bar stands for. */
export interface Measure {
  name: string
  of(spend: Spend): number
  format(spend: Spend): string
}

const tokens = (spend: Spend) => promptTokens(spend) + spend.output

export const COST: Measure = { name: 'Cost', of: (spend) => spend.costUsd, format: formatCost }
export const TOKENS: Measure = {
  name: 'Tokens',
  of: tokens,
  format: (spend) => markEstimate(spend, formatTokens(tokens(spend))),
}

/** Gives each row's size as a CSS percentage of the largest. */
function scale(rows: Spend[], measure: Measure): (row: Spend) => string {
  const largest = Math.max(...rows.map(measure.of))
  return (row) => `${largest > 0 ? (100 * measure.of(row)) / largest : 0}%`
}

interface BreakdownProps<Row> {
  title: string
  rows: Row[]
  measure: Measure
  nameOf: (row: Row) => ReactNode
}

export function Breakdown<Row extends UsageRow>({ title, rows, measure, nameOf }: BreakdownProps<Row>) {
  const widthOf = scale(rows, measure)
  return (
    <div className="card">
      <table aria-label={title} className="w-full table-fixed whitespace-nowrap text-right tabular-nums">
        <thead>
          <tr className="h-9 text-muted text-sm *:font-normal">
            <th className="pl-4 text-left">
              <span className="font-semibold text-base text-ink">{title}</span>
            </th>
            <td className="w-[12%]" />
            <th className="w-14 phone:w-10">Runs</th>
            <th className="phone:hidden w-20">Time</th>
            <th className="phone:hidden w-32">Tokens</th>
            <th className="phone:w-24 w-36 pr-4">Cost</th>
          </tr>
        </thead>
        <tbody>
          {rows
            .toSorted((a, b) => measure.of(b) - measure.of(a))
            .map((row) => (
              <tr key={row.name} className="h-[33px] border-t">
                <th scope="row" title={row.name} className="truncate pr-3 pl-4 text-left font-normal">
                  {nameOf(row)}
                </th>
                <td>
                  <div className="h-1.5 rounded-full bg-accent" style={{ width: widthOf(row) }} />
                </td>
                <td className="text-muted text-sm">{row.runs.toLocaleString('en-US')}</td>
                <td className="phone:hidden text-muted text-sm">{formatDuration(row.durationMs)}</td>
                <td className="phone:hidden text-muted text-sm">{formatTraffic(row)}</td>
                <td className="pr-4 text-[13px]">{formatCost(row)}</td>
              </tr>
            ))}
        </tbody>
      </table>
    </div>
  )
}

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
