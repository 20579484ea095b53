import { randomUUID } from 'node:crypto'
import { chmodSync, mkdirSync, renameSync, rmdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { isWithin } from '../../../system/paths'
import type { Version } from '../../store/file-changes'

/** Puts a file or link in place whole, or leaves what was there. */
export function put(path: string, mode: Version['mode'], content: Buffer): void {
  const draft = join(dirname(path), `.offshoot-${randomUUID()}`)
  mkdirSync(dirname(path), { recursive: true })
  try {
    if (mode === 'link') symlinkSync(content, draft)
    else {
      writeFileSync(draft, content, { mode })
      chmodSync(draft, mode)
    }
    renameSync(draft, path)
  } finally {
    rmSync(draft, { force: true })
  }
}

/** Also removes the folders below `root` that this leaves empty. */
export function remove(path: string, root: string): void {
  rmSync(path, { force: true })
  try {
    for (let folder = dirname(path); folder !== root && isWithin(root, folder); folder = dirname(folder))
      rmdirSync(folder)
  } catch {
    // The first that is not empty ends it.
  }
}
