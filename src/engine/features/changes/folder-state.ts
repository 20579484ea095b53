import { existsSync, readFileSync, type Stats } from 'node:fs'
import { basename, join } from 'node:path'
import { Refusal } from '../../../protocol/errors'
import type { Runtime } from '../../runtime/runtime'
import type { Change, Version } from '../../store/file-changes'
import { entryAt, hashOf, isSame, MAX_SAVED_BYTES, poolOf, signatureOf, versionOf, writeWhole } from './contents'
import { inSlices } from './in-slices'
import { listFiles } from './list-files'

const MAX_SCAN_BYTES = 300_000_000
/** The coarsest clock that a file system has. A file younger than this can change again without a new signature. */
const TICK_MS = 2000
/** How far the times of files can be behind the clock. */
const LAG_MS = 20
const READS_WORTH_SAVING = 200

interface Known {
  signature: string
  inode?: number
  version: Version
}

/** The files of one root as they were last seen, with their contents in the project's pool. */
export class FolderState {
  /** Files that an edit is changing. A scan passes them over, since the edit records them. */
  readonly editing = new Set<string>()
  private known = new Map<string, Known>()
  private scannedAt = 0
  private readonly pool: string
  /** Spares the next engine from reading every file again. It goes when the pool does. */
  private readonly index: string

  constructor(
    readonly core: Runtime,
    private readonly root: string,
    project: string,
  ) {
    this.pool = poolOf(core, project)
    this.index = join(this.pool, `${hashOf(root)}.json`)
  }

  /** Looks at one file, and says how it differs from when it was last seen. */
  observe(path: string, stats = entryAt(path)): Change {
    const before = this.known.get(path)?.version ?? null
    const after = versionOf(this.core, path, this.pool, stats)
    const isYoung = Date.now() - (stats?.ctimeMs ?? 0) < TICK_MS
    if (after)
      this.known.set(path, { signature: isYoung ? 'young' : signatureOf(stats), inode: stats?.ino, version: after })
    else this.known.delete(path)
    return { path, before, after }
  }

  knows(path: string): boolean {
    return this.scannedAt > 0 && this.known.has(path)
  }

  /** Reports each file that changed since the last scan, reading only those that look different. */
  async scan(report: (change: Change) => void): Promise<void> {
    const [since, startedAt] = [this.scannedAt, Date.now()]
    const listed = await listFiles(this.core, this.root)
    if (!since || !existsSync(this.index)) this.load()
    const suspects = await this.suspects(new Set([...listed, ...this.known.keys()]))
    // Files that were ignored can turn up, as after `git add -f`, and must not pass for new. One that was moved is new.
    const rulesChanged = suspects.some((path) => basename(path) === '.gitignore')
    const inodes = new Set(suspects.map((path) => this.known.get(path)?.inode))
    const predates = (stats?: Stats) =>
      stats && !inodes.has(stats.ino) && ((rulesChanged && stats.birthtimeMs) || stats.ctimeMs) < since - LAG_MS
    await inSlices(suspects, (path) => {
      if (this.editing.has(path)) return
      const stats = entryAt(path)
      const change = this.observe(path, stats)
      if (!isSame(change.before, change.after) && (change.before || !predates(stats))) report(change)
    })
    this.scannedAt = startedAt
    if (suspects.length >= READS_WORTH_SAVING) writeWhole(this.index, JSON.stringify([...this.known]))
  }

  private load(): void {
    if (!existsSync(this.index)) {
      writeWhole(this.index, '[]')
      for (const known of this.known.values()) known.signature = 'unsaved'
    } else this.known = new Map(JSON.parse(readFileSync(this.index, 'utf8')))
  }

  private async suspects(paths: Set<string>): Promise<string[]> {
    const found: string[] = []
    let bytes = 0
    await inSlices(paths, (path) => {
      const stats = entryAt(path)
      if (signatureOf(stats) === (this.known.get(path)?.signature ?? '')) return
      found.push(path)
      if (stats && stats.size <= MAX_SAVED_BYTES) bytes += stats.size
      if (bytes > MAX_SCAN_BYTES) throw new Refusal(`The folder has over ${MAX_SCAN_BYTES / 1e6} MB of files to copy.`)
    })
    return found
  }
}
