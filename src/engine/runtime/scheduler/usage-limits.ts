/** A provider's clock may be behind the time that it states, and must not be asked in a tight loop. */
const SHORTEST_MS = 1000
/** Timers stand still while the machine sleeps, so a long wait goes by the clock. */
const LOOK_MS = 1000

export interface UsageLimit {
  reason: string
  /** Absent if the provider named no time. */
  until?: number
  lifted: Promise<void>
}

/** The trees that a provider's usage limit or an empty account holds. No request of theirs starts meanwhile. */
export class UsageLimits {
  private readonly byTree = new Map<string, UsageLimit & { end(): void }>()

  of(tree: string): UsageLimit | undefined {
    return this.byTree.get(tree)
  }

  hold(tree: string, reason: string, waitMs: number | undefined): void {
    if (this.byTree.has(tree)) return
    const { promise: lifted, resolve } = Promise.withResolvers<void>()
    const until = waitMs === undefined ? undefined : Date.now() + Math.max(waitMs, SHORTEST_MS)
    const timer = until ? setInterval(() => Date.now() >= until && this.lift(tree), LOOK_MS).unref() : undefined
    const end = () => {
      clearInterval(timer)
      resolve()
    }
    this.byTree.set(tree, { reason, until, lifted, end })
  }

  lift(tree: string): void {
    this.byTree.get(tree)?.end()
    this.byTree.delete(tree)
  }
}
