// A worktree's stay on another machine. The worktree here is the original: each call that writes there is answered only once
// its changes have landed in it. So a copy can be lost at any moment, and Changes, Apply and forks need not know of it.
import { hash } from 'node:crypto'
import { resolve } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import type { ToolResult } from '../../../protocol/messages'
import type { CallContext } from '../../../protocol/peer'
import type { Run, RunMachine } from '../../../protocol/runs'
import { listPaths } from '../../../protocol/text'
import { clip } from '../../../system/clip'
import { KeyedLock } from '../../../system/keyed-lock'
import { isWithin } from '../../../system/paths'
import { toolchainVariables } from '../../../system/toolchains'
import { type CopyName, machineFolders, type ToolRequest, type Workspace } from '../../../workspace/interface'
import { modeOf } from '../../policy/policy'
import { HostLost } from '../../runtime/hosts/host'
import type { RemoteWorkspace } from '../../runtime/hosts/pool'
import { policyOf } from '../../runtime/run-policy'
import { type Release, Semaphore } from '../../runtime/scheduler/semaphore'
import { type ChangeParts, callGit } from '../changes/workspace'
import { type Description, type RunCallbacks, Unreachable } from './connection'
import type { Lease, Machine } from './machine'
import { Paths } from './paths'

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

interface Link extends Lease {
  about: Description
}

interface Copy extends Link {
  id: CopyName
  paths: Paths
  port: number
  /** The tree that both sides last agreed on, and what the worktree here then was with its withheld files. */
  tree: string
  whole: string
}

type Context = Partial<CallContext<unknown>>

/** Stops waiting when the signal aborts, or `graceMs` after that. The work itself may be shared, and goes on. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined, graceMs = 0): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = () => setTimeout(() => reject(signal?.reason), graceMs).unref()
    if (signal?.aborted) giveUp()
    signal?.addEventListener('abort', giveUp)
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', giveUp))
  })
}

export function copyNameOf({ tree, id }: Run, repository: string): CopyName {
  return { project: hash('sha256', repository).slice(0, 16), name: `${tree}-${id}` }
}

export class Placement {
  /** A subagent below it may take this in place of a slot, or they could wait for each other for ever. */
  readonly spareSlot = new Semaphore(() => 1)
  /** The runs that work in the worktree, each with its commands there by process id. A job has its line. */
  private readonly runs = new Map<RunKey, Map<number, string | undefined>>()
  /** Resolves once it has ended and tidied up, after which the worktree can be placed again. */
  readonly left = Promise.withResolvers<void>()
  private readonly over = new AbortController()
  private readonly lock = new KeyedLock()
  private linking: Promise<Link> | undefined
  private copying: Promise<Copy> | undefined
  private lease: Lease | undefined
  private copy: Copy | undefined
  private userHome = '/'
  private losses = 0
  private hasOpened = false
  /** The copy has changes that did not land. */
  private isAhead = false

  constructor(
    private readonly parts: ChangeParts,
    readonly machine: Machine,
    private readonly owner: RunKey,
    private readonly slot: Release,
    /** The machine has answered this run before, so a failure to connect may well pass. */
    private wasReached: boolean,
  ) {}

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
    return (await unlessAborted(this.link(), signal)).about
  }

  /** Opens the copy, or sends it what has changed in the worktree by other hands, as by an apply. */
  async refresh(): Promise<void> {
    const wasOpen = this.copy
    const copy = await this.open()
    if (copy !== wasOpen) return
    await this.inTurn(async () => {
      const sent = await this.send(copy, copy.id, copy.whole)
      if (!sent) return
      await copy.connection.call('updateCopy', { ...copy.id, from: copy.tree, to: sent.tree, withheld: sent.withheld })
      Object.assign(copy, { tree: sent.tree, whole: sent.whole })
    })
  }

  /** Before a run ends: brings home what its jobs have written since its last call, and names what cannot come. */
  async finish(signal: AbortSignal): Promise<void> {
    if (!this.copy) return
    await unlessAborted(this.bringHome(this.copy), signal).catch((error) => {
      if (!this.isAhead || signal.aborted) return
      const kept = this.copy ? ` They are still in ${this.copy.paths.there(this.original().location.path)}.` : ''
      return this.tell({
        problem: `Some changes on ${this.machine.name} did not come home. ${messageOf(error)}${kept}`,
      })
    })
    const { copy } = this
    if (!copy || this.isAhead) return
    const left = await unlessAborted(copy.connection.call('leftInCopy', copy.id), signal).catch(() => [])
    if (!left.length) return
    const folder = machineFolders(copy.about.base).copy(copy.id.name)
    const names = clip(listPaths(left), 1000)
    await this.tell({
      problem: `Git does not see these files, so they stay on ${this.machine.name} for 14 days, in ${folder}: ${names}.`,
    })
  }

  private async call(method: string, params: object, { signal, progress }: Context = {}): Promise<unknown> {
    const isWork = WORK_METHODS.includes(method)
    if (!isWork && !(method in LOOKS) && !PORT_METHODS.includes(method))
      throw new Error(`${method} is never asked of another machine.`)
    const copy = isWork ? await unlessAborted(this.opened(), signal) : this.copy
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
      const whole = writes ? await this.withChangesHome(copy, result) : result
      this.losses = 0
      return whole
    }
    return unlessAborted(exchange(), signal, CANCEL_MS).catch((error) => {
      throw error instanceof HostLost ? new HostLost(`${error.message} ${ROLLED_BACK}`) : error
    })
  }

  /** Only the worktree is here too. Any other path, as one that a link led to, must not pass for this computer's. */
  private withPlace(result: ToolResult): ToolResult {
    const { details } = result
    if (!details?.path || isWithin(this.original().location.path, resolve(details.path))) return result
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
    return { ...params, env: { ...this.environment(about, isUnapproved), ...Object.fromEntries(ours), ...ports } }
  }

  private environment(about: Description, isUnapproved: boolean): Record<string, string> {
    const { config } = this.parts
    const given = Object.entries(this.machine.settings.env).map(([name, value]) => [name, config.expand(value)])
    return config.withoutWithheld({ ...about.env, ...Object.fromEntries(given) }, isUnapproved)
  }

  private async withChangesHome(copy: Copy, result: ToolResult): Promise<ToolResult> {
    try {
      await this.bringHome(copy)
      return result
    } catch (error) {
      if (error instanceof HostLost) throw error
      const note = `[The changed files could not be brought home from ${this.machine.name}. ${messageOf(error)}]`
      return { ...result, text: `${result.text}\n${note}`, isError: true }
    }
  }

  private bringHome(copy: Copy): Promise<void> {
    return this.inTurn(async () => {
      try {
        const changes = await copy.connection.call('collectCopy', { ...copy.id, from: copy.tree })
        if (changes && !this.isOver) {
          const range = { from: copy.tree, to: changes.tree, pack: changes.pack }
          const { before, after } = await callGit(this.parts, 'landChanges', { ...this.original(), ...range })
          copy.tree = changes.tree
          // Otherwise the worktree has changes of its own, which the next refresh must still notice.
          if (before === copy.whole) copy.whole = after
        }
        this.isAhead = false
      } catch (error) {
        this.isAhead ||= !(error instanceof HostLost)
        throw error
      }
    })
  }

  private inTurn<T>(task: () => Promise<T>): Promise<T> {
    return this.lock.run('files', task)
  }

  private original() {
    const { worktree } = this.parts.store.runs.get(this.owner)
    if (!worktree?.checkout) throw new Refusal('The worktree of this run is gone.')
    return { repository: worktree.repository, location: worktree.checkout }
  }

  /** The copy, once no transfer is under way. A connection that is lost before a call has left costs that call nothing. */
  private async opened(): Promise<Copy> {
    for (;;) {
      const copy = await this.open()
      await this.inTurn(async () => {})
      if (!copy.connection.lost) return copy
    }
  }

  private async open(): Promise<Copy> {
    for (;;) {
      this.copying ??= this.link().then((link) => this.inTurn(() => this.openCopy(link)))
      const attempt = this.copying
      try {
        return await attempt
      } catch (error) {
        if (this.copying === attempt) this.copying = undefined
        if (!(error instanceof HostLost)) throw new Refusal(messageOf(error))
      }
    }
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
        const about = await unlessAborted(lease.connection.ready, signal)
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
    this.linking = this.copying = this.copy = undefined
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
    readable: (params, context) => this.handlers.readable(this.copy?.paths.here(params) ?? params, context),
    jobEnded: (params, context) => this.handlers.jobEnded(this.copy?.paths.here(params) ?? params, context),
    redirect: (params, context) => this.handlers.redirect(params, context),
    network: (params, context) => this.handlers.network(params, context),
  }

  private get handlers() {
    return this.parts.hosts.options.handlers
  }

  private async openCopy(link: Link): Promise<Copy> {
    const { config, store } = this.parts
    const { connection, about } = link
    const { name, settings } = this.machine
    const run = store.runs.get(this.owner)
    const { repository, location } = this.original()
    const id = copyNameOf(run, repository)
    const folders = machineFolders(about.base)
    const paths = new Paths([
      [location.path, folders.copy(id.name)],
      [repository, folders.repository(id.project)],
      [config.home, folders.home],
    ])
    const command = settings.setup ?? config.settings(run.project).worktree.setup
    // As for a worktree's set-up: the command is the person's, but the scripts that it runs may be an agent's.
    const inWorktree = run.worktree?.from !== run.project || run.turns > 1
    const confined = ['auto', 'read-only'].includes(modeOf({ ...policyOf(this.parts, this.owner), inWorktree }))
    const setup = command ? { command, confined, env: this.environment(about, confined) } : undefined
    try {
      this.show({ step: `Sending the project to ${name}`, hasFolder: true })
      const sent = await this.send(link, id)
      if (!sent) throw new Error('The worktree has no tree.')
      const { tree, whole, withheld } = sent
      const request = { ...id, run: this.owner, tree, withheld, prefix: run.worktree?.prefix ?? '', setup }
      const progress = (step: string) => this.show({ step: `On ${name}: ${step}` })
      const { port, isNew, problem } = await connection.call('openCopy', request, {
        progress,
        signal: this.over.signal,
      })
      if (connection.lost) throw connection.lost
      const failure =
        problem &&
        `The set-up command failed on ${name}: ${clip(config.redact(config.redactUnapproved(problem, [])), 1500)}`
      const news = [
        failure,
        isNew && withheld.length && `These hold secrets, and were not sent to ${name}: ${listPaths(withheld)}.`,
        isNew &&
          (this.hasOpened || run.turns > 1) &&
          `You have a new folder on ${name}. Files that git ignores are gone.`,
      ]
      void this.tell({ news: news.filter(Boolean).join('\n'), problem: failure })
      this.hasOpened = true
      this.isAhead = false
      this.copy = { ...link, id, paths, port, tree, whole }
      return this.copy
    } catch (error) {
      if (error instanceof HostLost) throw error
      throw new Refusal(`The project could not be sent to the machine "${name}". ${messageOf(error)}`)
    } finally {
      this.show({ step: undefined })
    }
  }

  /** Gives the machine the objects of the worktree as it is now, unless that is still `unless`. */
  private async send({ connection }: Link, { project }: CopyName, unless?: string) {
    const { parts } = this
    const original = this.original()
    const { repository } = original
    const secrets = { keys: parts.config.keyDigests(), userHome: parts.config.userHome }
    const sent = await callGit(parts, 'treeToSend', { ...original, ...secrets, unless })
    if (!sent) return undefined
    const { tree } = sent
    await this.machine.sending.run(project, async () => {
      const known = await connection.call('knownTrees', { project, tree })
      if (known.includes(tree)) return
      for (const ids of await callGit(parts, 'objectsToSend', { repository, tree, known }))
        await connection.call('takePack', { project, pack: await callGit(parts, 'packObjects', { repository, ids }) })
      await connection.call('keepTree', { project, tree })
    })
    return sent
  }

  private show(patch: Partial<RunMachine>): void {
    const { store } = this.parts
    const change = ({ machine }: { machine?: RunMachine }) => ({ machine: machine && { ...machine, ...patch } })
    store.write((tx) => tx.runs.update(this.owner, change)).catch(() => {})
  }

  /** The run hears `news` before its next turn. The person and its parent see a `problem`. */
  private async tell({ news, problem }: { news?: string; problem?: string }): Promise<void> {
    if (!news && !problem) return
    const joined = (...texts: (string | undefined)[]) => [...new Set(texts)].filter(Boolean).join('\n') || undefined
    await this.parts.store
      .write((tx) =>
        tx.runs.update(this.owner, ({ worktree }) => ({
          worktree: worktree && {
            ...worktree,
            news: joined(worktree.news, news),
            problem: joined(worktree.problem, problem),
          },
        })),
      )
      .catch(() => {})
  }

  private async leave(run: RunKey, keepsFiles: boolean): Promise<void> {
    const { lease, copy } = this
    if (!this.runs.delete(run)) return
    const isLast = this.runs.size === 0
    if (isLast) this.over.abort(new Refusal('The run has left its machine.'))
    const connection = lease?.connection
    connection?.runs.delete(run)
    if (isLast) connection?.onLost.delete(this.onLost)
    // A connection that is lost has ended its commands.
    if (connection?.isUp) await connection.call('release', { run }).catch(() => {})
    if (!isLast) return
    const mayGo = copy && !keepsFiles && !this.isAhead
    if (mayGo && (await copy.connection.call('removeCopy', copy.id).catch(() => false)))
      this.show({ hasFolder: undefined })
    lease?.end()
    this.slot()
    this.left.resolve()
  }
}
