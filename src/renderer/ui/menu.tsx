import { ContextMenu as BaseContext } from '@base-ui/react/context-menu'
import { Menu as Base } from '@base-ui/react/menu'
import { Check, type LucideIcon } from 'lucide-react'
import type { ReactElement, ReactNode } from 'react'

const ITEM =
  'flex min-h-7 cursor-default select-none items-center gap-2 rounded-md px-2 py-1 text-[13px] outline-none data-highlighted:bg-selected data-disabled:opacity-50'

type Placement = Pick<Base.Positioner.Props, 'side' | 'align'>

function MenuPopup({ children, ...placement }: Placement & { children: ReactNode }) {
  return (
    <Base.Portal>
      <Base.Positioner sideOffset={4} {...placement}>
        <Base.Popup className="popup max-h-(--available-height) min-w-40 max-w-96 overflow-y-auto p-1">
          {children}
        </Base.Popup>
      </Base.Positioner>
    </Base.Portal>
  )
}

/** `trigger` is a button element, such as a `Button`, `IconButton` or `ChipButton`. */
export function Menu({
  trigger,
  align = 'start',
  ...popup
}: Placement & { trigger: ReactElement; children: ReactNode }) {
  return (
    <Base.Root>
      <Base.Trigger render={trigger} />
      <MenuPopup align={align} {...popup} />
    </Base.Root>
  )
}

/** Opens on a right click or the menu key within `area`. It takes the same items as a `Menu`. */
export function ContextMenu({ area, children }: { area: ReactElement; children: ReactNode }) {
  return (
    <BaseContext.Root>
      <BaseContext.Trigger render={area} />
      <MenuPopup>{children}</MenuPopup>
    </BaseContext.Root>
  )
}

interface MenuItemProps {
  icon?: LucideIcon
  danger?: boolean
  disabled?: boolean
  onClick: () => void
  children: ReactNode
}

export function MenuItem({ icon: Icon, danger, children, ...props }: MenuItemProps) {
  return (
    <Base.Item className={`${ITEM} ${danger ? 'text-danger' : ''}`} {...props}>
      {Icon && <Icon size={14} aria-hidden className={`shrink-0 ${danger ? '' : 'text-muted'}`} />}
      {children}
    </Base.Item>
  )
}

export function MenuSeparator() {
  return <Base.Separator className="-mx-1 my-1 border-t" />
}

interface MenuChoicesProps<Value> {
  label?: string
  value: Value | undefined
  choices: readonly { value: Value; label: string; hint?: string }[]
  onChange: (value: Value) => void
}

/** Items of which exactly one is ticked. */
export function MenuChoices<Value extends string>({ label, value, choices, onChange }: MenuChoicesProps<Value>) {
  return (
    <Base.RadioGroup value={value} onValueChange={onChange} aria-label={label}>
      {label && <div className="px-2 py-1 font-semibold text-muted text-xs">{label}</div>}
      {choices.map((choice) => (
        <Base.RadioItem key={choice.value} value={choice.value} closeOnClick className={ITEM}>
          <span className="min-w-0 flex-1">
            <span className="block truncate">{choice.label}</span>
            {choice.hint && <span className="line-clamp-2 text-muted text-sm">{choice.hint}</span>}
          </span>
          <Base.RadioItemIndicator keepMounted className="data-unchecked:invisible">
            <Check size={14} aria-hidden />
          </Base.RadioItemIndicator>
        </Base.RadioItem>
      ))}
    </Base.RadioGroup>
  )
}
