// Runs on other machines: taking a slot on one, and keeping a run's workspace there for as long as it is driven.
import { setTimeout as delay } from 'node:timers/promises'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { remoteMachineOf, THIS_MACHINE } from '../../../protocol/machines'
import { isLive, type Run } from '../../../protocol/runs'
import { isWithin } from '../../../system/paths'
import type { Config } from '../../config/config'
import type { Feature } from '../../runtime/features'
import { append } from '../../runtime/history'
import type { HostPool } from '../../runtime/hosts/pool'
import { escapeTags, fromApp } from '../../runtime/notices'
import type { Scheduler } from '../../runtime/scheduler/scheduler'
import { firstFree } from '../../runtime/scheduler/semaphore'
import { CLOSING, type Session } from '../../runtime/session'
import type { Store } from '../../store/store'
import { untilPrepared } from '../worktrees/prepare'
import { ownerOf } from '../worktrees/worktree'
import type { Connection, Description } from './connection'
import type { Machine } from './machine'
import type { Placement } from './placement'
import type { ServerFiles } from './server-files'

const VISIT_MS = 60_000
/** How long quitting waits for runs to tidy up on their machines. */
const TIDY_MS = 2000

/** None of it is loaded until a machine is used. */
const load = () => Promise.all([import('./machine'), import('./placement'), import('./server-files')])

export class Machines {
  private readonly byName = new Map<string, Machine>()
  /** By the run that owns the worktree, and by each run that works in it. */
  private readonly ofOwner = new Map<RunKey, Placement>()
  private readonly ofRun = new WeakMap<Session, Placement>()
  private files: ServerFiles | undefined

  constructor(private readonly parts: { config: Config; scheduler: Scheduler; hosts: HostPool }) {}

  /** Comes before the worktrees, so that a run's worktree is made once it has a slot, and is summed up with all its work. */
  readonly placing: Feature = {
    beforeTurn: (session) => this.place(session),
    beforeCalls: (session) => this.place(session),
    beforeEnd: async (session) => {
      if (this.parts.hosts.remoteOf(session.key)) await this.ofRun.get(session)?.mirror.finish(session.signal)
    },
    onDiscard: ({ store }, run) => this.discardFolder(store, run),
  }

  /** Comes after them. The files travel while the model thinks, and a call that needs them waits and meets any failure. */
  readonly sending: Feature = {
    beforeTurn: async (session) => {
      const placement = this.ofRun.get(session)
      if (!placement) return
      const refreshing = untilPrepared(session).then(() => placement.mirror.refresh())
      refreshing.catch((error) => placement.isOver || session.runtime.log(`${session.key}: ${messageOf(error)}`))
    },
  }

  /** Starts the server there, and sends nothing of any project. A Slurm job that has to wait is given up. */
  async test(name: string): Promise<{ summary: string; lacks: string[] }> {
    if (!Object.hasOwn(this.parts.config.settings().machines, name)) throw new Refusal(`There is no machine "${name}".`)
    return this.visit(name, async (connection, { summary, lacks }) => {
      const problem = await connection.call('sandboxProblem', null)
      const sandbox = problem ? [`The sandbox does not work there, so commands need approval. ${problem}`] : []
      return { summary, lacks: [...lacks, ...sandbox] }
    })
  }

  /** Connects for one errand. */
  private async visit<T>(name: string, errand: (connection: Connection, about: Description) => Promise<T>): Promise<T> {
    const { promise: late, reject } = Promise.withResolvers<never>()
    let reason = `The machine "${name}" did not answer within a minute.`
    const { connection, end } = (await this.machine(name)).lease((job) => {
      reason = `The Slurm queue of "${name}" is full: job ${job} did not start within a minute, and was cancelled.`
    })
    const timer = setTimeout(() => reject(new Refusal(reason)), VISIT_MS)
    try {
      return await Promise.race([connection.ready.then((about) => errand(connection, about)), late])
    } finally {
      clearTimeout(timer)
      end()
    }
  }

  /** A machine that cannot be reached keeps its folder, and Discard stays on offer. */
  private async discardFolder(store: Store, { key }: Run): Promise<string | undefined> {
    const leaving = this.ofOwner.get(key)
    if (leaving?.isOver) await leaving.left.promise
    const run = await store.write((tx) => tx.runs.get(key))
    if (!run.machine?.hasFolder || !run.worktree) return undefined
    const { name } = run.machine
    const { copyNameOf } = await import('./mirror')
    const copy = copyNameOf(run, run.worktree.repository)
    try {
      const kept = await this.visit(name, (connection) => connection.call('discardCopy', copy))
      await store.write((tx) =>
        tx.runs.update(key, ({ machine }) => ({ machine: { name, queuedMs: machine?.queuedMs } })),
      )
      return kept ? `The files that it wrote on ${name} are kept there for 14 days, in ${kept}.` : undefined
    } catch (error) {
      return `Its folder on ${name} is still there. ${messageOf(error)}`
    }
  }

  async close(): Promise<void> {
    const leaving = Promise.all([...this.ofOwner.values()].map(({ left }) => left.promise))
    await Promise.race([leaving, delay(TIDY_MS, undefined, { ref: false })])
    await Promise.all([...this.byName.values()].map((machine) => machine.close()))
  }

  private async machine(name: string): Promise<Machine> {
    const [{ Machine }, , { ServerFiles }] = await load()
    const { config, scheduler, hosts } = this.parts
    this.files ??= new ServerFiles(hosts.options.hostPath)
    // The runs that wait for one that was removed are let through, to be told so.
    const slots = () => config.settings().machines[name]?.slots ?? Infinity
    const machine = this.byName.get(name) ?? new Machine(name, scheduler.queueFor(slots), config, this.files)
    this.byName.set(name, machine)
    return machine
  }

  private async place(session: Session): Promise<void> {
    const { runtime, key, signal } = session
    const run = session.run()
    if (runtime.hosts.remoteOf(key)) return void (await this.ofRun.get(session)?.connect(signal))
    const owner = run.worktree ? run : ownerOf(runtime, run)
    // Until it has a worktree, a child has its parent's root. One that was started outside the root stays here.
    if (!owner?.profile.machines || ['workflow', 'pick', 'external'].includes(run.kind)) return
    if (owner.machine?.name === THIS_MACHINE || !isWithin(run.root, run.cwd)) return
    let names = owner.machine?.queuedMs === undefined ? owner.profile.machines : [owner.machine.name]
    const since = Date.now()
    for (;;) {
      const placement = await runtime.scheduler.files.run(`machine ${owner.key}`, () =>
        this.join(session, owner, names),
      )
      if (!placement) return
      try {
        return await this.arrive(session, placement.machine.name, await placement.connect(signal), since)
      } catch (error) {
        this.ofRun.delete(session)
        runtime.hosts.release(key)
        names = names.filter((name) => name !== placement.machine.name)
        if (signal.aborted || !names.length) throw error
        runtime.log(`${key} goes elsewhere: ${messageOf(error)}`)
      }
    }
  }

  /** Takes the first slot that is free on one of these machines, unless the worktree has one. Undefined if that is here. */
  private async join(session: Session, owner: Run, names: string[]): Promise<Placement | undefined> {
    const { runtime, store, key, signal, over } = session
    let placement = this.ofOwner.get(owner.key)
    if (placement?.isOver) await placement.left.promise
    if (!placement || placement.isOver) {
      const above = store.runs.lineage(owner.key).flatMap((run, depth) => (depth && this.ofOwner.get(run.key)) || [])
      const machines = await Promise.all(
        names.filter((name) => name !== THIS_MACHINE).map((name) => this.machine(name)),
      )
      const options = [
        ...machines.map((machine) => ({ machine, queue: machine.slots })),
        ...runtime.scheduler
          .slotsFor(owner.project)
          .slice(0, names.includes(THIS_MACHINE) ? 1 : 0)
          .map((queue) => ({ machine: undefined, queue })),
      ]
      const spares = above
        .filter(({ machine }) => machines.includes(machine))
        .map(({ machine, spareSlot }) => ({ machine, queue: spareSlot }))
      const show = (name: string, step?: string) =>
        store.write((tx) => tx.runs.update(owner.key, ({ machine }) => ({ machine: { ...machine, name, step } })))
      const [only] = names
      if (only && names.length === 1 && only !== THIS_MACHINE) await show(only, `Waiting for a slot on ${only}`)
      const { option, release } = await firstFree([...options, ...spares], signal, owner.conversation)
      if (!option.machine) {
        await session.slot.acquire(release)
        await show(THIS_MACHINE)
        return undefined
      }
      const [, { Placement }] = await load()
      const made = new Placement(runtime, option.machine, owner.key, release, owner.machine?.queuedMs !== undefined)
      placement = made
      this.ofOwner.set(owner.key, made)
      void made.left.promise.then(() => this.ofOwner.get(owner.key) === made && this.ofOwner.delete(owner.key))
      show(option.machine.name).catch(() => {})
    }
    const remote = placement.join(key)
    runtime.hosts.placeRemotely(key, remote)
    this.ofRun.set(session, placement)
    // A run that is only halted, as when Offshoot quits, finds its installed packages and build output again.
    over.signal.addEventListener('abort', () => {
      if (runtime.hosts.remoteOf(key) === remote) runtime.hosts.releaseRemote(key, signal.reason === CLOSING)
    })
    return placement
  }

  private async arrive(session: Session, name: string, { summary, lacks }: Description, since: number): Promise<void> {
    const { store, key } = session
    const lines = [
      `Your tools and commands work on the machine ${name} (${summary}). Each call's changes are brought home.`,
      'Git there has one commit, and no secret files, ignored files or submodules were sent. In files, write relative paths.',
      ...lacks,
    ]
    await store.write((tx) => {
      const run = tx.runs.get(key)
      if (!isLive(run)) return
      const isFirst = !remoteMachineOf(run) || run.machine?.queuedMs === undefined
      tx.runs.update(key, { machine: { name, queuedMs: Date.now() - since, hasFolder: run.machine?.hasFolder } })
      if (isFirst) append(tx, key, { role: 'user', source: 'context', text: fromApp(escapeTags(lines.join('\n'))) })
    })
  }
}
