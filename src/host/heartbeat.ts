import type { HostCallbacks } from '../protocol/host'

/** Tells the engine once a second, while there is work, that this process is alive and how hard it is working. */
export class Heartbeat {
  private work = 0
  private timer: NodeJS.Timeout | undefined

  constructor(private readonly send: (vitals: HostCallbacks['heartbeat']['params']) => void) {}

  /** The same handlers, with a heartbeat for as long as any of them is at work. */
  around<H extends Record<string, (...args: never[]) => unknown>>(handlers: H): H {
    const watched = Object.entries(handlers).map(([name, handle]) => [
      name,
      (...args: never[]) => {
        const result = handle(...args)
        return result instanceof Promise ? this.during(result) : result
      },
    ])
    return Object.fromEntries(watched)
  }

  private async during<T>(task: Promise<T>): Promise<T> {
    this.work++
    this.timer ??= this.start()
    try {
      return await task
    } finally {
      this.work--
    }
  }

  private start(): NodeJS.Timeout {
    let since = performance.eventLoopUtilization()
    this.send({ rss: process.memoryUsage.rss(), load: 0 })
    return setInterval(() => {
      this.send({ rss: process.memoryUsage.rss(), load: performance.eventLoopUtilization(since).utilization })
      since = performance.eventLoopUtilization()
      if (this.work > 0) return
      clearInterval(this.timer)
      this.timer = undefined
    }, 1000)
  }
}
