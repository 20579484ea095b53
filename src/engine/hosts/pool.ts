import { availableParallelism } from 'node:os'
import type { ProcessView } from '../../protocol/api/views'
import type { RunKey } from '../../protocol/ids'
import { type Host, HostLost, type HostOptions, HostProcess } from './host'

/** Room for a fan-out of 128 and the runs above it. */
const MAX_RUNS = 144
const BUSY_LOAD = 0.85

const CLOSED: Host = { call: () => Promise.reject(new HostLost('Offshoot is shutting down')) }

/** Decides which process carries which run. Runs share a process until it is full or busy. */
export class HostPool {
  private readonly processes = new Set<HostProcess>()
  private readonly assigned = new Map<RunKey, { process: HostProcess; host: Host }>()
  private closed = false

  constructor(private readonly options: HostOptions & { dedicated(): boolean }) {}

  /** Starts a host if there is none, so that its start overlaps with the engine's. */
  warm(): void {
    this.any()
  }

  /** Some live host, for calls that belong to no run. */
  any(): Host {
    return this.closed ? CLOSED : (this.usable()[0] ?? this.start())
  }

  /** The run's host. The object is the same for exactly as long as the host's cache of the run's history lasts. */
  hostOf(run: RunKey): Host {
    if (this.closed) return CLOSED
    const current = this.assigned.get(run)
    if (current?.process.usable) return current.host
    const process = this.withRoom() ?? this.start()
    const host = { call: process.call }
    process.runs.add(run)
    this.assigned.set(run, { process, host })
    return host
  }

  /** Ends the run's commands and frees its place. A host that this leaves empty exits, unless it is the last. */
  release(run: RunKey): void {
    const process = this.processOf(run)
    this.assigned.delete(run)
    if (!process) return
    process.runs.delete(run)
    process.call('release', { run }).catch(() => {}) // A host that is lost has released everything.
    if (process.runs.size === 0 && this.usable().length > 1) process.retire()
  }

  /** Whether the run has a command going, which releasing it would end. */
  hasCommands(run: RunKey): boolean {
    return Boolean(this.processOf(run)?.commandsOf(run).length)
  }

  inspect(run: RunKey): ProcessView | null {
    return this.processOf(run)?.inspect(run) ?? null
  }

  /** Resolves when no host or command is left. Calls that are open or made later reject with `HostLost`. */
  async close(): Promise<void> {
    this.closed = true
    for (const process of this.processes) process.close()
    await Promise.all([...this.processes].map((process) => process.gone))
  }

  private processOf(run: RunKey): HostProcess | undefined {
    const process = this.assigned.get(run)?.process
    return process?.usable ? process : undefined
  }

  private usable(): HostProcess[] {
    return [...this.processes].filter((process) => process.usable)
  }

  private withRoom(): HostProcess | undefined {
    const all = this.usable()
    if (this.options.dedicated()) return all.find(({ runs }) => runs.size === 0)
    const open = all.filter(({ runs }) => runs.size < MAX_RUNS)
    // Another process helps a busy one only if there is a core for it, beside the engine's.
    const hasSpareCore = all.length + 1 < availableParallelism()
    return open.find(({ load }) => load < BUSY_LOAD) ?? (hasSpareCore ? undefined : open[0])
  }

  private start(): HostProcess {
    const process = new HostProcess(this.options)
    this.processes.add(process)
    void process.gone.then(() => this.processes.delete(process))
    return process
  }
}
