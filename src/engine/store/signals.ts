import type { Changes } from '../../protocol/api'
import type { RunKey } from '../../protocol/ids'

const FRAME_MS = 16

const nothingYet = () => ({ trees: new Set<string>(), transcripts: new Set<RunKey>(), setup: false, everything: false })

/** Spreads the news that something changed: to waiting runs at once, and to front ends once a frame. */
export class Signals {
  private readonly listeners = new Set<(changes: Changes) => void>()
  private readonly waiters = new Map<string, Set<() => void>>()
  private pending = nothingYet()
  private timer: NodeJS.Timeout | undefined
  /** A run has been queued, and needs a driver. */
  runQueued: (run: RunKey) => void = () => {}

  subscribe(listener: (changes: Changes) => void): () => void {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }

  treeChanged(tree: string): void {
    this.nextFrame().trees.add(tree)
  }

  transcriptChanged(run: RunKey): void {
    this.nextFrame().transcripts.add(run)
  }

  /** Any run may be waiting on a limit, a rule or a grant. */
  setupChanged(): void {
    this.nextFrame().setup = true
    this.wakeAll()
  }

  everythingChanged(): void {
    this.nextFrame().everything = true
    this.wakeAll()
  }

  /** Resolves with the first truthy result of `check`, which runs now and whenever `topic` is woken. */
  until<T>(topic: string, check: () => T | undefined | false, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      const waiters = this.waiters.get(topic) ?? new Set()
      const settle = (finish: () => void) => {
        waiters.delete(look)
        if (!waiters.size) this.waiters.delete(topic)
        signal?.removeEventListener('abort', look)
        finish()
      }
      const look = () => {
        try {
          signal?.throwIfAborted()
          const value = check()
          if (value) settle(() => resolve(value))
        } catch (error) {
          settle(() => reject(error))
        }
      }
      this.waiters.set(topic, waiters.add(look))
      signal?.addEventListener('abort', look)
      look()
    })
  }

  wake(topic: string): void {
    for (const look of this.waiters.get(topic) ?? []) look()
  }

  wakeAll(): void {
    for (const topic of this.waiters.keys()) this.wake(topic)
  }

  /** Tells the front ends now, without waiting for the frame. */
  publish(): void {
    if (!this.timer) return
    clearTimeout(this.timer)
    this.timer = undefined
    const changes = { ...this.pending, trees: [...this.pending.trees], transcripts: [...this.pending.transcripts] }
    this.pending = nothingYet()
    for (const listener of this.listeners) listener(changes)
  }

  close(): void {
    this.listeners.clear()
    this.publish()
  }

  private nextFrame() {
    this.timer ??= setTimeout(() => this.publish(), FRAME_MS)
    return this.pending
  }
}
