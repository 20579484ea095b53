import { type KeyboardEvent, type ReactNode, useId, useState } from 'react'

/** A list that is steered from a text box, which keeps the focus. The choice goes back to the top when `query` changes. */
export function useOptions<Option>(options: Option[], query: string) {
  const id = useId()
  const [choice, setChoice] = useState({ query, index: 0 })
  const index = choice.query === query ? Math.min(choice.index, options.length - 1) : 0
  const setIndex = (next: number) => setChoice({ query, index: next })
  return {
    id,
    options,
    index,
    setIndex,
    active: options[index],
    boxProps: options.length > 0 ? { 'aria-controls': id, 'aria-activedescendant': `${id}-${index}` } : {},
    onArrow(event: KeyboardEvent) {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key]
      if (!step || options.length === 0) return
      event.preventDefault()
      const next = (index + step + options.length) % options.length
      setIndex(next)
      document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: 'nearest' })
    },
  }
}

interface Props<Option> {
  label: string
  list: ReturnType<typeof useOptions<Option>>
  onPick: (option: Option) => void
  children: (option: Option) => ReactNode
}

export function OptionList<Option>({ label, list, onPick, children }: Props<Option>) {
  return (
    <div id={list.id} role="listbox" aria-label={label} tabIndex={-1} className="max-h-64 min-h-0 overflow-y-auto p-1">
      {list.options.map((option, index) => (
        // biome-ignore lint/a11y/useKeyWithClickEvents: the keys are handled by the text box that has the focus
        <div
          key={index}
          id={`${list.id}-${index}`}
          role="option"
          tabIndex={-1}
          aria-selected={index === list.index}
          onPointerMove={() => list.setIndex(index)}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => onPick(option)}
          className="flex h-7 cursor-default items-center gap-2 rounded-md px-2 text-[13px] aria-selected:bg-selected"
        >
          {children(option)}
        </div>
      ))}
    </div>
  )
}
