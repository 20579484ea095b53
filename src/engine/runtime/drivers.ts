import { detailOf } from '../../protocol/errors'
import { type RunKey, treeOf } from '../../protocol/ids'
import type { Core } from '../app/core'
import { drive } from './loop'
import { CLOSING, Session } from './session'

interface Driver {
  session: Session
  controller: AbortController
  done: Promise<void>
}

/** The runs that this engine is driving. Starting, resuming and recovering are all the same: drive from the store. */
export class Drivers {
  private readonly active = new Map<RunKey, Driver>()
  private closed = false

  constructor(private readonly core: () => Core) {}

  get busy(): boolean {
    return [...this.active.values()].some(({ session }) => session.slot.moving)
  }

  countIn(tree: string): number {
    return [...this.active.keys()].filter((key) => treeOf(key) === tree).length
  }

  session(key: RunKey): Session | undefined {
    return this.active.get(key)?.session
  }

  /** Drives the run, if it is queued and nobody does yet. */
  start(key: RunKey): void {
    const core = this.core()
    if (this.closed || this.active.has(key) || core.store.runs.find(key)?.status !== 'queued') return
    const controller = new AbortController()
    const forget = core.store.runs.keepInMemory(key)
    const session = new Session(core, key, controller.signal)
    const release = core.ownership.hold(treeOf(key))
    const finished = (ended: boolean) => {
      session.slot.leave()
      this.active.delete(key)
      forget()
      // It may have been queued again in the very transaction in which it ended.
      if (ended) this.start(key)
      release()
    }
    const done = drive(session).then(
      () => finished(true),
      (error) => {
        if (!controller.signal.aborted) {
          // It could not even be ended, so it is left for the person to resume.
          core.log(`${key} was dropped: ${detailOf(error)}`)
          session.writeInBackground(() => core.store.runs.update(key, { status: 'paused', pause: 'restart' }))
        }
        finished(false)
      },
    )
    this.active.set(key, { session, controller, done })
  }

  /** Resolves once these runs have stopped acting. They are still live in the store: ending them is up to the caller. */
  async halt(keys: RunKey[], reason?: Error): Promise<void> {
    const drivers = keys.flatMap((key) => this.active.get(key) ?? [])
    for (const { controller } of drivers) controller.abort(reason)
    await Promise.all(drivers.map(({ done }) => done))
  }

  close(): Promise<void> {
    this.closed = true
    return this.halt([...this.active.keys()], CLOSING)
  }
}
