import { availableParallelism } from 'node:os'
import type { ProcessView } from '../../../protocol/api/views'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { Run } from '../../../protocol/runs'
import type { Log } from '../../../system/log'
import type { ListeningPort, Workspace, WorkspaceMethods } from '../../../workspace/interface'
import { Forwards } from './forwards'
import { type Host, HostLost, type HostOptions, HostProcess, type Loss, type RunningJob } from './host'

/** Room for a fan-out of 128 and the runs above it. */
const MAX_RUNS = 144
const BUSY_LOAD = 0.85
const MAX_LOSSES = 3

const CLOSED: Host = { call: () => Promise.reject(new HostLost('Offshoot is shutting down')) }

interface Seat {
  process: HostProcess
  host: Host
  openCalls: number
  /** The reasons for the losses that no other run can have caused. */
  losses: string[]
}

/** A run's workspace on another machine. Its model requests still go through a host here. */
export interface RemoteWorkspace extends Workspace {
  userHome(): string
  hasCommands(): boolean
  jobs(): RunningJob[]
  /** Ends its commands and frees its slot. */
  release(keepsFiles: boolean): void
}

/** Decides which process carries which run. Runs share a process until it is full or busy. */
export class HostPool {
  private readonly processes = new Set<HostProcess>()
  private readonly assigned = new Map<RunKey, Seat>()
  /** Those that carry the suspects of a loss, and take no other run meanwhile. */
  private readonly quarantined = new WeakSet<HostProcess>()
  private readonly remote = new Map<RunKey, RemoteWorkspace>()
  private readonly forwards = new Forwards((run) => this.presentWorkspaceOf(run))
  private readonly justAsked = new Map<string, Promise<unknown>>()
  private closed = false

  constructor(readonly options: HostOptions & { dedicated(): boolean; log?: Log }) {}

  /** Starts a host if there is none, so that its start overlaps with the engine's. */
  warm(): void {
    this.any()
  }

  /** Some live host, for calls that belong to no run. */
  any(): Host {
    return this.closed ? CLOSED : (this.usable()[0] ?? this.start())
  }

  /**
   * The run's host. The object is the same for exactly as long as the host's cache of the run's history lasts. A call that
   * meets `HostLost` may be made again without counting: those of a run that keeps losing hosts reject with a `Refusal`.
   */
  hostOf(run: RunKey): Host {
    if (this.closed) return CLOSED
    const seat = this.assigned.get(run)
    if (seat && seat.losses.length >= MAX_LOSSES) {
      const message = `This run lost its process ${MAX_LOSSES} times and was given up. ${seat.losses.at(-1)}`
      return { call: () => Promise.reject(new Refusal(message)) }
    }
    return (seat?.process.usable ? seat : this.seat(run, this.withRoom() ?? this.start())).host
  }

  /** Where the run's files and commands are. Its own host serves that, so a call may meet `HostLost`, as with `hostOf`. */
  workspaceOf({ key }: Pick<Run, 'key'>): Workspace {
    return this.remote.get(key) ?? this.hostOf(key)
  }

  /** The same for looking, which must not give the run a place on a host. */
  presentWorkspaceOf(run: RunKey): Workspace | undefined {
    return this.remote.get(run) ?? this.processOf(run)
  }

  remoteOf(run: RunKey): RemoteWorkspace | undefined {
    return this.remote.get(run)
  }

  /** Until the run is released. */
  placeRemotely(run: RunKey, workspace: RemoteWorkspace): void {
    this.remote.set(run, workspace)
  }

  releaseRemote(run: RunKey, keepsFiles: boolean): void {
    this.remote.get(run)?.release(keepsFiles)
    this.remote.delete(run)
  }

  /** Where the person's projects are, for work that belongs to no one run. A call may meet `HostLost`. */
  localWorkspace(): Workspace {
    return this.any()
  }

  /**
   * Asks a run's workspace, or else the local one, something that changes nothing, and asks again if the host is lost. It
   * gives the run no place on a host.
   */
  async query<
    N extends 'facts' | 'temp' | 'instructions' | 'gitState' | 'findFiles' | 'secrets' | 'historyHoldsSecrets',
  >(
    method: N,
    params: WorkspaceMethods[N]['params'],
    { run, signal }: { run?: Pick<Run, 'key'>; signal?: AbortSignal } = {},
  ): Promise<WorkspaceMethods[N]['result']> {
    for (let losses = 1; ; losses++) {
      const workspace: Workspace = (run && this.presentWorkspaceOf(run.key)) ?? this.localWorkspace()
      try {
        return await workspace.call(method, params, { signal })
      } catch (error) {
        if (!(error instanceof HostLost) || losses > MAX_LOSSES) throw error
      }
    }
  }

  /**
   * As `query` of the local workspace, for what many runs ask as they go on after one commit. Nothing is heard from a host
   * before the present callbacks are through, so those who ask until then can share an answer, which they must not change.
   */
  sharedQuery<N extends 'instructions' | 'secrets'>(method: N, params: WorkspaceMethods[N]['params']) {
    const key = JSON.stringify([method, params])
    if (this.justAsked.size === 0) process.nextTick(() => this.justAsked.clear())
    if (!this.justAsked.has(key)) this.justAsked.set(key, this.query(method, params))
    return this.justAsked.get(key) as Promise<WorkspaceMethods[N]['result']>
  }

  /** Ends the run's commands and frees its place. A host that this leaves empty exits, unless it is the last. */
  release(run: RunKey): void {
    const process = this.processOf(run)
    this.assigned.delete(run)
    this.forwards.close(run)
    this.releaseRemote(run, false)
    if (!process) return
    process.runs.delete(run)
    process.call('release', { run }).catch(() => {}) // A host that is lost has released everything.
    if (process.runs.size > 0) return
    this.quarantined.delete(process)
    if (this.usable().length > 1) process.retire()
  }

  /** Whether the run has a command going, which releasing it would end. */
  hasCommands(run: RunKey): boolean {
    return this.remote.get(run)?.hasCommands() ?? Boolean(this.processOf(run)?.commandsOf(run).length)
  }

  /** The background commands of all runs. */
  jobs(): RunningJob[] {
    const elsewhere = [...this.remote.values()].flatMap((workspace) => workspace.jobs())
    return [...[...this.processes].flatMap(({ jobs }) => jobs), ...elsewhere]
  }

  /** The TCP ports on which the run's commands listen, in the sandbox or not. */
  async ports(run: RunKey): Promise<ListeningPort[]> {
    return (await this.presentWorkspaceOf(run)?.call('ports', { run })) ?? []
  }

  /** Forwards one of those until the run is released. Resolves with the port on this machine's `127.0.0.1`. */
  async forward(run: RunKey, port: number): Promise<number> {
    const isListening = (await this.ports(run)).some((one) => one.port === port)
    if (!isListening) throw new Refusal(`No command of this run listens on port ${port}.`)
    return this.forwards.open(run, port)
  }

  inspect(run: RunKey): ProcessView | null {
    return this.processOf(run)?.inspect(run) ?? null
  }

  /** Resolves when no host or command is left. Calls that are open or made later reject with `HostLost`. */
  async close(): Promise<void> {
    this.closed = true
    for (const run of this.assigned.keys()) this.forwards.close(run)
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
    const open = all.filter((process) => process.runs.size < MAX_RUNS && !this.quarantined.has(process))
    // Another process helps a busy one only if there is a core for it, beside the engine's.
    const hasSpareCore = all.length + 1 < availableParallelism()
    return open.find(({ load }) => load < BUSY_LOAD) ?? (hasSpareCore ? undefined : open[0])
  }

  private seat(run: RunKey, process: HostProcess): Seat {
    const call: Host['call'] = (method, params, context) => {
      seat.openCalls++
      return process.call(method, params, context).finally(() => seat.openCalls--)
    }
    const seat: Seat = { process, host: { call }, openCalls: 0, losses: this.assigned.get(run)?.losses ?? [] }
    process.runs.add(run)
    this.assigned.set(run, seat)
    return seat
  }

  /**
   * Any run that was at work in a lost process may be the cause. They go on in two halves, so that one which keeps
   * killing its host is soon alone, at the price of a few processes and not one for each run.
   */
  private rehouse(lost: HostProcess, { reason, started }: Loss): void {
    const suspects = [...this.assigned].filter(
      ([run, { process, openCalls }]) => process === lost && (openCalls > 0 || lost.commandsOf(run).length > 0),
    )
    this.options.log?.(`${reason}. At work in it: ${suspects.map(([run]) => run).join(' ') || 'no run'}`)
    if (!started || suspects.length === 1) for (const [, { losses }] of suspects) losses.push(reason)
    if (!started) return
    const left = suspects.filter(([, { losses }]) => losses.length < MAX_LOSSES)
    const middle = Math.ceil(left.length / 2)
    for (const half of [left.slice(0, middle), left.slice(middle)].filter(({ length }) => length > 0)) {
      const process = this.start()
      this.quarantined.add(process)
      for (const [run] of half) this.seat(run, process)
    }
  }

  private start(): HostProcess {
    const process: HostProcess = new HostProcess(this.options, (loss) => this.rehouse(process, loss))
    this.processes.add(process)
    void process.gone.then(() => this.processes.delete(process))
    return process
  }
}
