import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'

export const storeOf = (world) => join(world.home, 'offshoot.db')

/** Opens the file as another program would. */
export function withSqlite(file, use) {
  const sqlite = new Sqlite(file)
  try {
    return use(sqlite)
  } finally {
    sqlite.close()
  }
}

export const integrityOf = (world) =>
  withSqlite(storeOf(world), (sqlite) => sqlite.pragma('integrity_check', { simple: true }))

/** Overwrites the first page of a table, in a store that nothing has open. */
export function damageTable(file, table) {
  const { page, size } = withSqlite(file, (sqlite) =>
    sqlite
      .prepare('SELECT rootpage page, page_size size FROM sqlite_schema, pragma_page_size WHERE name = ?')
      .get(table),
  )
  writeFileSync(file, readFileSync(file).fill(0xab, (page - 1) * size, page * size))
}

/** Replaces a text, such as a folder's path, wherever the store has it. */
export function replaceInStore(file, from, to) {
  withSqlite(file, (sqlite) => {
    const columns = sqlite.prepare(
      `SELECT tables.name, columns.name FROM pragma_table_list tables, pragma_table_info(tables.name) columns
       WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite%' AND columns.type = 'TEXT'`,
    )
    for (const [table, column] of columns.raw().all())
      sqlite.prepare(`UPDATE ${table} SET "${column}" = replace("${column}", ?, ?)`).run(from, to)
  })
}
