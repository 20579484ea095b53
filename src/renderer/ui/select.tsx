import { ChevronDown } from 'lucide-react'
import type { ComponentProps } from 'react'

/** The system's own select, drawn like our other fields. `className` sets its width. */
export function Select({ className = '', ...props }: ComponentProps<'select'>) {
  return (
    <span className={`relative flex shrink-0 items-center ${className}`}>
      <select className="field w-full appearance-none truncate pr-6" {...props} />
      <ChevronDown size={13} aria-hidden className="pointer-events-none absolute right-2 text-muted" />
    </span>
  )
}
