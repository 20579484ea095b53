import type { Span } from '../../../protocol/api/views'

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
