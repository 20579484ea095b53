import { resolve } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { ToolResult } from '../../../protocol/messages'
import type { CallContext } from '../../../protocol/peer'
import type { RunMachine } from '../../../protocol/runs'
import { orAbort } from '../../../system/abort'
import { isWithin } from '../../../system/paths'
import { toolchainVariables } from '../../../system/toolchains'
import type { ToolRequest, Workspace } from '../../../workspace/interface'
import { HostLost } from '../../runtime/hosts/host'
import type { RemoteWorkspace } from '../../runtime/hosts/pool'
import { type Release, Semaphore } from '../../runtime/scheduler/semaphore'
import type { ChangeParts } from '../changes/workspace'
import { type Description, type RunCallbacks, Unreachable } from './connection'
import type { Lease, Machine } from './machine'
import { type Copy, environmentOn, type Link, Mirror } from './mirror'

/** How often a machine that was reached before is tried again. The pauses add up to about ten minutes. */
const RECONNECTS = 25
const MAX_PAUSE_MS = 30_000
/** In a row, with no call answered. */
const MAX_LOSSES = 10
/** How long a call that was cancelled may take to answer. */
const CANCEL_MS = 5000
const WRITING = ['write', 'edit', 'bash']
const ROLLED_BACK =
  'Your files are as the last finished call left them, and commands that were running have ended. Later calls reconnect.'

/** All that a machine is ever asked on behalf of a run. Other calls carry secrets, or this computer's environment. */
const TOOL_METHODS = ['tool', 'toolUnlessLinked', 'preview']
const WORK_METHODS = [...TOOL_METHODS, 'facts', 'temp', 'sandboxProblem', 'saveOutput']
/** Looking at commands is no reason to reconnect. These are the answers while there is no connection. */
const LOOKS: Record<string, unknown> = {
  terminals: [],
  terminalOutput: null,
  terminalInput: false,
  ports: [],
  stopJob: null,
}
const PORT_METHODS = ['portOpen', 'portRead', 'portWrite', 'portClose']

type Context = Partial<CallContext<unknown>>

export class Placement {
  /** A subagent below it may take this in place of a slot, or they could wait for each other for ever. */
  readonly spareSlot = new Semaphore(() => 1)
  /** The runs that work in the worktree, each with its commands there by id. A job has its line. */
  private readonly runs = new Map<RunKey, Map<number, string | undefined>>()
  /** Resolves once it has ended and tidied up, after which the worktree can be placed again. */
  readonly left = Promise.withResolvers<void>()
  readonly mirror: Mirror
  private readonly over = new AbortController()
  private linking: Promise<Link> | undefined
  private lease: Lease | undefined
  private userHome = '/'
  private losses = 0

  constructor(
    private readonly parts: ChangeParts,
    readonly machine: Machine,
    private readonly owner: RunKey,
    private readonly slot: Release,
    /** The machine has answered this run before, so a failure to connect may well pass. */
    private wasReached: boolean,
  ) {
    const stay = { over: this.over.signal, link: () => this.link(), show: this.show.bind(this) }
    this.mirror = new Mirror(parts, machine, owner, stay)
  }

  get isOver(): boolean {
    return this.over.signal.aborted
  }

  /** The workspace of a run that works in this worktree. The placement ends when the last of them is released. */
  join(run: RunKey): RemoteWorkspace {
    const commands = new Map<number, string | undefined>()
    this.runs.set(run, commands)
    this.lease?.connection.runs.set(run, this.callbacks)
    return {
      call: ((method, params, context) => this.call(method, params as object, context as Context)) as Workspace['call'],
      userHome: () => this.userHome,
      hasCommands: () => commands.size > 0,
      jobs: () => [...commands].flatMap(([id, command]) => (command ? { run, id, command } : [])),
      release: (keepsFiles) => void this.leave(run, keepsFiles),
    }
  }

  async connect(signal: AbortSignal): Promise<Description> {
    return (await orAbort(this.link(), signal)).about
  }

  private async call(method: string, params: object, { signal, progress }: Context = {}): Promise<unknown> {
    const isWork = WORK_METHODS.includes(method)
    if (!isWork && !(method in LOOKS) && !PORT_METHODS.includes(method))
      throw new Error(`${method} is never asked of another machine.`)
    const copy = isWork ? await orAbort(this.mirror.opened(), signal) : this.mirror.copy
    if (!copy) return method in LOOKS ? LOOKS[method] : Promise.reject(new HostLost('The machine is not connected.'))
    const { connection, paths } = copy
    const request = params && this.localize(copy, method, paths.request(params))
    const exchange = async () => {
      const context = { signal, progress: (value: unknown) => progress?.(paths.here(value)) }
      const answer: unknown = await connection.call(method as 'tool', request as ToolRequest, context)
      if (!answer || !TOOL_METHODS.includes(method)) return isWork ? paths.here(answer) : answer
      const { name } = params as ToolRequest
      const result = this.withPlace(paths.result(name, answer as ToolResult))
      const writes = method !== 'preview' && WRITING.includes(name)
      const whole = writes ? await this.mirror.withChangesHome(copy, result) : result
      this.losses = 0
      return whole
    }
    return orAbort(exchange(), signal, CANCEL_MS).catch((error) => {
      throw error instanceof HostLost ? new HostLost(`${error.message} ${ROLLED_BACK}`) : error
    })
  }

  /** Only the worktree is here too. Any other path, as one that a link led to, must not pass for this computer's. */
  private withPlace(result: ToolResult): ToolResult {
    const { details } = result
    if (!details?.path || isWithin(this.mirror.original().location.path, resolve(details.path))) return result
    return { ...result, details: { ...details, machine: this.machine.name } }
  }

  /** Puts the machine's environment in place of this computer's, of which nothing may go. */
  private localize({ about, port }: Copy, method: string, params: object): object {
    if (method === 'facts') return { ...params, userHome: about.userHome, env: toolchainVariables(about.env) }
    const { env, confinement } = params as Partial<ToolRequest>
    if (!env) return params
    const ours = Object.entries(env).filter(([name]) => /^OFFSHOOT_(?!HOME$)/.test(name))
    const ports = { PORT: String(port), OFFSHOOT_PORT_BASE: String(port) }
    const isUnapproved = Boolean(confinement && confinement.unapproved !== false)
    const own = environmentOn(this.parts.config, this.machine, about, isUnapproved)
    return { ...params, env: { ...own, ...Object.fromEntries(ours), ...ports } }
  }

  private link(): Promise<Link> {
    if (this.isOver) return Promise.reject(new Refusal('The run has left its machine.'))
    this.linking ??= this.keepTrying().catch((error) => {
      this.linking = undefined
      throw error
    })
    return this.linking
  }

  private async keepTrying(): Promise<Link> {
    const { name } = this.machine
    const { signal } = this.over
    if (this.losses >= MAX_LOSSES)
      throw new Refusal(`The connection to the machine "${name}" was lost ${MAX_LOSSES} times in a row.`)
    for (let attempt = 0; ; attempt++) {
      this.show({ step: `${this.wasReached ? 'Reconnecting' : 'Connecting'} to ${name}` })
      const lease = this.machine.lease((job) => this.show({ step: `Queued on ${name} as Slurm job ${job}` }))
      this.lease = lease
      try {
        const about = await orAbort(lease.connection.ready, signal)
        if (lease.connection.lost) throw new Unreachable(name, lease.connection.lost.message, false)
        for (const run of this.runs.keys()) lease.connection.runs.set(run, this.callbacks)
        lease.connection.onLost.add(this.onLost)
        this.userHome = about.userHome
        this.wasReached = true
        this.show({ step: undefined })
        return { ...lease, about }
      } catch (error) {
        lease.end()
        const mayPass = error instanceof Unreachable && !error.isLasting
        if (!mayPass || attempt >= (this.wasReached ? RECONNECTS : 1)) throw error
        await delay(Math.min(250 * 2 ** attempt, MAX_PAUSE_MS), undefined, { signal })
      }
    }
  }

  private readonly onLost = ({ message }: HostLost) => {
    this.lease?.end()
    this.linking = undefined
    this.mirror.forget()
    this.losses++
    for (const [run, commands] of this.runs) {
      for (const [id, command] of commands)
        if (command) this.parts.hosts.options.onJobLost?.({ run, id, command }, message.replace(/\.$/, ''))
      commands.clear()
    }
  }

  private readonly callbacks: RunCallbacks = {
    // The pid is one of another machine, so no process here may be ended by it.
    process: ({ run, id, alive, job }) => {
      const commands = this.runs.get(run)
      const wasJob = commands?.get(id)
      if (alive) commands?.set(id, job)
      else commands?.delete(id)
      if (job || wasJob) this.parts.hosts.options.onJobs?.(run)
      return null
    },
    readable: (params, context) => this.handlers.readable(this.mirror.copy?.paths.here(params) ?? params, context),
    jobEnded: (params, context) => this.handlers.jobEnded(this.mirror.copy?.paths.here(params) ?? params, context),
    redirect: (params, context) => this.handlers.redirect(params, context),
    network: (params, context) => this.handlers.network(params, context),
  }

  private get handlers() {
    return this.parts.hosts.options.handlers
  }

  private show(patch: Partial<RunMachine>): void {
    const { store } = this.parts
    const change = ({ machine }: { machine?: RunMachine }) => ({ machine: machine && { ...machine, ...patch } })
    store.write((tx) => tx.runs.update(this.owner, change)).catch(() => {})
  }

  private async leave(run: RunKey, keepsFiles: boolean): Promise<void> {
    const { lease } = this
    const { copy } = this.mirror
    if (!this.runs.delete(run)) return
    const isLast = this.runs.size === 0
    if (isLast) this.over.abort(new Refusal('The run has left its machine.'))
    const connection = lease?.connection
    connection?.runs.delete(run)
    if (isLast) connection?.onLost.delete(this.onLost)
    // A connection that is lost has ended its commands.
    if (connection?.isUp) await connection.call('release', { run }).catch(() => {})
    if (!isLast) return
    const mayGo = copy && !keepsFiles && !this.mirror.isAhead
    if (mayGo && (await copy.connection.call('removeCopy', copy.id).catch(() => false)))
      this.show({ hasFolder: undefined })
    lease?.end()
    this.slot()
    this.left.resolve()
  }
}
