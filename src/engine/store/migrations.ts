import { renameSync, rmSync, writeFileSync } from 'node:fs'
import type Sqlite from 'better-sqlite3'
import { Refusal } from '../../protocol/errors'

const scripts = import.meta.glob<string>('./format-*/*.sql', { query: '?raw', import: 'default', eager: true })

/**
 * The nth entry makes format n out of the one before: it is the scripts in the folder `format-n`, in name order.
 * A folder that has been released never changes.
 */
export const MIGRATIONS = Object.values(
  Object.groupBy(Object.entries(scripts), ([path]) => Number.parseInt(path.slice('./format-'.length), 10)),
).map((files = []) => files.map(([, sql]) => sql).join('\n'))

export function formatOf(sqlite: Sqlite.Database): number {
  return sqlite.pragma('user_version', { simple: true }) as number
}

export function refuseNewer(file: string, format: number, known = MIGRATIONS.length): void {
  if (format <= known) return
  throw new Refusal(`${file} was written by a newer Offshoot and is untouched. Update Offshoot to open it.`)
}

/** Brings the store to the latest format, all the way or not at all. No other process may be doing the same. */
export function migrate(sqlite: Sqlite.Database, migrations = MIGRATIONS): void {
  const format = formatOf(sqlite)
  if (format === migrations.length) return
  if (format > 0) backUp(sqlite, `${sqlite.name}.format-${format}`)
  const upgrade = sqlite.transaction(() => {
    for (const migration of migrations.slice(format)) sqlite.exec(migration)
    sqlite.pragma(`user_version = ${migrations.length}`)
  })
  upgrade.immediate()
}

/** A file under the final name is always whole. */
function backUp(sqlite: Sqlite.Database, file: string): void {
  const partial = `${file}.partial`
  try {
    writeFileSync(partial, '', { mode: 0o600 })
    sqlite.prepare('VACUUM INTO ?').run(partial)
    renameSync(partial, file)
  } finally {
    rmSync(partial, { force: true })
  }
}
