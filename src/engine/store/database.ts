import type Sqlite from 'better-sqlite3'
import { hasCode } from './open'

interface Write {
  change(): unknown
  resolve(value: never): void
  reject(error: unknown): void
}

const BUSY_RETRY_MS = 10
const FULL_RETRY_MS = 1000

/** One SQLite connection. Reads are immediate. Writes are queued, and all that are due share one transaction. */
export class Database {
  /** The number of the transaction under way. */
  rev = 0
  private readonly statements = new Map<string, Sqlite.Statement>()
  private queue: Write[] = []
  private effects: (() => void)[] = []
  private version: unknown
  private diskFull = false

  constructor(
    private readonly sqlite: Sqlite.Database,
    private readonly onDiskFull: (full: boolean) => void,
  ) {
    this.changedElsewhere()
  }

  all<Row>(sql: string, ...params: unknown[]): Row[] {
    return this.statement(sql)
      .pluck(false)
      .all(...params) as Row[]
  }

  /** The first column of each row. */
  column<Value>(sql: string, ...params: unknown[]): Value[] {
    return this.statement(sql)
      .pluck()
      .all(...params) as Value[]
  }

  value<Value>(sql: string, ...params: unknown[]): Value | undefined {
    return this.statement(sql)
      .pluck()
      .get(...params) as Value | undefined
  }

  /** The first column of each row, parsed as JSON. */
  records<Record>(sql: string, ...params: unknown[]): Record[] {
    return this.column<string>(sql, ...params).map((json) => JSON.parse(json))
  }

  /** Only inside `write`. Returns the id of an inserted row. */
  run(sql: string, ...params: unknown[]): number {
    if (!this.sqlite.inTransaction) throw new Error(`A change outside a write: ${sql}`)
    return Number(this.statement(sql).run(...params).lastInsertRowid)
  }

  /** Runs several reads on one state of the store, whatever other processes commit meanwhile. */
  snapshot<T>(read: () => T): T {
    return this.sqlite.transaction(read)()
  }

  /**
   * Resolves once `change` is committed; if it throws, none of it is. It may run again after a failed commit, so it must
   * touch nothing but the store, and leave the rest to `after`.
   */
  write<T>(change: () => T): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      if (this.queue.push({ change, resolve, reject }) === 1) setImmediate(() => this.flush())
    })
  }

  /** Inside `write`: runs `effect` once the change is committed. */
  after(effect: () => void): void {
    this.effects.push(effect)
  }

  /** Whether another process has committed since the last time of asking. */
  changedElsewhere(): boolean {
    const before = this.version
    this.version = this.value('PRAGMA data_version')
    return before !== this.version
  }

  close(): void {
    this.sqlite.close()
  }

  private statement(sql: string): Sqlite.Statement {
    let statement = this.statements.get(sql)
    if (!statement) {
      statement = this.sqlite.prepare(sql)
      this.statements.set(sql, statement)
    }
    return statement
  }

  private flush(): void {
    this.effects = []
    try {
      this.statement('BEGIN IMMEDIATE').run()
      this.rev = this.value<number>('UPDATE clock SET rev = rev + 1 RETURNING rev') ?? 0
      for (const write of this.queue) this.apply(write)
      this.statement('COMMIT').run()
    } catch (error) {
      if (this.sqlite.inTransaction) this.statement('ROLLBACK').run()
      this.retryOrFail(error)
      return
    }
    this.queue = []
    this.setDiskFull(false)
    for (const effect of this.effects) effect()
  }

  private apply({ change, resolve, reject }: Write): void {
    const effectsBefore = this.effects.length
    this.statement('SAVEPOINT change').run()
    try {
      const value = change()
      this.after(() => resolve(value as never))
    } catch (error) {
      if (!this.sqlite.inTransaction || hasCode(error, 'SQLITE_FULL')) throw error
      this.statement('ROLLBACK TO change').run()
      this.effects.length = effectsBefore
      this.after(() => reject(error))
    }
    this.statement('RELEASE change').run()
  }

  /** A lock or a full disk holds the queue, and with it all work, until it passes. */
  private retryOrFail(error: unknown): void {
    const full = hasCode(error, 'SQLITE_FULL')
    if (full) this.setDiskFull(true)
    if (full || hasCode(error, 'SQLITE_BUSY')) setTimeout(() => this.flush(), full ? FULL_RETRY_MS : BUSY_RETRY_MS)
    else for (const write of this.queue.splice(0)) write.reject(error)
  }

  private setDiskFull(full: boolean): void {
    if (full === this.diskFull) return
    this.diskFull = full
    this.onDiskFull(full)
  }
}
