import type { Signals } from '../signals'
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
import { Reports } from './reports'
import { Requests } from './requests'
import { Runs } from './runs'
import { Search } from './search'
import { Stamps } from './stamps'
import { Steps } from './steps'
import { Trees } from './trees'
import { Usage } from './usage'

const DISK_FULL = 'The disk is full. Work is on hold, and goes on by itself once there is room.'

export type Store = Awaited<ReturnType<typeof openStore>>

/** The one truth about every run. Whatever is in memory or in a host can be rebuilt from it. */
export async function openStore(file: string, signals: Signals) {
  const { sqlite, notice } = await openFile(file)
  const notices = new Set(notice ? [notice] : [])
  const db = new Database(sqlite, (full) => {
    if (full) notices.add(DISK_FULL)
    else notices.delete(DISK_FULL)
    signals.everythingChanged()
  })
  return {
    /** What the person should know about the store. */
    notices,
    write: db.write.bind(db),
    after: db.after.bind(db),
    snapshot: db.snapshot.bind(db),
    changedElsewhere: db.changedElsewhere.bind(db),
    close: db.close.bind(db),
    /** The number of the latest committed transaction. */
    rev: () => db.value('SELECT rev FROM clock') as number,
    budgets: new Budgets(db, signals),
    commands: new Commands(db, signals),
    conversations: new Conversations(db, signals),
    fileChanges: new FileChanges(db, signals),
    grants: new Grants(db, signals),
    inbox: new Inbox(db, signals),
    journal: new Journal(db, signals),
    messages: new Messages(db, signals),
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
