// A file is never written in place, where a kill would leave half of it. So its other names are linked to it anew.
import { randomUUID } from 'node:crypto'
import { type BigIntStats, linkSync, lstatSync, readFileSync, renameSync, rmSync } from 'node:fs'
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

/** Of these paths, the groups that are names of one file. */
export function linkedAmong(paths: string[]): string[][] {
  const groups = Map.groupBy(paths, (path) => identityOf(lstatSync(path, { bigint: true })))
  return [...groups.values()].filter(({ length }) => length > 1)
}

/** Makes them names of one file again, after each was replaced. One that has other content is left. */
export function linkAgain([target = '', ...others]: string[]): void {
  for (const path of others) {
    try {
      const identity = identityOf(lstatSync(path, { bigint: true }))
      if (readFileSync(path).equals(readFileSync(target))) relink({ path, target, identity })
    } catch {
      // One of them has gone meanwhile.
    }
  }
}
