import type { KeyboardEvent } from 'react'

const LINE = 40

/** Pager keys, as a share of a page or a whole jump. */
const PAGES: Record<string, number> = {
  ' ': 1,
  PageDown: 1,
  'Ctrl+f': 1,
  b: -1,
  PageUp: -1,
  'Ctrl+b': -1,
  'Ctrl+d': 0.5,
  'Ctrl+u': -0.5,
  G: 1e6,
  End: 1e6,
  g: -1e6,
  Home: -1e6,
}

/** Keys that move by one line or row. */
export const STEPS: Record<string, number> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }

export const keyName = (event: KeyboardEvent) => (event.ctrlKey || event.metaKey ? `Ctrl+${event.key}` : event.key)

/** Returns whether the key was one that scrolls. */
export function scrollByKey(element: Element, key: string): boolean {
  const top = (STEPS[key] ?? 0) * LINE + (PAGES[key] ?? 0) * (element.clientHeight - LINE)
  if (top) element.scrollBy({ top })
  return top !== 0
}
