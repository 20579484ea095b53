import { Radio } from '@base-ui/react/radio'
import { RadioGroup } from '@base-ui/react/radio-group'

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
