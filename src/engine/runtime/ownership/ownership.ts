import { randomUUID } from 'node:crypto'
import type { Log } from '../../../system/log'
import type { Signals } from '../../store/signals'
import type { Store } from '../../store/store'
import { newTreeId } from '../../store/trees'
import type { Release } from '../scheduler/semaphore'
import { holdEngineLock, isEngineAlive } from './engine-lock'

const ALL_RELEASED = 'all trees released'

/** Sees to it that one engine at a time drives a tree, and that a tree which has lost its engine shows as paused. */
export class Ownership {
  readonly engine = randomUUID()
  private readonly holds = new Map<string, number>()
  private unlock: (() => void) | undefined

  /** `lockFolder` is null for a store that no other process can see. */
  constructor(
    private readonly store: Store,
    private readonly signals: Signals,
    private readonly log: Log,
    private readonly lockFolder: string | null,
  ) {}

  /** Keeps a tree that this engine owns from being given up. */
  hold(tree: string): Release {
    this.holds.set(tree, (this.holds.get(tree) ?? 0) + 1)
    return () => {
      this.holds.set(tree, (this.holds.get(tree) ?? 1) - 1)
      if (!this.holds.get(tree)) void this.releaseIfUnused(tree)
    }
  }

  /** Runs `found` in the write that creates a tree for this engine. */
  async create<T>(found: (tree: string) => T, forkedFrom?: string): Promise<T> {
    const tree = newTreeId()
    const release = this.hold(tree)
    this.lock()
    return this.store
      .write(() => {
        this.store.trees.create(tree, this.engine, forkedFrom)
        return found(tree)
      })
      .finally(release)
  }

  /** Inside a write, with a hold on the tree: takes it over, unless a living engine drives it. */
  claim(tree: string): boolean {
    const owner = this.store.trees.ownerOf(tree)
    if (owner === this.engine) return true
    if (owner && this.isAlive(owner)) return false
    this.lock()
    if (owner) this.abandon(tree)
    this.store.trees.setOwner(tree, this.engine)
    return true
  }

  /** Pauses the trees of engines that have died. */
  async recover(): Promise<void> {
    const { trees } = this.store
    const lost = trees.owned().filter(({ owner }) => owner !== this.engine && !this.isAlive(owner))
    if (!lost.length) return
    await this.store.write(() => {
      for (const { id, owner } of lost) if (trees.ownerOf(id) === owner) this.abandon(id)
    })
    this.signals.wakeAll()
  }

  async close(): Promise<void> {
    await this.signals.until(ALL_RELEASED, () => !this.holds.size)
    this.unlock?.()
  }

  private async releaseIfUnused(tree: string): Promise<void> {
    const release = () => {
      if (!this.holds.get(tree) && this.store.trees.ownerOf(tree) === this.engine) this.abandon(tree)
    }
    // Should this fail, the tree stays ours until this process ends, and is recovered then.
    await this.store.write(release).catch(() => {})
    if (!this.holds.get(tree)) this.holds.delete(tree)
    this.signals.publish()
    this.signals.wake(ALL_RELEASED)
  }

  private abandon(tree: string): void {
    const { runs, trees, commands } = this.store
    for (const run of runs.liveInTree(tree)) {
      if (run.pause !== 'restart') runs.update(run.key, { status: 'paused', pause: 'restart' })
    }
    if (trees.ownerOf(tree) !== this.engine) this.store.after(() => this.log(`Paused ${tree}: its engine had died.`))
    commands.dropWaiting(tree)
    trees.setOwner(tree, null)
  }

  private lock(): void {
    if (this.lockFolder) this.unlock ??= holdEngineLock(this.lockFolder, this.engine)
  }

  private isAlive(engine: string): boolean {
    return this.lockFolder !== null && isEngineAlive(this.lockFolder, engine)
  }
}
