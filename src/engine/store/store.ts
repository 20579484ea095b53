import type { Log } from '../../system/log'
import { Budgets } from './budgets'
import { Commands } from './commands'
import { Conversations } from './conversations'
import { Database } from './database'
import { FileChanges } from './file-changes'
import { Grants } from './grants'
import { Inbox } from './inbox'
import { Journal } from './journal'
import { Messages } from './messages'
import { openFile } from './open'
import { OpenChanges } from './open-changes'
import { PersonMessages } from './person-messages'
import { Remote } from './remote'
import { Reports } from './reports'
import { Requests } from './requests'
import { Runs } from './runs'
import { Search } from './search'
import type { Signals } from './signals'
import { Stamps } from './stamps'
import { Steps } from './steps'
import type { InWrite, ReadOnly } from './table'
import { Trees } from './trees'
import { Usage } from './usage'

function openTables(db: Database, signals: Signals) {
  return {
    budgets: new Budgets(db, signals),
    commands: new Commands(db, signals),
    conversations: new Conversations(db, signals),
    fileChanges: new FileChanges(db, signals),
    grants: new Grants(db, signals),
    inbox: new Inbox(db, signals),
    journal: new Journal(db, signals),
    messages: new Messages(db, signals),
    openChanges: new OpenChanges(db, signals),
    personMessages: new PersonMessages(db, signals),
    remote: new Remote(db, signals),
    reports: new Reports(db, signals),
    requests: new Requests(db, signals),
    runs: new Runs(db, signals),
    search: new Search(db, signals),
    stamps: new Stamps(db, signals),
    steps: new Steps(db, signals),
    trees: new Trees(db, signals),
    usage: new Usage(db, signals),
  }
}

type Tables = ReturnType<typeof openTables>

/** What can be read, from the store or inside a transaction. */
export type Records = { [Name in keyof Tables]: ReadOnly<Tables[Name]> }

/** One change to the store. It may be run again after a failed commit, so all else waits for `after`. */
export type Tx = { [Name in keyof Tables]: InWrite<Tables[Name]> } & {
  /** Runs `effect` once the change is committed. */
  after(effect: (signals: Signals) => void): void
}

/** Anything but a promise, since a transaction ends when its function returns. */
// biome-ignore lint/suspicious/noConfusingVoidType: most changes return nothing
export type NotAsync = (object & { then?: never }) | string | number | boolean | null | undefined | void

export type Store = Awaited<ReturnType<typeof openStore>>

/** The one truth about every run. Whatever is in memory or in a host can be rebuilt from it. */
export async function openStore(file: string, signals: Signals, log: Log) {
  const { sqlite, notice } = await openFile(file)
  if (notice) log(notice)
  let trouble: string | undefined
  const db = new Database(sqlite, log, (latest) => {
    trouble = latest
    if (trouble) log(trouble)
    signals.everythingChanged()
  })
  const tables = openTables(db, signals)
  const after: Tx['after'] = (effect) => db.after(() => effect(signals))
  const tx = { ...tables, after } as Tx
  return {
    ...(tables as Records),
    /** Resolves once `change` is committed; if it throws, none of it is. */
    write: <T extends NotAsync>(change: (tx: Tx) => T) => db.write(() => change(tx)),
    /** What the person should know about the store. */
    notices: () => [notice, trouble].flatMap((text) => text ?? []),
    sync: db.sync.bind(db),
    stopWaiting: db.stopWaiting.bind(db),
    snapshot: db.snapshot.bind(db),
    changedElsewhere: db.changedElsewhere.bind(db),
    close: db.close.bind(db),
    /** The number of the latest committed transaction. */
    rev: () => db.value('SELECT rev FROM clock') as number,
  }
}
