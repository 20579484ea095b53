import { lstatSync, statSync } from 'node:fs'
import { z } from 'zod'
import { messageOf, Refusal } from '../protocol/errors'
import { saveFile } from './atomic-write'
import { fingerprint, readSmallFile } from './files'

const POLL_MS = 400
const EMPTY = 'empty'

/** What was made of a file when it was last read. */
export interface Watched<T> {
  current: T
  /** Reads it again at once, after a write of our own. */
  reload(): void
}

interface Entry {
  path: string
  stamp: string
  wasEmpty: boolean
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
      entry.stamp = fingerprintOf(path)
      watched.current = load(watched.current)
      this.onChange()
    }
    const entry: Entry = { path, stamp: fingerprintOf(path), wasEmpty: false, reload }
    const watched = { current: load(), reload }
    this.entries.push(entry)
    return watched
  }

  /** Catches up without waiting for the next poll. */
  refresh(): void {
    for (const entry of this.entries) {
      const stamp = fingerprintOf(entry.path)
      if (stamp !== entry.stamp && stamp !== EMPTY) entry.reload()
    }
  }

  close(): void {
    clearInterval(this.timer)
  }

  /** A file is empty or gone for a moment while an editor saves it, so that counts only when seen twice. */
  private poll(): void {
    for (const entry of this.entries) {
      const stamp = fingerprintOf(entry.path)
      if (stamp !== entry.stamp && (stamp !== EMPTY || entry.wasEmpty)) entry.reload()
      entry.wasEmpty = stamp === EMPTY
    }
  }
}

function fingerprintOf(path: string): string {
  try {
    const status = statSync(path, { throwIfNoEntry: false }) ?? lstatSync(path, { throwIfNoEntry: false })
    return status?.size ? fingerprint(status) : EMPTY
  } catch {
    return 'unreadable'
  }
}

/** A private JSON file of named entries, shared with other processes. If it is damaged it counts as empty, and is kept. */
export class RecordFile<T> {
  private readonly watched: Watched<Map<string, T>>

  constructor(
    files: WatchedFiles,
    private readonly path: string,
    private readonly entry: z.ZodType<T>,
  ) {
    this.watched = files.watch(path, () => this.read() ?? new Map())
  }

  get entries(): ReadonlyMap<string, T> {
    return this.watched.current
  }

  /** No value removes the entry. */
  set(name: string, value: T | undefined): void {
    this.setAll([[name, value]])
  }

  setAll(changes: [string, T | undefined][]): void {
    const entries = this.read()
    if (!entries) throw new Refusal(`${this.path} is damaged. Repair or delete it, then try again.`)
    for (const [name, value] of changes) {
      if (value === undefined) entries.delete(name)
      else entries.set(name, value)
    }
    try {
      saveFile(this.path, `${JSON.stringify(Object.fromEntries(entries), null, 2)}\n`, { mode: 0o600 })
    } catch (error) {
      throw new Refusal(`${this.path} could not be saved: ${messageOf(error)}`)
    }
    this.watched.reload()
  }

  private read(): Map<string, T> | undefined {
    try {
      const text = readSmallFile(this.path).trim()
      return new Map(text ? Object.entries(z.record(z.string(), this.entry).parse(JSON.parse(text))) : [])
    } catch {
      return undefined
    }
  }
}
