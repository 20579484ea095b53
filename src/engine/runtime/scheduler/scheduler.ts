import { availableParallelism } from 'node:os'
import { KeyedLock } from '../../../system/keyed-lock'
import { ProviderGate } from './provider-gate'
import { Reservations } from './reservations'
import { Semaphore } from './semaphore'
import { UsageLimits } from './usage-limits'

const BYTES_PER_CHECK = 2 ** 30

/** All that the runs of one engine have to share. */
export class Scheduler {
  /** For subagents that are running. Conversations need none, so the person never queues behind children. */
  readonly slots: Semaphore
  /** For checks, which are heavy: one for each core, as far as the free memory goes. */
  readonly checks = new Semaphore(() =>
    Math.max(1, Math.min(availableParallelism(), Math.floor(process.availableMemory() / BYTES_PER_CHECK))),
  )
  readonly cache = new CacheWarmer()
  readonly usageLimits = new UsageLimits()
  readonly reservations = new Reservations()
  /** By real path: changes to one file happen one after another, whichever hosts they run in. */
  readonly files = new KeyedLock()
  private readonly projectSlots = new Map<string, Semaphore>()
  private readonly otherQueues: Semaphore[] = []
  private readonly gates = new Map<string, ProviderGate>()

  /** `maxRunning` gives the user's limit, or a project's own, which is no higher. 0 is unlimited. */
  constructor(private readonly maxRunning: (project?: string) => number) {
    this.slots = new Semaphore(() => maxRunning() || Infinity)
  }

  /** The queues that a subagent in this project must pass, in order. */
  slotsFor(project: string): Semaphore[] {
    if (this.maxRunning(project) === this.maxRunning()) return [this.slots]
    const own = this.projectSlots.get(project) ?? new Semaphore(() => this.maxRunning(project) || Infinity)
    this.projectSlots.set(project, own)
    return [own, this.slots]
  }

  /** A queue whose limit is a setting too. */
  queueFor(capacity: () => number): Semaphore {
    const queue = new Semaphore(capacity)
    this.otherQueues.push(queue)
    return queue
  }

  limitsChanged(): void {
    for (const slots of [...this.projectSlots.values(), this.slots, ...this.otherQueues]) slots.admitWaiting()
  }

  /** The person has this tree go on, so what its providers last said no longer holds it. */
  tryAfresh(tree: string): void {
    this.usageLimits.lift(tree)
    for (const gate of this.gates.values()) gate.forgetOutages()
  }

  gate(provider: string): ProviderGate {
    const gate = this.gates.get(provider) ?? new ProviderGate()
    this.gates.set(provider, gate)
    return gate
  }
}

/** Providers keep a prefix for five minutes. */
const LIFETIME_MS = 270_000
/** The others lose no more than this if the first reply is slow to begin. */
const PATIENCE_MS = 5000

/**
 * A provider's cache entry can be read only once the reply that writes it has begun. So of several requests with one cold
 * prefix, one goes first and the others wait for its first token.
 */
class CacheWarmer {
  private readonly prefixes = new Map<string, Promise<void>>()

  /** Waits for the request that went first, if any. Otherwise this one is it, and must call the result when its reply begins. */
  async enter(prefix: string, signal: AbortSignal): Promise<(() => void) | undefined> {
    const first = this.prefixes.get(prefix)
    const { promise, resolve } = Promise.withResolvers<void>()
    signal.addEventListener('abort', () => resolve(), { once: true })
    if (first) return Promise.race([first, promise]).then(() => undefined)
    this.prefixes.set(prefix, promise)
    setTimeout(resolve, PATIENCE_MS).unref()
    setTimeout(() => this.prefixes.delete(prefix), LIFETIME_MS).unref()
    return resolve
  }
}
