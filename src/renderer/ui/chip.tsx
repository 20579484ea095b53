import type { ComponentProps } from 'react'

const BASE = 'inline-flex shrink-0 items-center gap-1 whitespace-nowrap rounded-full px-2 text-xs'

const TONES = {
  neutral: 'bg-selected text-muted',
  accent: 'bg-accent-soft font-medium text-accent',
  warn: 'bg-warn-soft font-medium text-warn',
  danger: 'bg-danger-soft font-medium text-danger',
}

interface Toned {
  tone?: keyof typeof TONES
}

/** Its faint edge keeps its shape on a row of its own colour. */
export function Chip({ tone = 'neutral', className = '', ...props }: ComponentProps<'span'> & Toned) {
  return <span className={`${BASE} inset-ring inset-ring-current/15 h-[18px] ${TONES[tone]} ${className}`} {...props} />
}

/** A chip that can be pressed, such as the trigger of a menu. */
export function ChipButton({ tone = 'neutral', className = '', ...props }: ComponentProps<'button'> & Toned) {
  return <button type="button" className={`${BASE} h-5 hover:text-ink ${TONES[tone]} ${className}`} {...props} />
}
