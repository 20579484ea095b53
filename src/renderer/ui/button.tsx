import type { LucideIcon } from 'lucide-react'
import type { ComponentProps } from 'react'

const BASE =
  'inline-flex shrink-0 items-center justify-center rounded-md disabled:pointer-events-none disabled:opacity-50 aria-busy:cursor-progress aria-busy:opacity-70'

const VARIANTS = {
  default: 'bg-card hover:bg-hover',
  primary: 'border-ink bg-ink text-canvas outline-offset-1 hover:opacity-85',
  danger: 'border-danger bg-danger text-canvas outline-offset-1 hover:opacity-85',
  ghost: 'border-transparent text-muted hover:bg-selected hover:text-ink',
}

type ButtonProps = ComponentProps<'button'>

export function Button({
  variant = 'default',
  className = '',
  ...props
}: ButtonProps & { variant?: keyof typeof VARIANTS }) {
  return (
    <button
      type="button"
      className={`${BASE} min-h-[26px] pointer-coarse:min-h-9 gap-1.5 border px-2.5 font-medium text-[12.5px] ${VARIANTS[variant]} ${className}`}
      {...props}
    />
  )
}

/** `label` is its accessible name and its tooltip. */
export function IconButton({
  icon: Icon,
  label,
  className = '',
  ...props
}: ButtonProps & { icon: LucideIcon; label: string }) {
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      className={`${BASE} size-6 pointer-coarse:size-8 ${VARIANTS.ghost} ${className}`}
      {...props}
    >
      <Icon size={14} aria-hidden />
    </button>
  )
}
