// A file is never written in place, where a kill would leave half of it. So its other names are linked to it anew.
import { randomUUID } from 'node:crypto'
import { type BigIntStats, linkSync, lstatSync, renameSync, rmSync } from 'node:fs'
import { lstat } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { listFiles } from './finder'

const BATCH = 256

/** Tells one file from another, and from its own later versions. */
const identityOf = ({ dev, ino, size, mtimeNs }: BigIntStats) => `${dev}:${ino}:${size}:${mtimeNs}`

/**
 * The other names of the file at `path`, if all of them are ordinary files in `folder`. A file with a name
 * elsewhere, or an ignored one, is shared to save space, as with a package store, and the others must not change with it.
 */
export async function otherNamesOf(path: string, folder: string) {
  const own = await lstat(path, { bigint: true })
  const identity = identityOf(own)
  const listed = (await listFiles(folder)).map((name) => join(folder, name)).filter((name) => name !== path)
  const names: string[] = []
  for (let from = 0; from < listed.length; from += BATCH) {
    const batch = listed.slice(from, from + BATCH)
    const found = await Promise.all(batch.map((name) => lstat(name, { bigint: true }).then(identityOf, String)))
    names.push(...batch.filter((_, index) => found[index] === identity))
    if (names.length === Number(own.nlink) - 1) return { names, identity }
  }
  return undefined
}

/** Makes `path` a name of the file `target`, unless it has changed since it had this `identity`. */
export function relink({ path, target, identity }: { path: string; target: string; identity: string }): boolean {
  const draft = join(dirname(path), `.offshoot-${randomUUID()}.tmp`)
  try {
    if (identityOf(lstatSync(path, { bigint: true })) !== identity) return false
    linkSync(target, draft)
    renameSync(draft, path)
    return true
  } catch {
    return false // It is gone, or its folder is closed to us.
  } finally {
    rmSync(draft, { force: true })
  }
}
