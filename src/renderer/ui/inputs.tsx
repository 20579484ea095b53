import { Radio } from '@base-ui/react/radio'
import { RadioGroup } from '@base-ui/react/radio-group'
import { Switch as Base } from '@base-ui/react/switch'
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

export function Switch(props: Base.Root.Props) {
  return (
    <Base.Root
      nativeButton
      render={<button type="button" />}
      className="flex h-5 w-9 shrink-0 rounded-full bg-line-strong p-0.5 outline-offset-1 disabled:opacity-50 data-checked:bg-accent"
      {...props}
    >
      <Base.Thumb className="size-4 rounded-full bg-card transition-transform data-checked:translate-x-4" />
    </Base.Root>
  )
}

interface SegmentedProps<Value> {
  label: string
  value: Value
  choices: readonly { value: Value; label: string }[]
  onChange: (value: Value) => void
}

/** A few choices side by side, of which one holds. */
export function Segmented<Value extends string>({ label, value, choices, onChange }: SegmentedProps<Value>) {
  return (
    <RadioGroup
      aria-label={label}
      value={value}
      onValueChange={(chosen) => onChange(chosen)}
      className="flex shrink-0 rounded-lg bg-selected p-0.5"
    >
      {choices.map((choice) => (
        <Radio.Root
          key={choice.value}
          value={choice.value}
          className="flex h-6 cursor-default select-none items-center rounded-md border border-transparent px-2.5 font-medium text-[12.5px] text-muted hover:text-ink data-checked:border-line-strong data-checked:bg-card data-checked:text-ink"
        >
          {choice.label}
        </Radio.Root>
      ))}
    </RadioGroup>
  )
}
