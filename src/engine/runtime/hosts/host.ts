import { randomUUID } from 'node:crypto'
import { mkdtempSync } from 'node:fs'
import { createServer, type Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join, parse } from 'node:path'
import { type IPty, spawn } from 'node-pty'
import type { ProcessView } from '../../../protocol/api/views'
import { messageOf } from '../../../protocol/errors'
import type { HostCallbacks, HostMethods } from '../../../protocol/host'
import type { RunKey } from '../../../protocol/ids'
import { type Handlers, Peer } from '../../../protocol/peer'
import { stripEscapes } from '../../../protocol/text'
import { killTree } from '../../../system/processes'
import { removeFolder } from '../../../system/remove-folder'
import type { WorkspaceCallbacks, WorkspaceMethods } from '../../../workspace/interface'
import { hostEnvironment } from './environment'

const HUNG_SECONDS = 20
const EXIT_GRACE_MS = 1000
const CONSOLE_CHARS = 16_000
/** Leaves room for our own names within the 104 bytes that macOS allows a socket's path. */
const MAX_TEMP_BYTES = 70

type HostPeer = Peer<HostMethods & WorkspaceMethods, HostCallbacks & WorkspaceCallbacks>

export interface Host {
  /** Usable at once: frames queue until the process has connected. */
  call: HostPeer['call']
}

/** What calls reject with when their host dies, hangs or fails to start. */
export class HostLost extends Error {
  override name = 'HostLost'
}

export interface HostOptions {
  hostPath: string
  /** The engine's. Only what a host needs is passed on. */
  env: NodeJS.ProcessEnv
  handlers: Handlers<Pick<WorkspaceCallbacks, 'readable' | 'redirect'>>
}

export interface Loss {
  reason: string
  /** It had come up, so one of its runs may be the cause. */
  started: boolean
}

/** One supervised subagent process: its terminal, its socket and the commands that it has running. */
export class HostProcess implements Host {
  readonly runs = new Set<RunKey>()
  /** Settles when the process and its commands are gone. */
  readonly gone: Promise<void>
  /** False as soon as it is known to be on its way out. */
  usable = true

  private readonly peer: HostPeer
  private readonly server = createServer((socket) => this.connect(socket))
  private readonly commands = new Map<number, RunKey>()
  private readonly markGone: () => void
  private pty: IPty | undefined
  private socket: Socket | undefined
  private folder: string | undefined
  private queued = ''
  private console = ''
  private vitals = { rss: 0, load: 0 }
  private calls = 0
  private retiring = false
  private failed = false
  private silentSeconds = 0
  private watchdog: NodeJS.Timeout | undefined
  private killTimer: NodeJS.Timeout | undefined

  /** `onLost` is called before any call rejects, and not for a process that was closed. */
  constructor(
    options: HostOptions,
    private readonly onLost: (loss: Loss) => void,
  ) {
    const { promise, resolve } = Promise.withResolvers<void>()
    this.gone = promise
    this.markGone = resolve
    this.peer = new Peer((text) => this.write(text))
    this.peer.serve({
      ...options.handlers,
      process: ({ run, pid, alive }) => {
        if (alive) this.commands.set(pid, run)
        else this.commands.delete(pid)
        return null
      },
      heartbeat: (vitals) => {
        this.vitals = vitals
        return null
      },
    })
    try {
      this.start(options)
    } catch (error) {
      // Not before the pool has put its first run here.
      queueMicrotask(() => this.cleanUpAfterExit(`could not start: ${messageOf(error)}`))
    }
  }

  readonly call: Host['call'] = async (method, params, context) => {
    // Counting ticks, not reading the clock, is what keeps a machine's sleep from looking like a hang.
    if (this.calls++ === 0) this.watchdog = setInterval(() => this.tick(), 1000)
    try {
      return await this.peer.call(method, params, context)
    } finally {
      if (--this.calls === 0) this.onIdle()
    }
  }

  /** The share of the last second in which the process was busy. */
  get load(): number {
    return this.calls > 0 ? this.vitals.load : 0
  }

  commandsOf(run: RunKey): number[] {
    return [...this.commands].filter(([, owner]) => owner === run).map(([pid]) => pid)
  }

  inspect(run: RunKey): ProcessView {
    return {
      pid: this.pty?.pid ?? 0,
      rss: this.vitals.rss,
      runs: this.runs.size,
      console: stripEscapes(this.console),
      commands: this.commandsOf(run),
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
    if (this.socket) this.socket.destroy()
    else this.kill()
  }

  private start({ hostPath, env }: HostOptions): void {
    const isWindows = process.platform === 'win32'
    const temp = isWindows || Buffer.byteLength(tmpdir()) <= MAX_TEMP_BYTES ? tmpdir() : '/tmp'
    this.folder = mkdtempSync(join(temp, 'offshoot-'))
    const address = isWindows ? `\\\\.\\pipe\\offshoot-${randomUUID()}` : join(this.folder, 'host.sock')
    this.server.listen(address).on('error', (error) => {
      this.fail(`could not start: ${error.message}`)
      this.kill()
    })
    this.pty = spawn(process.execPath, [hostPath, address, this.folder], {
      cwd: parse(temp).root,
      env: hostEnvironment(env),
      cols: 120,
    })
    this.pty.onData((text) => {
      this.console = (this.console + text).slice(-CONSOLE_CHARS)
    })
    this.pty.onExit(({ exitCode, signal }) => {
      const how = signal ? `signal ${signal}` : `exit code ${exitCode}`
      const lastWords = stripEscapes(this.console.slice(-2000)).trim()
      this.cleanUpAfterExit(`${this.socket ? 'ended' : 'could not start'} (${how})${lastWords && `:\n${lastWords}`}`)
    })
  }

  private connect(socket: Socket): void {
    this.server.close()
    this.socket = socket.setEncoding('utf8')
    socket.on('data', (text: string) => {
      this.silentSeconds = 0
      this.peer.receive(text)
    })
    socket.on('error', () => {}) // `close` follows.
    socket.on('close', () => {
      this.usable = false
      // The process ends by itself when the socket does, and then its exit tells why.
      if (this.pty) this.killTimer = setTimeout(() => this.kill(), EXIT_GRACE_MS)
    })
    socket.write(this.queued)
    this.queued = ''
  }

  private write(text: string): void {
    if (this.socket) this.socket.write(text)
    else this.queued += text
  }

  private tick(): void {
    if (++this.silentSeconds < HUNG_SECONDS) return
    this.fail(`did not answer for ${HUNG_SECONDS} seconds and was ended`)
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
    if (!this.failed) this.onLost({ reason: error.message, started: this.socket !== undefined })
    this.failed = true
    this.peer.close(error)
  }

  private kill(): void {
    if (this.pty) killTree(this.pty.pid)
  }

  private cleanUpAfterExit(reason: string): void {
    this.pty = undefined
    clearTimeout(this.killTimer)
    killTree(...this.commands.keys())
    this.server.close()
    this.socket?.destroy()
    if (this.folder) removeFolder(this.folder)
    this.fail(reason)
    this.commands.clear()
    this.markGone()
  }
}
