// Helpers for single files.
import { createHash } from 'node:crypto'
import { closeSync, fsyncSync, lstatSync, openSync, type Stats } from 'node:fs'
import { rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { setImmediate as breathe } from 'node:timers/promises'
import { fingerprint } from '../../system/files'

export const MAX_SAVED_BYTES = 20_000_000
/** Folders that tools fill. A plain folder seldom has a .gitignore to say so. */
export const INSTALLED = ['node_modules', '.venv', '__pycache__']
const SLICE_MS = 8

export const hashOf = (content: string | Buffer) => createHash('sha256').update(content).digest('hex')

export const removeAll = (path: string) => rm(path, { recursive: true, force: true, maxRetries: 3 })

export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })
  } catch {
    return undefined // A file stands where its folder would be.
  }
}

/** Empty where there is no file. */
export function signatureOf(stats: Stats | undefined): string {
  return stats && !stats.isDirectory() ? fingerprint(stats) : ''
}

export function leadsThroughLink(path: string): boolean {
  return Boolean(entryAt(path)?.isSymbolicLink()) || (dirname(path) !== path && leadsThroughLink(dirname(path)))
}

/** Calls that block are several times faster than ones that do not, but must not hold up the model streams of this process. */
export async function inSlices<T>(items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  let deadline = performance.now() + SLICE_MS
  for (const item of items) {
    visit(item)
    if (performance.now() < deadline) continue
    await breathe()
    deadline = performance.now() + SLICE_MS
  }
}

/** Waits until a file's content, or a folder's list of names, is on the disk. */
export function syncToDisk(path: string): void {
  let fd: number
  try {
    fd = openSync(path, 'r')
  } catch {
    return // It is gone, or a folder on Windows.
  }
  try {
    fsyncSync(fd)
  } catch (error) {
    // Some file systems cannot sync a folder.
    if (!['EINVAL', 'EPERM', 'ENOTSUP'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error
  } finally {
    closeSync(fd)
  }
}
