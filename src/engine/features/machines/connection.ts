// One workspace server on another machine, from starting it to losing it. All that it sends is checked.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { z } from 'zod'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { type Handlers, Peer } from '../../../protocol/peer'
import type { MachineSettings } from '../../../protocol/settings'
import { oneLine, stripEscapes } from '../../../protocol/text'
import { platform } from '../../../system/platform'
import {
  type MachineCallbacks,
  type MachineMethods,
  machineMethods,
  workspaceCallbacks,
  workspaceMethods,
} from '../../../workspace/interface'
import { HostLost } from '../../runtime/hosts/host'
import { bootScript, commandLine, explain, launcherEnvironment, MARK } from './launch'
import type { ServerFiles } from './server-files'

/** The server speaks every five. */
const SILENT_SECONDS = 45
/** Time to fetch an image or send the server. A Slurm job may queue for any time. */
const START_SECONDS = 600
const EXIT_GRACE_MS = 3000
const KEPT_CHARS = 8000

const schemas = {
  calls: { ...workspaceMethods, ...machineMethods },
  callbacks: { ...workspaceCallbacks, beat: { params: z.null() } },
}
const bootNews = z.object({
  problem: z.string().optional(),
  needs: z
    .string()
    .regex(/^\w+-\w+$/)
    .optional(),
  ready: z.boolean().optional(),
})

export type Description = MachineMethods['describe']['result']
export type RunCallbacks = Handlers<Omit<MachineCallbacks, 'beat'>>

/** A machine could not be reached. If the cause `isLasting`, there is no use in trying again. */
export class Unreachable extends Refusal {
  constructor(
    name: string,
    reason: string,
    readonly isLasting: boolean,
  ) {
    super(`The machine "${name}" cannot be used. ${reason}`)
  }
}

export class Connection {
  /** Rejects with `Unreachable`. */
  readonly ready: Promise<Description>
  /** Settles when the program that leads there has ended. */
  readonly gone: Promise<void>
  /** The runs that it may speak of, each with who answers for it. */
  readonly runs = new Map<RunKey, RunCallbacks>()
  /** Set once it is of no more use. */
  lost: HostLost | undefined
  /** Told at once of a loss. */
  readonly onLost = new Set<(error: HostLost) => void>()

  private readonly peer = new Peer<MachineMethods, MachineCallbacks>((text) => this.child?.stdin.write(text))
  private readonly booted = Promise.withResolvers<void>()
  private readonly ended = Promise.withResolvers<void>()
  private child: ChildProcessWithoutNullStreams | undefined
  private watchdog: NodeJS.Timeout | undefined
  isUp = false
  private greeting = ''
  private printed = ''
  private silentSeconds = 0

  /** `onQueued` is told the id of a Slurm job that has to wait. */
  constructor(
    readonly name: string,
    private readonly settings: MachineSettings,
    private readonly files: ServerFiles,
    env: Promise<Record<string, string>>,
    private readonly onQueued?: (job: string) => void,
  ) {
    const of = (run: RunKey) => {
      const callbacks = this.runs.get(run)
      if (!callbacks) throw new Error('That run is not on this machine.')
      return callbacks
    }
    this.peer.serve({
      beat: () => null,
      readable: (params, context) => of(params.run).readable(params, context),
      redirect: (params, context) => of(params.run).redirect(params, context),
      network: (params, context) => of(params.run).network(params, context),
      process: (params, context) => of(params.run).process(params, context),
      jobEnded: (params, context) => of(params.run).jobEnded(params, context),
    })
    this.gone = this.ended.promise
    this.start(env).catch((error) => this.end(messageOf(error), true))
    this.ready = this.booted.promise.then(() =>
      this.call('describe', null).catch((error) => {
        this.end(messageOf(error))
        throw new Unreachable(name, messageOf(error), !(error instanceof HostLost))
      }),
    )
    this.ready.catch(() => {})
  }

  readonly call: Peer<MachineMethods, MachineCallbacks>['call'] = (method, params, context) =>
    this.peer.call(method, params, context)

  /** The server ends with its input, and ends its commands as it goes. So it also does when this process is killed. */
  close(): Promise<void> {
    this.end('It was closed.')
    return this.gone
  }

  private async start(env: Promise<Record<string, string>>): Promise<void> {
    const [given, version] = await Promise.all([env, this.files.version()])
    if (this.lost) return
    const [file = '', ...args] = commandLine(this.settings)
    // In a session of its own, it cannot ask for a password on our terminal, and Ctrl+C there does not cut it.
    const child = spawn(file, args, { env: launcherEnvironment(given), cwd: '/', detached: true })
    this.child = child
    child.on('error', ({ code, message }: NodeJS.ErrnoException) => {
      this.end(code === 'ENOENT' ? `The program ${file} was not found on this computer.` : message, true)
      this.ended.resolve()
    })
    const onExit = () => {
      const { reason, isLasting } = explain(this.settings, stripEscapes(this.printed))
      this.end(reason, isLasting)
      this.ended.resolve()
    }
    // A helper that it started, such as the master of a shared ssh connection, may keep its output open.
    child.on('close', onExit).on('exit', () => setTimeout(onExit, 200))
    child.stdin.on('error', () => {}).write(bootScript(this.settings, version))
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.printed = (this.printed + text).slice(-KEPT_CHARS)
      const job = /job (\d+) queued and waiting/.exec(text)?.[1]
      if (job) this.onQueued?.(job)
    })
    child.stdout.setEncoding('utf8').on('data', (text: string) => this.receive(text))
    // Counting ticks, not reading the clock, is what keeps this computer's sleep from looking like silence.
    this.watchdog = setInterval(() => {
      const limit = this.isUp ? SILENT_SECONDS : this.settings.slurm ? Infinity : START_SECONDS
      if (++this.silentSeconds > limit) this.end(`It did not answer for ${limit} seconds.`)
    }, 1000)
  }

  private receive(text: string): void {
    this.silentSeconds = 0
    try {
      if (this.isUp) this.peer.receive(text, schemas)
      else this.greet(text)
    } catch (error) {
      this.end(`It sent something that makes no sense (${oneLine(messageOf(error), 200)}).`, true)
    }
  }

  private greet(text: string): void {
    const lines = (this.greeting + text).split('\n')
    this.greeting = lines.pop()?.slice(-KEPT_CHARS) ?? ''
    for (const line of lines.filter((one) => one.startsWith(MARK))) {
      const { problem, needs, ready } = bootNews.parse(JSON.parse(line.slice(MARK.length)))
      if (problem) this.end(oneLine(problem, 400), true)
      if (needs) {
        this.files.packedFor(needs).then(
          (packed) => this.child?.stdin.write(packed),
          (error) => this.end(messageOf(error), true),
        )
      }
      if (!ready) continue
      this.isUp = true
      this.printed = ''
      this.booted.resolve()
    }
  }

  private end(reason: string, isLasting = false): void {
    if (this.lost) return
    this.lost = new HostLost(`The connection to the machine "${this.name}" was lost. ${reason}`)
    clearInterval(this.watchdog)
    this.booted.reject(new Unreachable(this.name, reason, isLasting))
    for (const tell of this.onLost) tell(this.lost)
    this.peer.close(this.lost)
    const { child } = this
    if (!child?.pid) return void this.ended.resolve()
    child.stdin.end()
    const timer = setTimeout(
      () => child.exitCode === null && !child.signalCode && platform.treeOf(child).kill(),
      EXIT_GRACE_MS,
    )
    void this.gone.then(() => clearTimeout(timer))
  }
}
