import type { Database } from './database'
import type { Signals } from './signals'

declare const inWrite: unique symbol

/** A table as a transaction has it. A method that changes anything declares `this: InWrite<this>`. */
export type InWrite<T = unknown> = T & { [inWrite]: true }

/** A table outside a transaction, without those methods. */
export type ReadOnly<T> = { [K in keyof T as ThisParameterType<T[K]> extends InWrite ? never : K]: T[K] }

/** The queries for one kind of record. */
export abstract class Table {
  constructor(
    protected readonly db: Database,
    protected readonly signals: Signals,
  ) {}
}
