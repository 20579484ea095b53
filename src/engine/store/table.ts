import type { Database } from './database'
import type { Signals } from './signals'

/** The queries for one kind of record. Methods that change anything work only inside `Store.write`. */
export abstract class Table {
  constructor(
    protected readonly db: Database,
    protected readonly signals: Signals,
  ) {}
}
