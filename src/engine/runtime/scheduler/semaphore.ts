/** Gives a slot back. Calling it again does nothing. */
export type Release = () => void

interface Turn {
  /** Groups take turns, so that a long queue in one does not starve another. */
  group?: string
  /** Ahead of the rest of its group. */
  first?: boolean
}

/** A fair queue for a number of slots that may change at any time. */
export class Semaphore {
  held = 0
  /** In the order in which the groups are served. */
  private readonly queues = new Map<string, (() => void)[]>()

  constructor(readonly capacity: () => number) {}

  /** A slot, if one is free and nobody is queued for it. */
  tryAcquire(): Release | undefined {
    return !this.queues.size && this.held < this.capacity() ? this.take() : undefined
  }

  acquire(signal: AbortSignal, { group = '', first = false }: Turn = {}): Promise<Release> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted()
      const queue = this.queues.get(group) ?? []
      const admit = () => {
        signal.removeEventListener('abort', leave)
        resolve(this.take())
      }
      const leave = () => {
        queue.splice(queue.indexOf(admit), 1)
        if (!queue.length) this.queues.delete(group)
        reject(signal.reason)
      }
      signal.addEventListener('abort', leave)
      if (first) queue.unshift(admit)
      else queue.push(admit)
      this.queues.set(group, queue)
      this.admitWaiting()
    })
  }

  /** To be called when the capacity may have grown. */
  admitWaiting(): void {
    // A group that is put back goes to the end of the map, where this loop meets it again.
    for (const [group, queue] of this.queues) {
      if (this.held >= this.capacity()) return
      this.queues.delete(group)
      queue.shift()?.()
      if (queue.length) this.queues.set(group, queue)
    }
  }

  private take(): Release {
    this.held++
    let released = false
    return () => {
      if (released) return
      released = true
      this.held--
      this.admitWaiting()
    }
  }
}

/** A slot from the emptiest of these queues, or else from the first to have one. */
export async function firstFree<Option extends { queue: Semaphore }>(
  options: Option[],
  signal: AbortSignal,
  group: string,
): Promise<{ option: Option; release: Release }> {
  const load = ({ queue }: Option) => queue.held / queue.capacity()
  for (const option of options.toSorted((a, b) => load(a) - load(b))) {
    const release = option.queue.tryAcquire()
    if (release) return { option, release }
  }
  const served = new AbortController()
  const waiting = AbortSignal.any([signal, served.signal])
  const offers = options.map(async (option) => {
    const release = await option.queue.acquire(waiting, { group })
    if (served.signal.aborted) release()
    served.abort()
    return { option, release }
  })
  return Promise.any(offers).catch(() => Promise.reject(signal.reason))
}
