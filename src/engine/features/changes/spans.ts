import { relative } from 'node:path'
import { isWithin } from '../../../system/paths'
import { slashed } from '../../policy/places'
import type { StoredChange } from '../../store/file-changes'
import { isSame } from './contents'

/** Changes to one file that follow each other with nobody else's between them. */
export interface Span {
  first: StoredChange
  last: StoredChange
}

export function spansOf(changes: StoredChange[]): Span[] {
  const spans: Span[] = []
  for (const change of changes) {
    const open = spans.at(-1)
    if (open && isSame(open.last.after, change.before)) open.last = change
    else spans.push({ first: change, last: change })
  }
  return spans
}

/** Each file's changes, oldest first, in the order of the paths. */
export function byPath(changes: StoredChange[]): [string, StoredChange[]][] {
  const groups = new Map<string, StoredChange[]>()
  for (const change of changes) groups.set(change.path, [...(groups.get(change.path) ?? []), change])
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1))
}

export function shownPath({ root, path }: StoredChange): string {
  return isWithin(root, path) ? slashed(relative(root, path)) : path
}
