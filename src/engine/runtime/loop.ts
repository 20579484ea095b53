import { detailOf, messageOf } from '../../protocol/errors'
import { type RunKey, treeOf } from '../../protocol/ids'
import type { Run } from '../../protocol/runs'
import type { Config } from '../config/config'
import type { Records, Tx } from '../store/store'
import { answerCalls } from './calls'
import { compact } from './compaction'
import { reportsWake } from './delivery'
import { cancelRuns, endRun } from './lifecycle'
import { StartOver } from './outages'
import type { Ownership } from './ownership/ownership'
import type { Runtime } from './runtime'
import { WAITING } from './scheduler/run-slot'
import { CLOSING, Session } from './session'

function nextStep(store: Records, config: Config, run: Run): 'compact' | 'turn' | 'wait' | 'end' {
  const { inbox, reports, runs } = store
  if (run.compact) return 'compact'
  if (!run.pendingOutcome || (!run.ignoresReports && inbox.of(run.key).length)) return 'turn'
  if (reportsWake(config, run) && reports.owedTo(run.key).length) return 'turn'
  return runs.hasLiveChildren(run.key) ? 'wait' : 'end'
}

async function beforeEnd(session: Session): Promise<void> {
  for (const feature of session.features.all) await feature.beforeEnd?.(session)
}

function unlessStartingOver(error: unknown): void {
  if (!(error instanceof StartOver)) throw error
}

/** The agent loop. Each step is chosen from the store alone, so it can begin at any point of a run. */
async function loop(session: Session): Promise<void> {
  const { runtime, store, config, signals, features, key, signal, slot } = session
  const next = () => nextStep(store, config, session.run())
  // Looks again inside the write, so that a message which comes at the last moment is read.
  const endIfStillIdle = (tx: Tx) => {
    const { pendingOutcome } = session.run()
    return pendingOutcome && next() === 'end' && endRun(tx, runtime, key, pendingOutcome)
  }
  for (;;) {
    await answerCalls(session)
    signal.throwIfAborted()
    const step = next()
    if (step === 'turn') {
      for (const feature of features.all) await feature.beforeTurn?.(session)
      await features.kindOf(session.run()).turn(session).catch(unlessStartingOver)
    } else if (step === 'compact') await compact(session).catch(unlessStartingOver)
    else if (step === 'wait')
      await slot.waitWithoutSlot(
        WAITING,
        signals.until(key, () => next() !== 'wait', signal),
      )
    else {
      for (const feature of features.all) await feature.onIdle?.(session)
      if (next() !== 'end') continue
      await beforeEnd(session)
      if (await store.write(endIfStillIdle)) return
    }
  }
}

/** Resolves when the run has ended. Rejects if it was halted first. */
async function drive(session: Session): Promise<void> {
  const { runtime, store, config, key, signal } = session
  try {
    await loop(session)
  } catch (error) {
    signal.throwIfAborted()
    runtime.log(`${key} failed: ${detailOf(error)}`)
    const { parent, id } = session.run()
    // A conversation's children carry on, since the person can still use their work.
    if (parent) await cancelRuns(runtime, () => store.runs.descendants(key), `Its parent ${id} failed.`)
    await beforeEnd(session)
    await store.write((tx) => endRun(tx, runtime, key, { status: 'failed', reason: config.redact(messageOf(error)) }))
  } finally {
    session.over.abort(new Error('The run ended before the person answered.'))
  }
}

interface Driver {
  session: Session
  controller: AbortController
  done: Promise<void>
}

/** The runs that this engine is driving. Starting, resuming and recovering are all the same: drive from the store. */
export class Drivers {
  private readonly active = new Map<RunKey, Driver>()
  private readonly background = new Set<Promise<void>>()
  private readonly closing = new AbortController()

  constructor(
    private readonly runtime: () => Runtime,
    private readonly ownership: Ownership,
  ) {}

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
    const runtime = this.runtime()
    if (this.closing.signal.aborted || this.active.has(key) || runtime.store.runs.find(key)?.status !== 'queued') return
    const controller = new AbortController()
    const forget = runtime.store.runs.keepInMemory(key)
    const session = new Session(runtime, key, controller.signal)
    const release = this.ownership.hold(treeOf(key))
    const finished = (ended: boolean) => {
      session.slot.leave()
      session.cache?.stop()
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
          runtime.log(`${key} was dropped: ${detailOf(error)}`)
          session.writeInBackground((tx) => tx.runs.update(key, { status: 'paused', pause: 'restart' }))
        }
        finished(false)
      },
    )
    this.active.set(key, { session, controller, done })
  }

  /** Work that no run waits for. It keeps the tree with this engine, and is aborted when that closes. */
  inBackground({ key, tree }: Run, work: (signal: AbortSignal) => Promise<void>): void {
    const release = this.ownership.hold(tree)
    const done = work(this.closing.signal)
      .catch((error) => this.runtime().log(`Work beside ${key} was given up: ${detailOf(error)}`))
      .finally(() => {
        this.background.delete(done)
        release()
      })
    this.background.add(done)
  }

  async untilBackgroundEnds(): Promise<void> {
    await Promise.all(this.background)
  }

  /** Resolves once these runs have stopped acting. They are still live in the store: ending them is up to the caller. */
  async halt(keys: RunKey[], reason?: Error): Promise<void> {
    const drivers = keys.flatMap((key) => this.active.get(key) ?? [])
    for (const { controller } of drivers) controller.abort(reason)
    await Promise.all(drivers.map(({ done }) => done))
  }

  close(): Promise<void> {
    this.closing.abort(CLOSING)
    return this.halt([...this.active.keys()], CLOSING)
  }
}
