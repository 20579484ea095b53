import { hash } from 'node:crypto'
import { closeSync, constants, existsSync, lstatSync, openSync, readdirSync, readFileSync, type Stats } from 'node:fs'
import { access, mkdir, readFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { Refusal } from '../../protocol/errors'
import { writeAtomicAsync } from '../../system/atomic-write'
import { differingCharacters, plainly } from './lookalikes'

/** Larger files are read in pieces, have no stamp and cannot be changed. */
export const MAX_LOADED_BYTES = 10_000_000

/** Names a file's content, or its absence. */
export function stampOf(bytes: Buffer | null): string {
  return bytes ? hash('sha256', bytes).slice(0, 32) : 'absent'
}

/** Null if nothing is there. Refuses what is neither file nor folder, since opening that may block for ever. */
export function statPath(path: string, shown: string): Stats | null {
  let stats: Stats
  try {
    stats = lstatSync(path)
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    if (code === 'ENOENT') return null
    throw code === 'ENOTDIR' ? new Refusal(`${shown} cannot exist: a part of that path is a file.`) : error
  }
  if (stats.isFile() || stats.isDirectory()) return stats
  // The path was real when it was judged, so a link here leads to something that was not.
  const kind = stats.isSymbolicLink() ? 'a link whose target was not checked' : 'a pipe, socket or device'
  throw new Refusal(`${shown} is ${kind}, not a regular file.`)
}

export function statFile(path: string, shown: string): Stats | null {
  const stats = statPath(path, shown)
  if (stats?.isDirectory()) throw new Refusal(`${shown} is a folder. Use ls to see what it holds.`)
  return stats
}

/** Up to this size, reading a file takes less of this thread's time than handing the four steps to another. */
const SMALL_BYTES = 128 * 1024

export async function loadFile(path: string, { size }: Stats): Promise<Buffer> {
  if (size > SMALL_BYTES) return readFile(path)
  // A pipe that has taken the file's place must not hold up the host.
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    return readFileSync(file)
  } finally {
    closeSync(file)
  }
}

/** The existing path that differs from this one only by characters that look alike. */
function lookalikeOf(path: string): string | undefined {
  if (existsSync(path)) return path
  const folder = dirname(path) === path ? undefined : lookalikeOf(dirname(path))
  try {
    const name = folder && readdirSync(folder).find((one) => plainly(one) === plainly(basename(path)))
    return name && join(folder, name)
  } catch {
    return undefined // It is no folder, or closed to us.
  }
}

export function notFound(shown: string, path: string): Refusal {
  const twin = lookalikeOf(path)
  if (twin) {
    const difference = differingCharacters(twin, path)
    return new Refusal(`${shown} is spelt differently on disk, by ${difference}. Use exactly: ${twin}`)
  }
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
