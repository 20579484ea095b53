import { setMaxListeners } from 'node:events'
import type { RunKey } from '../../protocol/ids'
import type { StoredMessage } from '../../protocol/messages'
import type { Run } from '../../protocol/runs'
import type { Config } from '../config/config'
import type { Policy } from '../policy/policy'
import type { Signals } from '../store/signals'
import type { Store, Tx } from '../store/store'
import type { CachedPrompt } from './caching'
import type { Features } from './features'
import type { Host } from './hosts/host'
import { policyOf } from './run-policy'
import type { Runtime } from './runtime'
import { RunSlot, type State } from './scheduler/run-slot'
import type { Call } from './tool'

/** The reason with which a session is aborted when the engine closes and the run is to be resumed later. */
export const CLOSING = new Error('Offshoot is closing')

/** One stretch of driving a run. Nothing here is needed to resume it. */
export class Session {
  readonly store: Store
  readonly config: Config
  readonly signals: Signals
  readonly features: Features
  readonly slot: RunSlot
  /** How far the host's copy of the history goes. */
  sent: { host: Host; head: number; epoch: number } | undefined
  cache: CachedPrompt | undefined
  streaming: ReturnType<typeof newStream> | null = null
  /** Aborts when this stretch is over, however that came about. A job may outlast it. */
  readonly over = new AbortController()
  /** The calls under way, by id. */
  readonly calls = new Map<string, Call>()
  /** The background jobs whose commands the person approved, so that their output is shown whole. */
  readonly approvedJobs = new Set<string | undefined>()
  /** Since its last sound call: reminders that the model needed, and turns in which every call was malformed. */
  errorCounts = { reminders: 0, malformed: 0 }

  /** Its temp folder, as its workspace last gave it. */
  temp: string | undefined

  /** Turns in a row before which its context was nearly full. */
  nearFullTurns = 0

  private latest: StoredMessage[] = []

  constructor(
    /** For the few who need more of it than the session has. */
    readonly runtime: Runtime,
    readonly key: RunKey,
    readonly signal: AbortSignal,
  ) {
    setMaxListeners(0, signal)
    this.store = runtime.store
    this.config = runtime.config
    this.signals = runtime.signals
    this.features = runtime.features
    const { project, conversation } = this.run()
    const { needsSlot } = this.features.kindOf(this.run())
    // A run on another machine has one of that machine's slots instead.
    const queues = () => (needsSlot && !runtime.hosts.remoteOf(key) ? runtime.scheduler.slotsFor(project) : [])
    this.slot = new RunSlot(queues, conversation, signal, (state) => this.show(state))
  }

  run(): Run {
    return this.store.runs.get(this.key)
  }

  /** The latest reply and all that follows it, which a turn looks at several times. Not for use inside a write. */
  sinceReply(): readonly StoredMessage[] {
    const { head } = this.run()
    if (this.latest.at(-1)?.id !== head) this.latest = this.store.messages.sinceLast('assistant', head)
    return this.latest
  }

  /** What decides the run's accesses at this moment. */
  policy(): Policy {
    return { ...policyOf(this.runtime, this.key), temp: this.temp }
  }

  /** A write that need not be waited for. Writes commit in order, and a store that fails this one fails the next too. */
  writeInBackground(change: (tx: Tx) => void): Promise<void> {
    return this.store.write(change).catch(() => {})
  }

  private show(state: State): void {
    // Time in the queue before the first turn is not the run's own.
    const patch = (run: Run) => (run.turns || run.status !== 'queued' ? state : { ...state, startedAt: Date.now() })
    this.writeInBackground((tx) => tx.runs.update(this.key, patch))
  }
}

/** A reply as it streams. Its texts only grow, so a reader that knows the `id` needs only their ends. */
export const newStream = () => ({ id: Math.random().toString(36).slice(2), text: '', thinking: '' })
