import { Popover as Base } from '@base-ui/react/popover'
import type { ReactElement, ReactNode } from 'react'

interface PopoverProps extends Pick<Base.Positioner.Props, 'side' | 'align'> {
  /** A button element. */
  trigger: ReactElement
  /** Its accessible name. */
  label: string
  open?: boolean
  onOpenChange?: (open: boolean) => void
  /** Replaces the default padding. */
  className?: string
  children: ReactNode
}

export function Popover({ trigger, label, side, align = 'start', className = 'p-3', children, ...root }: PopoverProps) {
  return (
    <Base.Root {...root}>
      <Base.Trigger render={trigger} />
      <Base.Portal>
        <Base.Positioner side={side} align={align} sideOffset={6}>
          <Base.Popup aria-label={label} className={`popup max-h-(--available-height) ${className}`}>
            {children}
          </Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </Base.Root>
  )
}
