import { lstatSync, readFileSync, statSync } from 'node:fs'
import { Refusal } from '../../../protocol/errors'

const POLL_MS = 400
export const MAX_FILE_BYTES = 1024 * 1024
const VACANT = 'vacant'

/** What was made of a file when it was last read. */
export interface Watched<T> {
  current: T
  /** Reads it again at once, after a write of our own. */
  reload(): void
}

interface Entry {
  path: string
  stamp: string
  wasVacant: boolean
  reload(): void
}

/**
 * Keeps small files loaded. It compares their status instead of using the system's watchers, which lose a file that is
 * saved by renaming, lies behind a symlink, or is in a folder that does not exist yet.
 */
export class WatchedFiles {
  private readonly entries: Entry[] = []
  private readonly timer = setInterval(() => this.poll(), POLL_MS).unref()

  constructor(private readonly onChange: () => void) {}

  /** `load` must not throw. */
  watch<T>(path: string, load: (previous?: T) => T): Watched<T> {
    const reload = () => {
      entry.stamp = stampOf(path)
      watched.current = load(watched.current)
      this.onChange()
    }
    const entry: Entry = { path, stamp: stampOf(path), wasVacant: false, reload }
    const watched = { current: load(), reload }
    this.entries.push(entry)
    return watched
  }

  /** Catches up without waiting for the next poll. */
  refresh(): void {
    for (const entry of this.entries) {
      const stamp = stampOf(entry.path)
      if (stamp !== entry.stamp && stamp !== VACANT) entry.reload()
    }
  }

  close(): void {
    clearInterval(this.timer)
  }

  /** A file is empty or gone for a moment while an editor saves it, so that counts only when seen twice. */
  private poll(): void {
    for (const entry of this.entries) {
      const stamp = stampOf(entry.path)
      if (stamp !== entry.stamp && (stamp !== VACANT || entry.wasVacant)) entry.reload()
      entry.wasVacant = stamp === VACANT
    }
  }
}

function stampOf(path: string): string {
  try {
    const status = statSync(path, { throwIfNoEntry: false }) ?? lstatSync(path, { throwIfNoEntry: false })
    return status?.size ? `${status.ino} ${status.size} ${status.ctimeMs}` : VACANT
  } catch {
    return 'unreadable'
  }
}

/** Empty if there is no such file. A link that leads nowhere is an error, since what it held is unknown. */
export function readSmallFile(path: string): string {
  try {
    lstatSync(path)
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return ''
    throw error
  }
  const status = statSync(path)
  if (!status.isFile()) throw new Refusal('It is not a regular file.')
  if (status.size > MAX_FILE_BYTES) throw new Refusal('It is larger than the limit of 1 MB.')
  return readFileSync(path, 'utf8')
}
