import { randomUUID } from 'node:crypto'
import { mkdirSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { isLive } from '../../../protocol/runs'
import type { Log } from '../../../system/log'
import type { Signals } from '../../store/signals'
import type { NotAsync, Store, Tx } from '../../store/store'
import { newTreeId } from '../../store/trees'
import { chargeLostRequests } from '../budget'
import type { Release } from '../scheduler/semaphore'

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
  async create<T extends NotAsync>(found: (tx: Tx, tree: string) => T, forkedFrom?: string): Promise<T> {
    const tree = newTreeId()
    const release = this.hold(tree)
    this.lock()
    return this.store
      .write((tx) => {
        tx.trees.create(tree, this.engine, forkedFrom)
        return found(tx, tree)
      })
      .finally(release)
  }

  /** With a hold on the tree: takes it over, unless a living engine drives it. */
  claim(tx: Tx, tree: string): boolean {
    const owner = this.store.trees.ownerOf(tree)
    if (owner === this.engine) return true
    if (owner && this.isAlive(owner)) return false
    this.lock()
    if (owner) this.abandon(tx, tree)
    tx.trees.setOwner(tree, this.engine)
    return true
  }

  /** Pauses the trees of engines that have died. */
  async recover(): Promise<void> {
    const { trees } = this.store
    const lost = trees.owned().filter(({ owner }) => owner !== this.engine && !this.isAlive(owner))
    if (!lost.length) return
    await this.store.write((tx) => {
      for (const { id, owner } of lost) if (trees.ownerOf(id) === owner) this.abandon(tx, id)
    })
    this.signals.wakeAll()
  }

  async close(): Promise<void> {
    await this.signals.until(ALL_RELEASED, () => !this.holds.size)
    this.unlock?.()
  }

  private async releaseIfUnused(tree: string): Promise<void> {
    const release = (tx: Tx) => {
      if (!this.holds.get(tree) && this.store.trees.ownerOf(tree) === this.engine) this.abandon(tx, tree)
    }
    // Should this fail, the tree stays ours until this process ends, and is recovered then.
    await this.store.write(release).catch(() => {})
    if (!this.holds.get(tree)) this.holds.delete(tree)
    this.signals.publish()
    this.signals.wake(ALL_RELEASED)
  }

  private abandon(tx: Tx, tree: string): void {
    const { runs, trees, commands } = tx
    const died = trees.ownerOf(tree) !== this.engine
    // The time for which no engine ran is not work.
    const at = died ? runs.lastActive(tree) : Date.now()
    for (const run of died ? runs.inTree(tree) : runs.liveInTree(tree)) {
      chargeLostRequests(tx, run)
      if (isLive(run) && run.pause !== 'restart') runs.update(run.key, { status: 'paused', pause: 'restart' }, at)
    }
    if (died) tx.after(() => this.log(`Paused ${tree}: its engine had died.`))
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

/**
 * Shows other processes that an engine is alive, by a file lock that the OS frees the moment its process ends. SQLite is
 * the portable way to take one. Returns the function that gives it up.
 */
function holdEngineLock(folder: string, engine: string): () => void {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  const file = join(folder, engine)
  const lock = new Sqlite(file)
  lock.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
  return () => {
    lock.close()
    rmSync(file, { force: true })
  }
}

/** Also clears away the file of an engine that is gone. */
function isEngineAlive(folder: string, engine: string): boolean {
  const file = join(folder, engine)
  let probe: Sqlite.Database | undefined
  try {
    if (!statSync(file, { throwIfNoEntry: false })) return false
    probe = new Sqlite(file, { readonly: true, timeout: 0 })
    probe.pragma('schema_version')
  } catch {
    // It is locked, or we cannot tell, and two engines on one tree would be the worse mistake.
    return true
  } finally {
    probe?.close()
  }
  rmSync(file, { force: true })
  return false
}
