import { lstatSync, mkdirSync, readdirSync, rmdirSync } from 'node:fs'
import { join } from 'node:path'
import { isAlive } from '../../system/processes'

/** The sticky bit tells a placeholder from a folder of the user's. */
const STICKY = 0o1000
const LEASE = /^\.sandbox-(\d+)-\d+$/
let leases = 0

/**
 * Linux can forbid a name only by mounting over it, so a name that is absent needs a folder while commands run. Git does
 * not show empty folders. Removing one would undo the mount in every sandbox, so each command keeps a lease inside it,
 * itself an empty folder, and `rmdir` succeeds only for the last, whichever process that is in.
 *
 * Returns the function that gives the placeholders up.
 */
export function holdPlaceholders(paths: string[]): () => void {
  const lease = `.sandbox-${process.pid}-${++leases}`
  const held = paths.filter((path) => hold(path, lease))
  return () => {
    for (const path of held) drop(path, lease)
  }
}

function hold(path: string, lease: string): boolean {
  for (;;) {
    const stats = lstatSync(path, { throwIfNoEntry: false })
    if (stats && !(stats.isDirectory() && stats.mode & STICKY)) return false
    try {
      if (!stats) mkdirSync(path, STICKY | 0o755)
      mkdirSync(join(path, lease))
      return true
    } catch (error) {
      const { code, path: failed } = error as NodeJS.ErrnoException
      const lostRace = code === (failed === path ? 'EEXIST' : 'ENOENT')
      if (lostRace) continue
      // Where we cannot make the name, neither can the command. A lease of this name is one of a dead process.
      if (code === 'EACCES' || code === 'EROFS' || code === 'EEXIST') return code === 'EEXIST'
      throw error
    }
  }
}

function drop(path: string, lease: string): void {
  try {
    for (const name of readdirSync(path)) {
      const holder = LEASE.exec(name)?.[1]
      if (name === lease || (holder && !isAlive(Number(holder)))) rmdirSync(join(path, name))
    }
    rmdirSync(path)
  } catch {
    // Another command still needs it, or the user has since put something there.
  }
}
