import { isUtf8 } from 'node:buffer'
import { setImmediate as breathe } from 'node:timers/promises'
import type { FileDiff } from '../../../protocol/api/changes'
import type { Runtime } from '../../runtime/runtime'

const MAX_FILE_BYTES = 1_000_000
const MAX_READ_BYTES = 30_000_000
const MAX_FILE_DIFF = 200_000
const MAX_TOTAL_DIFF = 2_000_000

/** One side of a change, or why its content is not at hand. */
export interface Side {
  mode: string
  content: Buffer | 'large' | 'unsaved'
}

/** Makes the diffs of one reply, within its limits. */
export class Differ {
  private toRead = MAX_READ_BYTES
  private toShow = MAX_TOTAL_DIFF

  constructor(private readonly core: Runtime) {}

  /** Whether contents of these sizes are worth reading. */
  admits(sizes: number[]): boolean {
    const total = sizes.reduce((sum, size) => sum + size, 0)
    if (sizes.some((size) => size > MAX_FILE_BYTES) || total > this.toRead) return false
    this.toRead -= total
    return true
  }

  async diff(path: string, before: Side | null, after: Side | null): Promise<FileDiff> {
    const file: FileDiff = { path, status: before ? (after ? 'modified' : 'deleted') : 'added', diff: '', summary: '' }
    if (before && after && before.mode !== after.mode) file.modes = [before.mode, after.mode]
    const [old = Buffer.alloc(0), now = Buffer.alloc(0)] = [before?.content, after?.content]
    if (typeof old === 'string') return { ...file, omitted: old }
    if (typeof now === 'string') return { ...file, omitted: now }
    if (old.equals(now)) return file
    if (old.includes(0) || now.includes(0)) return { ...file, omitted: 'binary' }

    const { diffOf } = await import('../../../system/diff')
    await breathe()
    const encoding = isUtf8(old) && isUtf8(now) ? 'utf8' : 'latin1'
    const { diff, summary } = diffOf(old.toString(encoding), now.toString(encoding))
    if (diff.length > Math.min(MAX_FILE_DIFF, this.toShow)) return { ...file, omitted: 'large' }
    this.toShow -= diff.length
    return { ...file, diff: this.core.config.redact(diff), summary }
  }
}
