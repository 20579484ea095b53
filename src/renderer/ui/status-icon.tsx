import type { ReactNode } from 'react'
import type { Status } from '../../protocol/runs'

export const STATUS_LABELS: Record<Status, string> = {
  queued: 'Queued',
  running: 'Running',
  waiting: 'Waiting for subagents',
  blocked: 'Waiting for you',
  paused: 'Paused',
  completed: 'Completed',
  incomplete: 'Incomplete',
  failed: 'Failed',
  cancelled: 'Cancelled',
}

const ring = <circle cx="6" cy="6" r="4" />
const arc = <path d="M9 3.4A4 4 0 1 0 9 8.6" strokeWidth="2" />

// Each state has a shape of its own. The spinner turns in steps, which repaints a few times a second instead of sixty.
const LOOKS: Record<Status, [className: string, shape: ReactNode]> = {
  queued: ['text-muted', ring],
  running: ['text-busy motion-safe:animate-[spin_1.2s_steps(8)_infinite]', arc],
  waiting: ['text-busy', <path key="dots" d="M1.8 6h0M6 6h0M10.2 6h0" strokeWidth="2.6" />],
  blocked: [
    'text-warn',
    <rect key="square" x="2" y="2" width="8" height="8" rx="2" fill="currentColor" stroke="none" />,
  ],
  paused: ['text-warn', <path key="bars" d="M4 2.5v7M8 2.5v7" strokeWidth="2" />],
  completed: ['text-accent', <path key="tick" d="m2 6.4 2.6 2.5L10 3.4" />],
  incomplete: ['text-warn', <path key="mark" d="M6 2v4.6M6 9.8h0" strokeWidth="2" />],
  failed: ['text-danger', <path key="cross" d="m2.8 2.8 6.4 6.4m0-6.4L2.8 9.2" />],
  cancelled: ['text-muted', <path key="slash" d="M3.2 8.8a4 4 0 1 1 5.6-5.6 4 4 0 1 1-5.6 5.6l5.6-5.6" />],
}

/** An image named for the status. Pass `decorative` where the status is also written out. */
export function StatusIcon({ status, decorative }: { status: Status; decorative?: boolean }) {
  const [className, shape] = LOOKS[status]
  return (
    <span
      role="img"
      aria-label={STATUS_LABELS[status]}
      aria-hidden={decorative}
      title={STATUS_LABELS[status]}
      className={`inline-flex size-3 shrink-0 ${className}`}
    >
      <svg
        aria-hidden="true"
        viewBox="0 0 12 12"
        fill="none"
        stroke="currentColor"
        strokeWidth="1.4"
        strokeLinecap="round"
        strokeLinejoin="round"
      >
        {shape}
      </svg>
    </span>
  )
}
