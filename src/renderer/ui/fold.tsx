import { ChevronRight } from 'lucide-react'
import type { ReactNode } from 'react'
import { create } from 'zustand'
import type { RunKey } from '../../protocol/ids'

/** One part of a run's transcript. */
export type FoldId = `${RunKey}:${string | number}`

// Kept outside the rows, which unmount when they scroll out of view. A run's own key holds the default for its parts.
const useChoices = create<Record<string, boolean>>(() => ({}))

/** Whether this part is open, and the function that toggles it. */
export function useUnfolded(id: FoldId, byDefault = false): [boolean, () => void] {
  const open = useChoices((choices) => choices[id] ?? choices[id.slice(0, id.indexOf(':'))] ?? byDefault)
  return [open, () => useChoices.setState({ [id]: !open })]
}

/** Opens or closes every part of a run's transcript. */
export function toggleAll(run: RunKey): void {
  useChoices.setState((choices) => {
    const others = Object.entries(choices).filter(([id]) => !id.startsWith(`${run}:`))
    return { ...Object.fromEntries(others), [run]: !choices[run] }
  }, true)
}

export function Chevron({ open }: { open: boolean }) {
  return <ChevronRight size={12} aria-hidden className={`shrink-0 text-muted ${open ? 'rotate-90' : ''}`} />
}

interface Props {
  id: FoldId
  title: ReactNode
  /** One line that stands for the content. */
  preview?: ReactNode
  aside?: ReactNode
  /** A button that shows at the end of the row while that is pointed at. */
  action?: ReactNode
  children: ReactNode
}

/** A one-line row that opens to show more. */
export function Fold({ id, title, preview, aside, action, children }: Props) {
  const [open, toggle] = useUnfolded(id)
  return (
    <div>
      <div className="group/fold relative">
        <button
          type="button"
          aria-expanded={open}
          onClick={toggle}
          className="-mx-1.5 flex h-[27px] w-[calc(100%+12px)] items-center gap-2 rounded-md pr-1.5 pl-0.5 text-left text-sm hover:bg-hover"
        >
          <Chevron open={open} />
          <span className="-ml-1 max-w-[60%] shrink-0 truncate">{title}</span>
          <span className="min-w-0 flex-1 truncate">{preview}</span>
          <span
            className={`max-w-[40%] shrink-0 truncate text-muted ${action ? 'group-focus-within/fold:mr-6 group-hover/fold:mr-6' : ''}`}
          >
            {aside}
          </span>
        </button>
        {action && (
          <span className="absolute top-px -right-1 flex opacity-0 group-focus-within/fold:opacity-100 group-hover/fold:opacity-100">
            {action}
          </span>
        )}
      </div>
      {open && <div className="mt-0.5 mb-2 ml-0.5 flex flex-col gap-2 border-l pl-3">{children}</div>}
    </div>
  )
}
