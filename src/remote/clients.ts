import { randomUUID } from 'node:crypto'
import type { Socket } from 'node:net'
import { homedir } from 'node:os'
import type { WebSocket } from 'ws'
import { z } from 'zod'
import type { Engine } from '../engine/app/engine'
import { PAIRING_MINUTES } from '../protocol/api/remote'
import { type Outcome, outcomeOf } from '../protocol/desktop'
import { CLOSE, type Hello, MAX_OPEN_CALLS, onlyReads, type Welcome } from '../protocol/wire'
import { type Call, Connection, parseFrame } from './connection'

const secret = z.string().max(200).optional()
const helloSchema: z.ZodType<Hello> = z.object({
  page: z.string().min(1).max(64),
  name: z.string().max(200),
  code: secret,
  credential: secret,
})

const HELLO = { bytes: 4096, ms: 10_000 }
const MOST = { strangers: 32, connections: 64, ofOneDevice: 16, failuresInAMinute: 10, pages: 256 }
const HEARTBEAT_MS = 30_000
/** For a peer that ignores the closing frame. */
const CLOSE_GRACE_MS = 1000

/** Sets an entry as the newest, and forgets the oldest beyond `most`. */
function remember<Key, Value>(map: Map<Key, Value>, key: Key, value: Value, most: number): Value {
  map.delete(key)
  map.set(key, value)
  if (map.size > most) map.delete(map.keys().next().value as Key)
  return value
}

function dismiss(socket: WebSocket, code: number, reason: string): void {
  socket.close(code, reason)
  setTimeout(() => socket.terminate(), CLOSE_GRACE_MS).unref()
}

/** Lets paired browsers in, keeps the others out, and passes the calls of the former to the engine. */
export class Clients {
  private readonly server = randomUUID()
  /** Sockets that have not been let in, oldest first. */
  private readonly strangers = new Set<WebSocket>()
  private readonly connections = new Set<Connection>()
  /** When each address last failed to get in. */
  private readonly failures = new Map<string, number[]>()
  /** What came of each page's latest actions, so that one which is sent again is not carried out again. */
  private readonly actions = new Map<string, Map<number, Promise<Outcome>>>()
  readonly close: () => void

  constructor(
    private readonly engine: Engine,
    private readonly project: string | undefined,
  ) {
    this.close = engine.subscribe((changes) => {
      for (const connection of this.connections) {
        if ((changes.setup || changes.everything) && !engine.remote.isPaired(connection.device)) {
          this.connections.delete(connection)
          dismiss(connection.socket, CLOSE.unpaired, 'This device is no longer paired.')
        } else connection.tell(changes)
      }
    })
  }

  /** Someone is using the page on some device. */
  get isWatched(): boolean {
    return [...this.connections].some((connection) => connection.isWatched)
  }

  accept(socket: WebSocket, raw: Socket): void {
    // The oldest makes room, so that idle sockets cannot keep a paired device out.
    const [oldest] = this.strangers
    if (oldest && this.strangers.size >= MOST.strangers) {
      this.strangers.delete(oldest)
      oldest.terminate()
    }
    this.strangers.add(socket)
    let bytes = 0
    raw.on('data', (chunk: Buffer) => {
      bytes += chunk.length
      if (bytes > HELLO.bytes && this.strangers.has(socket)) socket.terminate()
    })
    const deadline = setTimeout(() => this.strangers.has(socket) && socket.terminate(), HELLO.ms)
    let bytesAtLastBeat = -1
    const heartbeat = setInterval(() => {
      if (bytes === bytesAtLastBeat) socket.terminate()
      else socket.ping()
      bytesAtLastBeat = bytes
    }, HEARTBEAT_MS)
    socket.on('error', () => {})
    socket.on('close', () => {
      clearTimeout(deadline)
      clearInterval(heartbeat)
      this.strangers.delete(socket)
    })
    socket.once('message', (data) => {
      this.greet(socket, raw.remoteAddress ?? '', parseFrame(helloSchema, String(data))).catch(() => socket.terminate())
    })
  }

  private async greet(socket: WebSocket, address: string, hello: Hello | undefined): Promise<void> {
    const now = Date.now()
    const recent = (this.failures.get(address) ?? []).filter((at) => now - at < 60_000)
    const isBarred = recent.length >= MOST.failuresInAMinute
    // Counted before the answer is known, or attempts made at once would all be looked at.
    if (!isBarred) recent.push(now)
    remember(this.failures, address, recent, 1000)
    // Behind a tunnel all share one address, so a stranger's failures bar pairing, but not a device that is paired.
    const admitted = hello && (await this.engine.remote.admit(isBarred ? { ...hello, code: undefined } : hello))
    if (!hello || !admitted) {
      if (isBarred) return dismiss(socket, CLOSE.tooMany, 'There were too many failed attempts. Wait for a minute.')
      const why = hello?.code
        ? `That link was used already, or is older than ${PAIRING_MINUTES} minutes.`
        : 'This device is not paired.'
      return dismiss(socket, CLOSE.unpaired, why)
    }
    const counted = this.failures.get(address) ?? []
    if (!isBarred && counted.includes(now)) counted.splice(counted.indexOf(now), 1)
    if (socket.readyState !== socket.OPEN) return

    const { device, credential } = admitted
    const own = [...this.connections].filter((connection) => connection.device === device.id)
    if (own.length >= MOST.ofOneDevice || this.connections.size >= MOST.connections)
      return dismiss(socket, CLOSE.tooMany, 'Too many pages are connected. Close some of them.')
    this.strangers.delete(socket)
    const connection = new Connection(socket, device.id, (call) => this.carryOut(device.id, hello.page, call))
    this.connections.add(connection)
    socket.on('close', () => this.connections.delete(connection))
    const welcome: Welcome = {
      type: 'welcome',
      server: this.server,
      credential,
      owner: device.owner,
      userHome: homedir(),
      project: this.project ?? device.project,
    }
    socket.send(JSON.stringify(welcome))
  }

  private carryOut(device: string, page: string, { id, name, input }: Call): Promise<Outcome> {
    const call = () => outcomeOf(() => this.engine.callAs({ device, project: this.project }, name, input))
    if (onlyReads(name)) return call()
    const key = `${device} ${page}`
    const done = remember(this.actions, key, this.actions.get(key) ?? new Map<number, Promise<Outcome>>(), MOST.pages)
    return done.get(id) ?? remember(done, id, call(), MAX_OPEN_CALLS)
  }
}
