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
