// Whose change it is. A command's changes are found by comparing the folder, so they can be someone else's.
import { basename } from 'node:path'
import { type Change, isSameVersion, type Version } from '../../../protocol/snapshots'
import type { Author, RecordedChange } from '../../store/file-changes'
import type { Records } from '../../store/store'
import { type ChangeParts, callWorkspace, copyScope } from './workspace'

export function namesFile(line: string, path: string): boolean {
  const name = basename(path).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  return new RegExp(`(?<![\\w.-])${name}(?![\\w.-])`).test(line)
}

/** What is left of a change once the edits, Applies and Undos of any engine since that time are taken out. */
export function withoutKnownWrites<Found extends Change>(store: Records, change: Found, since: number): Found {
  const written = store.fileChanges.knownWrite(change.path, since)
  return written ? { ...change, before: written.version } : change
}

/** Those that changed anything. A version whose copy is gone is recorded as one of which there is none. */
export async function recordable(parts: ChangeParts, { project }: Author, found: RecordedChange[]) {
  const changes = found.filter(({ before, after }) => !isSameVersion(before, after))
  const ids = changes.flatMap(({ before, after }) => [before, after].flatMap((one) => (one?.saved ? one.id : [])))
  const request = { ...copyScope(parts.config, project), ids }
  const missing = new Set(ids.length ? await callWorkspace(parts, 'missingCopies', request).catch(() => ids) : [])
  const kept = (version: Version | null) =>
    version && missing.has(version.id) ? { ...version, saved: false } : version
  return changes.map((change) => ({ ...change, before: kept(change.before), after: kept(change.after) }))
}
