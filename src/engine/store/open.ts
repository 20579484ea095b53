import { closeSync, existsSync, openSync, renameSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import Sqlite from 'better-sqlite3'
import { Refusal } from '../../protocol/errors'
import fileChangesSchema from './file-changes.sql?raw'
import schema from './schema.sql?raw'

const FORMAT = 1
export const IN_MEMORY = ':memory:'

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Sqlite.SqliteError && codes.some((code) => error.code.startsWith(code))
}

/** Opens or creates the store. A damaged file is set aside, and `notice` says where. */
export async function openFile(file: string): Promise<{ sqlite: Sqlite.Database; notice?: string }> {
  try {
    return { sqlite: await connect(file) }
  } catch (error) {
    if (!hasCode(error, 'SQLITE_CORRUPT', 'SQLITE_NOTADB')) throw error
    const aside = `${file}.damaged-${Date.now()}`
    for (const suffix of ['', '-wal', '-shm']) if (existsSync(file + suffix)) renameSync(file + suffix, aside + suffix)
    return {
      sqlite: await connect(file),
      notice: `The store was damaged, so a new one was begun. The old file is ${aside}.`,
    }
  }
}

async function connect(file: string): Promise<Sqlite.Database> {
  // SQLite gives its side files the mode of this one.
  if (file !== IN_MEMORY && !existsSync(file)) closeSync(openSync(file, 'a', 0o600))
  for (;;) {
    const sqlite = new Sqlite(file, { timeout: 0 })
    try {
      prepare(sqlite, file)
      return sqlite
    } catch (error) {
      sqlite.close()
      if (!hasCode(error, 'SQLITE_BUSY')) throw error
      await delay(5 + Math.random() * 20)
    }
  }
}

function prepare(sqlite: Sqlite.Database, file: string): void {
  const format = () => sqlite.pragma('user_version', { simple: true }) as number
  if (format() > FORMAT)
    throw new Refusal(`${file} was written by a newer Offshoot and is untouched. Update Offshoot to open it.`)
  sqlite.pragma('journal_mode = WAL')
  sqlite.pragma('synchronous = NORMAL')
  if (format() === FORMAT) return
  const create = sqlite.transaction(() => {
    // Another process may have won the race for the lock.
    if (format() === 0) sqlite.exec(`${schema}\n${fileChangesSchema}\nPRAGMA user_version = ${FORMAT}`)
  })
  create.immediate()
}
