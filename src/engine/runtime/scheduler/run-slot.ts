import type { LiveStatus, Pause } from '../../../protocol/runs'
import type { Release, Semaphore } from './semaphore'

export interface State {
  status: LiveStatus
  pause: Pause | null
}

export const WAITING: State = { status: 'waiting', pause: null }
export const BLOCKED: State = { status: 'blocked', pause: null }
export const QUEUED: State = { status: 'queued', pause: null }
const RUNNING: State = { status: 'running', pause: null }

/**
 * Keeps a run's slot and its status in step. A run has one task of work, or one for each parallel tool call. It holds a
 * slot while any task works, and gives it up when all of them wait.
 */
export class RunSlot {
  private tasks = 1
  private readonly resting: State[] = []
  private releases: Release[] = []
  private held: Promise<void> | undefined
  private hasRun = false
  private shown = QUEUED

  constructor(
    private readonly queues: () => Semaphore[],
    private readonly group: string,
    private readonly signal: AbortSignal,
    private readonly onState: (state: State) => void,
  ) {}

  get working(): boolean {
    return this.shown === RUNNING
  }

  /** It goes on by itself, without the person or another run. */
  get moving(): boolean {
    return this.working || this.shown === QUEUED || this.shown.pause === 'rate-limit'
  }

  /** Resolves once the run has its slot. `granted` is a place in the first of its queues that it has been given already. */
  acquire(granted?: Release): Promise<void> {
    if (this.held) granted?.()
    this.held ??= this.takeSlot(granted)
    return this.held
  }

  /** Waits without needing a slot. The task calls `acquire` before it does any more. */
  async waitWithoutSlot<T>(state: State, waiting: Promise<T>): Promise<T> {
    this.resting.push(state)
    this.yieldIfIdle()
    try {
      return await waiting
    } finally {
      this.resting.splice(this.resting.indexOf(state), 1)
    }
  }

  /** Runs each task as a task. Always waits for all of them, so that none outlives a failure. */
  async parallel(tasks: (() => Promise<void>)[]): Promise<void> {
    let left = tasks.length
    this.tasks = left
    const finished = () => {
      this.tasks = Math.max(1, --left)
      if (left) this.yieldIfIdle()
    }
    const outcomes = await Promise.allSettled(tasks.map((task) => task().finally(finished)))
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason
  }

  leave(): void {
    for (const release of this.releases.splice(0)) release()
    this.held = undefined
  }

  private async takeSlot(granted?: Release): Promise<void> {
    if (granted) this.releases.push(granted)
    for (const queue of this.queues().slice(granted ? 1 : 0)) {
      const free = queue.tryAcquire()
      if (!free) this.show(QUEUED)
      // Work that is under way finishes before new work begins.
      this.releases.push(free ?? (await queue.acquire(this.signal, { group: this.group, first: this.hasRun })))
    }
    this.hasRun = true
    this.show(RUNNING)
  }

  private yieldIfIdle(): void {
    if (this.resting.length < this.tasks) return
    this.leave()
    this.show(this.resting.find((state) => state !== WAITING) ?? WAITING)
  }

  private show(state: State): void {
    if (state === this.shown) return
    this.shown = state
    if (!this.signal.aborted) this.onState(state)
  }
}
