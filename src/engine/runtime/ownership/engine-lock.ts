import { mkdirSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'

/**
 * Shows other processes that an engine is alive, by a file lock that the OS frees the moment its process ends. SQLite is
 * the portable way to take one. Returns the function that gives it up.
 */
export function holdEngineLock(folder: string, engine: string): () => void {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const file = join(folder, engine)
  const lock = new Sqlite(file)
  lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
  return () => {
    lock.close()
    rmSync(file, { force: true })
  }
}

/** Also clears away the file of an engine that is gone. */
export function isEngineAlive(folder: string, engine: string): boolean {
  const file = join(folder, engine)
  let probe: Sqlite.Database | undefined
  try {
    if (!statSync(file, { throwIfNoEntry: false })) return false
    probe = new Sqlite(file, { readonly: true, timeout: 0 })
    probe.pragma('schema_version')
  } catch {
    // It is locked, or we cannot tell, and two engines on one tree would be the worse mistake.
    return true
  } finally {
    probe?.close()
  }
  rmSync(file, { force: true })
  return false
}
