import { hash } from 'node:crypto'
import { constants, existsSync, type Stats } from 'node:fs'
import { access, lstat, mkdir } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { Refusal } from '../../protocol/errors'
import { writeAtomicAsync } from '../../system/atomic-write'

/** Larger files are read in pieces, have no stamp and cannot be changed. */
export const MAX_LOADED_BYTES = 10_000_000

/** Names a file's content, or its absence. */
export function stampOf(bytes: Buffer | null): string {
  return bytes ? hash('sha256', bytes).slice(0, 32) : 'absent'
}

/** Null if nothing is there. Refuses what is neither file nor folder, since opening that may block for ever. */
export async function statPath(path: string, shown: string): Promise<Stats | null> {
  const stats = await lstat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return null
    throw error.code === 'ENOTDIR' ? new Refusal(`${shown} cannot exist: a part of that path is a file.`) : error
  })
  if (!stats || stats.isFile() || stats.isDirectory()) return stats
  // The path was real when it was judged, so a link here leads to something that was not.
  const kind = stats.isSymbolicLink() ? 'a link whose target was not checked' : 'a pipe, socket or device'
  throw new Refusal(`${shown} is ${kind}, not a regular file.`)
}

export async function statFile(path: string, shown: string): Promise<Stats | null> {
  const stats = await statPath(path, shown)
  if (stats?.isDirectory()) throw new Refusal(`${shown} is a folder. Use ls to see what it holds.`)
  return stats
}

export function notFound(shown: string): Refusal {
  return new Refusal(`${shown} does not exist. Use ls or find to look for it.`)
}

/** Puts the whole content in place or none of it, keeping the mode and owner of the file that it replaces. */
export async function replaceFile(path: string, bytes: Buffer, replaced: Stats | null): Promise<void> {
  // A rename would get past a file that is marked read-only.
  if (replaced) await access(path, constants.W_OK)
  else await mkdir(dirname(path), { recursive: true })
  await writeAtomicAsync(path, bytes, { replaced })
}

/** The `.git` folder or file of the repository that holds this path, if one does. */
export function nearestDotGit(path: string): string | undefined {
  const candidate = join(path, '.git')
  if (existsSync(candidate)) return candidate
  return dirname(path) === path ? undefined : nearestDotGit(dirname(path))
}
