import { existsSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import Sqlite from 'better-sqlite3'
import { messageOf, Refusal } from '../../protocol/errors'
import { formatOf, migrate, refuseNewer } from './migrations'

export const IN_MEMORY = ':memory:'
export const STORE_FILE = 'offshoot.db'

/** Up to this size a check takes a few milliseconds. A larger store is checked once a query has met damage. */
const ALWAYS_CHECKED_BYTES = 2_000_000
const LOCK_WAIT_MS = 30_000

interface Opened {
  sqlite: Sqlite.Database
  notice?: string
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Sqlite.SqliteError && codes.some((code) => error.code.startsWith(code))
}

export const isDamage = (error: unknown) => hasCode(error, 'SQLITE_CORRUPT', 'SQLITE_NOTADB')

/** A quota or a limit on file sizes shows as a failed write. */
export const isDiskFull = (error: unknown) =>
  hasCode(error, 'SQLITE_FULL', 'SQLITE_IOERR_WRITE', 'SQLITE_IOERR_SHMSIZE')

// Node ignores the signal for such a limit, but the clean-up hook of atomic writes would make it fatal again.
process.on('SIGXFSZ', () => {})

const suspicionOf = (file: string) => `${file}.suspect`

/** Has the next start check the whole store. It cannot be swapped for a new one under the runs that are using it. */
export function suspect(file: string): void {
  try {
    writeFileSync(suspicionOf(file), '')
  } catch {
    // Then the damage is met again.
  }
}

/** Reads the whole store. Throws what `isDamage` recognises. */
export function checkIntegrity(sqlite: Sqlite.Database): void {
  const finding = sqlite.pragma('integrity_check(1)', { simple: true })
  if (finding !== 'ok') throw new Sqlite.SqliteError(String(finding), 'SQLITE_CORRUPT')
}

/** Opens, creates or upgrades the store. A damaged file is set aside, and `notice` says where. */
export async function openFile(file: string): Promise<Opened> {
  if (file === IN_MEMORY) return { sqlite: connect(file, false) }
  const deadline = Date.now() + LOCK_WAIT_MS
  for (;;) {
    try {
      return alone(file, () => openOrReplace(file))
    } catch (error) {
      if (!hasCode(error, 'SQLITE_BUSY') || Date.now() > deadline) throw explained(file, error)
      await delay(5 + Math.random() * 20)
    }
  }
}

/** One process opens at a time, so that none upgrades a store twice, or sets aside the one that another has just begun. */
function alone<T>(file: string, open: () => T): T {
  const lock = new Sqlite(created(`${file}.lock`), { timeout: 0 })
  try {
    lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
    return open()
  } finally {
    lock.close()
  }
}

/** SQLite would let others read a file that it makes. Its side files get the mode of this one. */
function created(file: string): string {
  if (!existsSync(file)) writeFileSync(file, '', { flag: 'a', mode: 0o600 })
  return file
}

function openOrReplace(file: string): Opened {
  const { size } = statSync(created(file))
  let opened: Opened
  try {
    opened = { sqlite: connect(file, size <= ALWAYS_CHECKED_BYTES || existsSync(suspicionOf(file))) }
  } catch (error) {
    if (!isDamage(error)) throw error
    const aside = `${file}.damaged-${Date.now()}`
    for (const suffix of ['-wal', '-shm', '']) if (existsSync(file + suffix)) renameSync(file + suffix, aside + suffix)
    const notice = `The store was damaged, so a new one was begun. The old file is ${aside}.`
    opened = { sqlite: connect(created(file), false), notice }
  }
  rmSync(suspicionOf(file), { force: true })
  return opened
}

function connect(file: string, check: boolean): Sqlite.Database {
  const sqlite = new Sqlite(file, { timeout: 0 })
  try {
    refuseNewer(file, formatOf(sqlite))
    if (check) checkIntegrity(sqlite)
    sqlite.pragma('journal_mode = WAL')
    sqlite.pragma('synchronous = NORMAL')
    migrate(sqlite)
    return sqlite
  } catch (error) {
    sqlite.close()
    throw error
  }
}

function explained(file: string, error: unknown): Refusal {
  if (error instanceof Refusal) return error
  if (isDiskFull(error)) return new Refusal(`The disk is full, so ${file} cannot be opened. Free some space.`)
  if (hasCode(error, 'SQLITE_BUSY')) return new Refusal(`Another program keeps ${file} locked. Close it and try again.`)
  return new Refusal(`${file} cannot be opened: ${messageOf(error)}. Check that you may write to it and its folder.`)
}
