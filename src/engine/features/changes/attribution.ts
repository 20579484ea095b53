// Whose change it is. A command's changes are found by comparing the folder, so they can be someone else's.
import { basename } from 'node:path'
import { type Change, isSameVersion, type Version } from '../../../protocol/snapshots'
import type { Author, RecordedChange } from '../../store/file-changes'
import type { Records } from '../../store/store'
import { type ChangeParts, callWorkspace, copyScope } from './workspace'

/** What is written later than this into a command may have a save of the person's in it. */
const AT_ONCE_MS = 2000

export type FoundChange = RecordedChange & { changedAt?: number }

export function namesFile(line: string, path: string): boolean {
  const name = basename(path).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  return new RegExp(`(?<![\\w.-])${name}(?![\\w.-])`).test(line)
}

/** Tells the changes that are surely a command's: it names the file in a part that can write, and wrote it at once. */
export async function surelyBy(line: string, startedAt: number): Promise<(change: FoundChange) => boolean> {
  const [{ readLine }, { inspect }] = await Promise.all([
    import('../../policy/shell/line'),
    import('../../policy/shell/inspection'),
  ])
  const { commands, redirects } = readLine(line, '~')
  const writing = [
    ...commands.flatMap((command) => (command.transparent || inspect(command) ? [] : command.words.slice(1))),
    ...redirects.flatMap(({ kind, target }) => (kind === 'edit' ? target : [])),
  ]
  const words = writing.map(({ value }) => value).join(' ')
  return ({ path, changedAt = startedAt }) => changedAt - startedAt < AT_ONCE_MS && namesFile(words, path)
}

/** What is left of a change once the edits, Applies and Undos of any engine since that time are taken out. */
export function withoutKnownWrites<Found extends Change>(store: Records, change: Found, since: number): Found {
  const written = store.fileChanges.knownWrite(change.path, since)
  return written ? { ...change, before: written.version } : change
}

/** Those that changed anything. A version whose copy is gone is recorded as one of which there is none. */
export async function recordable(parts: ChangeParts, { project }: Author, found: FoundChange[]) {
  const changes = found.filter(({ before, after }) => !isSameVersion(before, after))
  const ids = changes.flatMap(({ before, after }) => [before, after].flatMap((one) => (one?.saved ? one.id : [])))
  const request = { ...copyScope(parts.config, project), ids }
  const missing = new Set(ids.length ? await callWorkspace(parts, 'missingCopies', request).catch(() => ids) : [])
  const kept = (version: Version | null) =>
    version && missing.has(version.id) ? { ...version, saved: false } : version
  return changes.map((change) => ({ ...change, before: kept(change.before), after: kept(change.after) }))
}
