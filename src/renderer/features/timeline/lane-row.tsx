import { type KeyboardEvent, memo } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import type { Span } from '../../../protocol/api/views'
import { formatCost, formatDuration, isOnSubscription } from '../../../protocol/format'
import { machineNote, remoteMachineOf } from '../../../protocol/machines'
import { navigate } from '../../state/navigation'
import { StatusIcon } from '../../ui/status-icon'
import { RunLink } from '../runs/run-link'
import type { TimeScale } from './time-scale'

/** Each kind has a height or a pattern of its own, as well as a colour. */
export const SPAN_LOOKS: Record<Span['kind'], { label: string; className: string }> = {
  model: { label: 'model', className: 'h-3.5 bg-accent' },
  tools: { label: 'tools', className: 'h-2 bg-busy' },
  person: {
    label: 'waiting for you',
    className: 'h-3.5 bg-[repeating-linear-gradient(135deg,var(--color-warn)_0_3px,var(--color-warn-soft)_3px_5px)]',
  },
  queued: { label: 'queued', className: 'h-3.5 border border-line-strong bg-hover' },
  waiting: { label: 'delegating', className: 'h-0.5 bg-line-strong' },
  paused: { label: 'paused', className: 'h-3.5 border border-warn border-dashed' },
}

/** Where room is short, the column of times gives way to the bars. */
export const COLUMNS =
  'grid grid-cols-[clamp(76px,18%,170px)_minmax(0,1fr)_50px_54px] @max-md:grid-cols-[76px_minmax(0,1fr)_54px] @max-md:*:nth-3:hidden gap-x-1.5 px-3'

export interface RunLane {
  run: RunView
  spans: Span[]
  /** Milliseconds in the model and in tools. */
  worked: number
}

/** Quick runs differ by less than a second. */
const formatLength = (ms: number) => (ms < 9950 ? `${(ms / 1000).toFixed(1)}s` : formatDuration(ms))

/** Before a run's first request is paid for, nobody knows whether it will have a price. */
function costText({ spend, turns }: RunView): string {
  if (spend.costUsd) return formatCost(spend)
  if (spend.unpriced) return isOnSubscription(spend) ? 'plan' : 'unknown'
  return turns === 0 ? '–' : formatCost(spend)
}

/** Where a period lies in the column of bars. */
export function extent(scale: TimeScale, { from, to }: Pick<Span, 'from' | 'to'>) {
  const left = scale.at(from)
  return { left: `${left * 100}%`, width: `${(scale.at(to) - left) * 100}%` }
}

/** A lane is one stop for Tab, and the arrows move along it. */
function moveAlong(event: KeyboardEvent<HTMLElement>) {
  const { previousElementSibling, nextElementSibling } = event.currentTarget
  const next = { ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling }[event.key]
  if (next instanceof HTMLElement) next.focus()
}

function Figure({ highest, children }: { highest: string | false; children: string }) {
  return (
    <span
      title={highest || children}
      className={`truncate text-right tabular-nums ${highest ? 'font-semibold text-ink' : 'text-muted'}`}
    >
      {children}
    </span>
  )
}

interface Props {
  lane: RunLane
  scale: TimeScale
  slowest: boolean
  dearest: boolean
}

export const LaneRow = memo(({ lane: { run, spans, worked }, scale, slowest, dearest }: Props) => (
  <div className={`${COLUMNS} h-full items-center text-sm hover:bg-hover`}>
    <span className="flex min-w-0 items-center gap-1.5" style={{ paddingLeft: Math.max(0, run.depth - 1) * 10 }}>
      <StatusIcon status={run.status} />
      <RunLink run={run} title={run.label} className="truncate font-medium text-accent">
        {run.label}
      </RunLink>
      {remoteMachineOf(run) && (
        <span title={machineNote(run)} className="max-w-[45%] shrink-0 truncate text-muted">
          {remoteMachineOf(run)}
        </span>
      )}
    </span>
    {/* Tools are often quick, so their bars lie above the next one. */}
    <div className="relative isolate h-full">
      {spans.map((span, index) => {
        const { label, className } = SPAN_LOOKS[span.kind]
        const text = `${run.label}: ${label}, ${formatLength(span.to - span.from)}`
        return (
          <button
            key={`${span.kind} ${span.from}`}
            type="button"
            aria-label={text}
            title={`${text}, from ${new Date(span.from).toLocaleTimeString()}`}
            tabIndex={index === 0 ? 0 : -1}
            onKeyDown={moveAlong}
            onClick={() => navigate.toRun(run.conversation, run.key, span.message ?? undefined)}
            style={extent(scale, span)}
            className={`absolute inset-y-0.5 flex min-w-[3px] items-center rounded-sm pr-px hover:opacity-75 ${span.kind === 'tools' ? 'z-1' : ''}`}
          >
            <span className={`w-full rounded-[3px] ${className}`} />
          </button>
        )
      })}
    </div>
    <Figure highest={slowest && 'The slowest subagent'}>{formatLength(worked)}</Figure>
    <Figure highest={dearest && 'The dearest subagent'}>{costText(run)}</Figure>
  </div>
))
