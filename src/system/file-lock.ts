import { mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import Sqlite from 'better-sqlite3'

const POLL_MS = 50

/** Does the work while no other process does any under this file. The OS frees SQLite's lock even after a crash. */
export async function withFileLock<T>(file: string, work: () => Promise<T>): Promise<T> {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  const lock = new Sqlite(file, { timeout: 0 })
  try {
    while (!tryToTake(lock)) await delay(POLL_MS)
    return await work()
  } finally {
    lock.close()
  }
}

function tryToTake(lock: Sqlite.Database): boolean {
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
    return true
  } catch (error) {
    if (Object(error).code === 'SQLITE_BUSY') return false
    throw error
  }
}
