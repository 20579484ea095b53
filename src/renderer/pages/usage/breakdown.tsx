import type { ReactNode } from 'react'
import type { UsageRow } from '../../../protocol/api/views'
import { formatCost, formatDuration, formatTraffic } from '../../../protocol/format'
import { type Measure, scale } from './measure'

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
            <th colSpan={2} className="pl-4 text-left">
              <span className="font-semibold text-base text-ink">{title}</span>
            </th>
            <th className="w-16">Runs</th>
            <th className="w-20">Time</th>
            <th className="w-32">Tokens</th>
            <th className="w-36 pr-4">Cost</th>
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
                <td className="text-muted text-sm">{formatDuration(row.durationMs)}</td>
                <td className="text-muted text-sm">{formatTraffic(row)}</td>
                <td className="pr-4 text-[13px]">{formatCost(row)}</td>
              </tr>
            ))}
        </tbody>
      </table>
    </div>
  )
}
