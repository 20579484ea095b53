// The loopback that a run's sandboxed commands share. On Linux it is a network namespace with no other interface.
import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync } from 'node:fs'
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net'
import { Refusal } from '../../protocol/errors'
import { oneLine } from '../../protocol/text'
import { neededProgram } from './policy'

type Accept = (socket: Socket) => void

export interface Loopback {
  /** The words before a program that put it on this loopback. */
  readonly enter: string[]
  /** Gives an address of its own inside, as `host:port`, whose connections come to `accept` until `signal` aborts. */
  listen(accept: Accept, signal: AbortSignal): Promise<string>
  /** Takes this port inside for as long as the loopback lasts, if it is free. */
  occupy(port: number, accept: Accept): Promise<void>
  connect(port: number): Promise<Socket>
  close(): void
}

/** macOS has no namespaces, so a sandbox shares the machine's. */
export const machineLoopback: Loopback = {
  enter: [],
  async listen(accept, signal) {
    const server = createServer(accept).listen({ host: '127.0.0.1', port: 0, signal })
    await once(server, 'listening')
    return `127.0.0.1:${portOf(server)}`
  },
  async occupy() {},
  async connect(port) {
    const socket = connect({ host: 'localhost', port, allowHalfOpen: true })
    await once(socket, 'connect')
    return socket
  },
  close() {},
}

const portOf = (server: Server) => (server.address() as AddressInfo).port

const HELPER_IDLE_MS = 3000
/** A socket stays in the namespace in which it was made. So this program makes them there, and hands them to us. */
const HELPER = `
process.on('disconnect', process.exit).on('message', ({ id, listen, connect }) => {
  const made = listen ? net.createServer().listen(listen) : net.connect(connect).pause()
  made.on('error', (error) => process.send({ id, error: error.message }))
  made.on(listen ? 'listening' : 'connect', () => process.send({ id, pid: process.pid }, made, () => listen && made.close()))
})`

interface Reply {
  id: number
  pid?: number
  error?: string
}

/** No process has to stay for it: two open files keep it alive, and commands enter through them. */
export class Namespace implements Loopback {
  enter: string[] = []
  private files: number[] = []
  private port = 0
  private count = 0
  private readonly servers: Server[] = []
  private readonly listeners = new Map<string | undefined, Accept>()
  private readonly waiting = new Map<number, (reply: Reply, made?: unknown) => void>()
  private helper: ChildProcess | undefined
  private idle: NodeJS.Timeout | undefined

  static async open(): Promise<Namespace> {
    const namespace = new Namespace()
    await namespace.create()
    return namespace
  }

  private async create(): Promise<void> {
    const nsenter = neededProgram('nsenter', 'util-linux')
    this.enter = [neededProgram('bwrap', 'bubblewrap'), '--unshare-user', '--unshare-net', '--dev-bind', '/', '/', '--']
    const { made, pid } = await this.make<Server>({ listen: { host: '0.0.0.0', port: 0 } })
    this.files = ['user', 'net'].map((kind) => openSync(`/proc/${pid}/ns/${kind}`, 'r'))
    const [user, net] = this.files.map((file) => `/proc/${process.pid}/fd/${file}`)
    this.enter = [nsenter, `--user=${user}`, `--net=${net}`, '--preserve-credentials', '--']
    this.port = portOf(made)
    this.serve(made, (socket) => (this.listeners.get(socket.localAddress) ?? (() => socket.destroy()))(socket))
    // Most runs need no more of it.
    this.dismissHelper()
  }

  /** All of 127.0.0.0/8 is the loopback, so one listening socket gives each command an address. */
  async listen(accept: Accept, signal: AbortSignal): Promise<string> {
    const number = this.count++
    const address = `127.77.${Math.floor(number / 250) % 250}.${(number % 250) + 1}`
    this.listeners.set(address, accept)
    signal.addEventListener('abort', () => this.listeners.delete(address))
    return `${address}:${this.port}`
  }

  async occupy(port: number, accept: Accept): Promise<void> {
    const taken = await this.make<Server>({ listen: { host: '127.0.0.1', port } }).catch(() => undefined)
    if (taken) this.serve(taken.made, accept)
  }

  async connect(port: number): Promise<Socket> {
    const at = (host: string) => this.make<Socket>({ connect: { host, port } })
    const { made } = await at('127.0.0.1').catch(() => at('::1'))
    made.allowHalfOpen = true
    return made
  }

  close(): void {
    this.dismissHelper()
    for (const server of this.servers.splice(0)) server.close()
    for (const file of this.files.splice(0)) closeSync(file)
    // The numbers of those files may soon stand for another run's.
    this.enter = ['/bin/false']
  }

  private serve(server: Server, accept: Accept): void {
    this.servers.push(server.on('connection', accept).on('error', () => {}))
  }

  private make<Made>(order: object): Promise<{ made: Made; pid?: number }> {
    const id = this.count++
    this.helper ??= this.startHelper()
    this.helper.send({ id, ...order }, () => {})
    clearTimeout(this.idle)
    return new Promise((resolve, reject) =>
      this.waiting.set(id, ({ pid, error }, made) => {
        this.waiting.delete(id)
        if (this.waiting.size === 0) this.idle = setTimeout(() => this.dismissHelper(), HELPER_IDLE_MS)
        if (made) resolve({ made: made as Made, pid })
        else reject(new Refusal(`The sandbox's loopback failed: ${error}`))
      }),
    )
  }

  private startHelper(): ChildProcess {
    const [file = '', ...args] = [...this.enter, process.execPath, '-e', HELPER]
    const env = { ELECTRON_RUN_AS_NODE: '1', LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH }
    const helper = spawn(file, args, { cwd: '/', env, stdio: ['ignore', 'ignore', 'pipe', 'ipc'] })
    let complaint = ''
    const lost = () => {
      if (this.helper !== helper) return
      this.helper = undefined
      this.failWaiting(oneLine(complaint, 300) || 'its helper ended')
    }
    helper.stderr?.on('data', (text) => (complaint += text))
    helper.on('message', (reply: Reply, made) => this.waiting.get(reply.id)?.(reply, made))
    return helper.on('error', lost).on('close', lost)
  }

  private dismissHelper(): void {
    if (this.helper?.connected) this.helper.disconnect()
    this.helper = undefined
    this.failWaiting('it was closed')
    clearTimeout(this.idle)
  }

  private failWaiting(error: string): void {
    for (const [id, settle] of this.waiting) settle({ id, error })
  }
}
