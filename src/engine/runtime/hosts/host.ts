import type { ProcessView } from '../../../protocol/api/views'
import { messageOf } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { Handlers } from '../../../protocol/peer'
import type { JobView } from '../../../protocol/terminals'
import { platform } from '../../../system/platform'
import { removeFolder } from '../../../system/remove-folder'
import type { WorkspaceCallbacks } from '../../../workspace/interface'
import { type Launched, type LaunchOptions, launchHost, makeHostFolder } from './launch'
import { type HostPeer, Transport } from './transport'

const HUNG_SECONDS = 20
const EXIT_GRACE_MS = 1000

export interface Host {
  /** Usable at once: frames queue until the process has connected. */
  call: HostPeer['call']
}

/** What calls reject with when their host dies, hangs or fails to start. */
export class HostLost extends Error {
  override name = 'HostLost'
}

export interface HostOptions extends LaunchOptions {
  handlers: Handlers<Pick<WorkspaceCallbacks, 'readable' | 'redirect' | 'network' | 'jobEnded'>>
  /** One of the run's jobs began or ended. */
  onJobs?(run: RunKey): void
  onJobLost?(job: RunningJob, reason: string): void
}

export type RunningJob = Omit<JobView, 'ports'>

export interface Loss {
  reason: string
  /** It had come up, so one of its runs may be the cause. */
  started: boolean
}

/** Supervises one subagent process: notices when it dies, hangs or talks nonsense, and ends the commands that it leaves. */
export class HostProcess implements Host {
  readonly runs = new Set<RunKey>()
  /** Settles when the process and its commands are gone. */
  readonly gone: Promise<void>
  /** False as soon as it is known to be on its way out. */
  usable = true

  private readonly transport = new Transport({
    onData: () => {
      this.silentSeconds = 0
    },
    onBroken: (reason) => this.end(reason),
    onClose: () => {
      this.usable = false
      // The process ends by itself when the socket does, and then its exit tells why.
      if (this.process) this.killTimer = setTimeout(() => this.kill(), EXIT_GRACE_MS)
    },
  })
  private readonly commands = new Map<number, { run: RunKey; pid?: number; seenAt: number }>()
  private readonly running = new Map<number, RunningJob>()
  private readonly markGone: () => void
  private process: Launched | undefined
  private folder: string | undefined
  private vitals = { rss: 0, load: 0 }
  private calls = 0
  private retiring = false
  private failed = false
  private silentSeconds = 0
  private watchdog: NodeJS.Timeout | undefined
  private killTimer: NodeJS.Timeout | undefined

  /** `onLost` is called before any call rejects, and not for a process that was closed. */
  constructor(
    private readonly options: HostOptions,
    private readonly onLost: (loss: Loss) => void,
  ) {
    const { promise, resolve } = Promise.withResolvers<void>()
    this.gone = promise
    this.markGone = resolve
    this.transport.peer.serve({
      ...options.handlers,
      process: ({ run, id, pid, alive, job }) => {
        if (alive) this.commands.set(id, { run, pid, seenAt: Date.now() })
        else this.commands.delete(id)
        if (job) this.running.set(id, { run, id, command: job })
        if (job || this.running.delete(id)) options.onJobs?.(run)
        return null
      },
      heartbeat: (vitals) => {
        this.vitals = vitals
        return null
      },
    })
    try {
      const folder = makeHostFolder()
      this.folder = folder
      this.process = launchHost(options, { address: this.transport.listen(folder), folder }, (how) =>
        this.cleanUpAfterExit(`${this.transport.connected ? 'ended' : 'could not start'} ${how}`),
      )
    } catch (error) {
      // Not before the pool has put its first run here.
      queueMicrotask(() => this.cleanUpAfterExit(`could not start: ${messageOf(error)}`))
    }
  }

  readonly call: Host['call'] = async (method, params, context) => {
    // Counting ticks, not reading the clock, is what keeps a machine's sleep from looking like a hang.
    if (this.calls++ === 0) this.watchdog = setInterval(() => this.tick(), 1000)
    try {
      return await this.transport.peer.call(method, params, context)
    } finally {
      if (--this.calls === 0) this.onIdle()
    }
  }

  /** The share of the last second in which the process was busy. */
  get load(): number {
    return this.calls > 0 ? this.vitals.load : 0
  }

  commandsOf(run: RunKey): { pid?: number }[] {
    return [...this.commands.values()].filter((command) => command.run === run)
  }

  get jobs(): RunningJob[] {
    return [...this.running.values()]
  }

  inspect(run: RunKey): ProcessView {
    return {
      pid: this.process?.terminal.pid ?? 0,
      rss: this.vitals.rss,
      runs: this.runs.size,
      console: this.process?.console() ?? '',
      commands: this.commandsOf(run).flatMap(({ pid }) => pid ?? []),
    }
  }

  /** Takes no more runs, and exits once its calls are answered. */
  retire(): void {
    this.usable = false
    this.retiring = true
    if (this.calls === 0) this.close()
  }

  close(): void {
    this.failed = true
    this.fail('was shut down')
    if (this.transport.connected) this.transport.close()
    else this.kill()
  }

  private tick(): void {
    if (++this.silentSeconds >= HUNG_SECONDS) this.end(`did not answer for ${HUNG_SECONDS} seconds and was ended`)
  }

  private end(reason: string): void {
    this.fail(reason)
    this.kill()
  }

  private onIdle(): void {
    clearInterval(this.watchdog)
    this.silentSeconds = 0
    if (this.retiring) this.close()
  }

  private fail(reason: string): void {
    const error = new HostLost(`The subagent process ${reason}`)
    this.usable = false
    if (!this.failed) {
      this.onLost({ reason: error.message, started: this.transport.connected })
      for (const job of this.jobs) this.options.onJobLost?.(job, error.message)
    }
    this.running.clear()
    this.failed = true
    this.transport.peer.close(error)
  }

  private kill(): void {
    this.process?.terminal.kill()
  }

  private cleanUpAfterExit(reason: string): void {
    this.process = undefined
    clearTimeout(this.killTimer)
    platform.killAbandoned([...this.commands.values()].flatMap(({ pid, seenAt }) => (pid ? { pid, seenAt } : [])))
    this.transport.close()
    if (this.folder) removeFolder(this.folder)
    this.fail(reason)
    this.commands.clear()
    this.markGone()
  }
}
