import writeFileAtomic from 'write-file-atomic'
import { z } from 'zod'
import { messageOf, Refusal } from '../../../protocol/errors'
import { readSmallFile, type Watched, type WatchedFiles } from './watched-files'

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
    const entries = this.read()
    if (!entries) throw new Refusal(`${this.path} is damaged. Repair or delete it, then try again.`)
    if (value === undefined) entries.delete(name)
    else entries.set(name, value)
    try {
      writeFileAtomic.sync(this.path, `${JSON.stringify(Object.fromEntries(entries), null, 2)}\n`, { mode: 0o600 })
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
