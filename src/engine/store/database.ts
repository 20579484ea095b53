import { open } from 'node:fs/promises'
import type Sqlite from 'better-sqlite3'
import { detailOf, messageOf, Refusal } from '../../protocol/errors'
import type { Log } from '../../system/log'
import { refuseNewer } from './migrations'
import { hasCode, isDamage, isDiskFull, suspect } from './open'

interface Write {
  change(): unknown
  resolve(value: never): void
  reject(error: unknown): void
}

const BUSY_RETRY_MS = 10
const FULL_RETRY_MS = 1000
/** No engine holds the lock for this long. */
const LONG_LOCK_MS = 2000

const DISK_FULL = 'The disk is full. Work is on hold, and goes on by itself once there is room.'
const LOCKED = 'Another program has locked the store. Work is on hold, and goes on by itself once the lock is gone.'

/** One SQLite connection. Reads are immediate. Writes are queued, and all that are due share one transaction. */
export class Database {
  /** The number of the transaction under way. */
  rev = 0
  /** Goes up whenever a change is undone, so that what was cached from it can be dropped. */
  rollbacks = 0
  private readonly statements = new Map<string, Sqlite.Statement>()
  private queue: Write[] = []
  private effects: (() => void)[] = []
  private version: unknown
  private trouble: string | undefined
  private blockedSince: number | undefined
  private lastSync = Promise.resolve()
  private nextSync: Promise<void> | undefined
  private patient = true
  /** Once set, every read and write throws it. */
  private failure: Refusal | undefined

  /** `onTrouble` hears, in words for the person, why work cannot go on, and undefined when it can again. */
  constructor(
    private readonly sqlite: Sqlite.Database,
    private readonly log: Log,
    private readonly onTrouble: (trouble: string | undefined) => void,
  ) {
    this.changedElsewhere()
  }

  all<Row>(sql: string, ...params: unknown[]): Row[] {
    return this.query(sql, (statement) => statement.pluck(false).all(...params)) as Row[]
  }

  /** The first column of each row. */
  column<Value>(sql: string, ...params: unknown[]): Value[] {
    return this.query(sql, (statement) => statement.pluck().all(...params)) as Value[]
  }

  value<Value>(sql: string, ...params: unknown[]): Value | undefined {
    return this.query(sql, (statement) => statement.pluck().get(...params)) as Value | undefined
  }

  /** The first column of each row, parsed as JSON. */
  records<Record>(sql: string, ...params: unknown[]): Record[] {
    return this.column<string>(sql, ...params).map((json) => JSON.parse(json))
  }

  /** Only inside `write`. Returns the id of an inserted row. */
  run(sql: string, ...params: unknown[]): number {
    if (!this.sqlite.inTransaction) throw new Error(`A change outside a write: ${sql}`)
    return Number(this.query(sql, (statement) => statement.run(...params)).lastInsertRowid)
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

  /** Resolves once all that is committed would outlast a power cut. Those who ask while one sync runs share the next. */
  sync(): Promise<void> {
    if (this.sqlite.memory) return Promise.resolve()
    this.nextSync ??= this.lastSync.then(async () => {
      this.nextSync = undefined
      // Not `PRAGMA synchronous`, which would block this thread. SQLite takes no lock on the log, so closing it frees none.
      const log = await open(`${this.sqlite.name}-wal`, 'r+')
      await log.datasync().finally(() => log.close())
    })
    this.lastSync = this.nextSync.catch(() => {})
    return this.nextSync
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

  /** From now on a full disk or a long lock fails the writes that it holds up, so that the engine can close. */
  stopWaiting(): void {
    this.patient = false
  }

  close(): void {
    this.sqlite.close()
  }

  private query<T>(sql: string, use: (statement: Sqlite.Statement) => T): T {
    if (this.failure) throw this.failure
    try {
      return use(this.statement(sql))
    } catch (error) {
      throw this.noticeDamage(error)
    }
  }

  private noticeDamage(error: unknown): unknown {
    if (!isDamage(error)) return error
    const { name } = this.sqlite
    suspect(name)
    return this.fail(
      new Refusal(`${name} is damaged. Start Offshoot again: it sets that file aside and begins a new one.`),
    )
  }

  private fail(error: unknown): Refusal {
    const unwritable = `${this.sqlite.name} cannot be written: ${messageOf(error)}. Check the disk, then start Offshoot again and resume.`
    this.failure ??= error instanceof Refusal ? error : new Refusal(unwritable)
    // Not from inside a query, since those who hear of it read the store.
    setImmediate(() => this.setTrouble(this.failure?.message))
    return this.failure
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
      // A newer Offshoot may have upgraded the store since it was opened.
      refuseNewer(this.sqlite.name, this.value('PRAGMA user_version') as number)
      this.rev = this.value<number>('UPDATE clock SET rev = rev + 1 RETURNING rev') ?? 0
      for (const write of this.queue) this.apply(write)
      this.statement('COMMIT').run()
    } catch (error) {
      this.rollbacks++
      if (this.sqlite.inTransaction) this.statement('ROLLBACK').run()
      this.retryOrFail(this.noticeDamage(error))
      return
    }
    this.queue = []
    this.blockedSince = undefined
    this.setTrouble(undefined)
    for (const effect of this.effects) {
      try {
        effect()
      } catch (error) {
        // The rest of the batch is committed too, and must still hear of it.
        this.log(detailOf(error))
      }
    }
  }

  private apply({ change, resolve, reject }: Write): void {
    const effectsBefore = this.effects.length
    this.statement('SAVEPOINT change').run()
    try {
      const value = change()
      this.after(() => resolve(value as never))
    } catch (error) {
      if (!this.sqlite.inTransaction || this.failure || isDiskFull(error)) throw error
      this.statement('ROLLBACK TO change').run()
      this.rollbacks++
      this.effects.length = effectsBefore
      this.after(() => reject(error))
    }
    this.statement('RELEASE change').run()
  }

  /** A lock or a full disk holds the queue, and with it all work, until it passes. */
  private retryOrFail(error: unknown): void {
    const full = isDiskFull(error)
    if (!full && !hasCode(error, 'SQLITE_BUSY')) {
      // Runs cannot even record that they failed, so they would seem to go on for ever.
      this.failAll(this.fail(error))
      return
    }
    this.blockedSince ??= Date.now()
    const trouble = full ? DISK_FULL : Date.now() - this.blockedSince > LONG_LOCK_MS ? LOCKED : undefined
    if (trouble) this.setTrouble(trouble)
    if (trouble && !this.patient) this.failAll(error)
    else setTimeout(() => this.flush(), full ? FULL_RETRY_MS : BUSY_RETRY_MS)
  }

  private failAll(error: unknown): void {
    for (const write of this.queue.splice(0)) write.reject(error)
  }

  private setTrouble(trouble: string | undefined): void {
    if (trouble === this.trouble) return
    this.trouble = trouble
    this.onTrouble(trouble)
  }
}
