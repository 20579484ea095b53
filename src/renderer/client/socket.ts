// The way to the engine from a browser. It reconnects by itself, and sends again what was not answered.
import { create } from 'zustand'
import type { Changes } from '../../protocol/api'
import type { Outcome } from '../../protocol/desktop'
import {
  applyPatch,
  CLOSE,
  type ClientFrame,
  type Hello,
  MAX_FRAME_BYTES,
  MAX_OPEN_CALLS,
  onlyReads,
  type ServerFrame,
  SOCKET_PATH,
  type Welcome,
} from '../../protocol/wire'

interface Connection {
  status: 'offline' | 'online' | 'unpaired'
  /** Why the server turned this page away. */
  reason?: string
  /** The latest one. */
  welcome?: Omit<Welcome, 'credential'>
}

export const useConnection = create<Connection>(() => ({ status: 'offline' }))

/** Unlike a cookie, which would go to every port of this host, local storage belongs to this port alone. */
const CREDENTIAL = 'credential'
const PING_MS = 10_000
const SILENCE_MS = { usual: 45_000, afterSleep: 4000 }
const RETRY_MS = { first: 250, most: 5000 }
const WATCHING_MS = 20_000
const EVERYTHING: Changes = { trees: [], transcripts: [], setup: true, everything: true }
const RESTARTED = 'Offshoot restarted before it answered. Look whether this took effect before you try again.'

interface OpenCall {
  frame: string
  reads: boolean
  /** The run of the server to which it was last sent. */
  sentTo?: string
  settle(outcome: Outcome): void
}

function deviceName(): string {
  const agent = navigator.userAgent
  const system = ['iPhone', 'iPad', 'Android', 'Mac', 'Windows', 'Linux'].find((name) => agent.includes(name))
  const browser = ['Firefox', 'Edg', 'Chrome', 'Safari'].find((name) => agent.includes(name))?.replace('Edg', 'Edge')
  return `${browser ?? 'A browser'}${system ? ` on ${system}` : ''}`
}

export class EngineSocket {
  private readonly page = crypto.randomUUID()
  private readonly calls = new Map<number, OpenCall>()
  private lastId = 0
  private socket: WebSocket | undefined
  private code: string | undefined
  private retryMs = RETRY_MS.first
  private retry: number | undefined
  private silence: number | undefined
  private usedAt = Date.now()

  constructor(private readonly onChanges: (changes: Changes) => void) {
    setInterval(() => this.ping(SILENCE_MS.usual), PING_MS)
    for (const name of ['pointerdown', 'keydown', 'wheel'])
      addEventListener(name, () => (this.usedAt = Date.now()), { capture: true, passive: true })
    // A phone that wakes or changes network often holds a socket that is dead without being closed.
    const wake = () => {
      if (this.socket) this.ping(SILENCE_MS.afterSleep)
      else if (useConnection.getState().status === 'offline') this.connect()
    }
    addEventListener('online', wake)
    addEventListener('offline', wake)
    document.addEventListener('visibilitychange', wake)
    addEventListener('beforeunload', (event) => {
      if ([...this.calls.values()].some(({ reads, sentTo }) => !reads && !sentTo)) event.preventDefault()
    })
  }

  /** With a `code`, pairs this browser. */
  connect(code = this.code): void {
    this.code = code
    this.drop()
    const socket = new WebSocket(`${location.origin.replace('http', 'ws')}${SOCKET_PATH}`)
    this.socket = socket
    const bases = new Map<string, string>()
    const credential = localStorage.getItem(CREDENTIAL) ?? undefined
    const hello: Hello = { page: this.page, name: deviceName(), code, credential }
    this.expectWordWithin(PING_MS)
    socket.onopen = () => socket.send(JSON.stringify(hello))
    socket.onmessage = ({ data }) => this.receive(JSON.parse(data), bases)
    socket.onclose = ({ code, reason }) => {
      if (code !== CLOSE.unpaired) return this.reconnect(code === CLOSE.tooMany ? reason : undefined)
      // Another tab may have paired anew meanwhile.
      if ((localStorage.getItem(CREDENTIAL) ?? undefined) !== credential) return this.reconnect()
      this.drop()
      this.code = undefined
      localStorage.removeItem(CREDENTIAL)
      // What waited must not go out by surprise after a later pairing.
      for (const [id, { reads }] of this.calls) if (!reads) this.settle(id, { error: reason })
      useConnection.setState({ status: 'unpaired', reason: credential || hello.code ? reason : undefined })
    }
  }

  /** While the page is offline, the call waits. */
  call(name: string, input: unknown): Promise<Outcome> {
    const id = ++this.lastId
    const frame = JSON.stringify({ type: 'call', id, name, input } satisfies ClientFrame)
    return new Promise((settle) => {
      if (new Blob([frame]).size > MAX_FRAME_BYTES)
        return settle({ error: `From a browser, at most ${MAX_FRAME_BYTES / 2 ** 20} MB can be sent at once.` })
      if (this.calls.size >= MAX_OPEN_CALLS) return settle({ error: 'Too much is waiting for Offshoot to answer.' })
      const call = { frame, reads: onlyReads(name), settle }
      this.calls.set(id, call)
      this.transmit(call)
    })
  }

  private transmit(call: OpenCall): void {
    const { status, welcome } = useConnection.getState()
    if (status !== 'online') return
    call.sentTo = welcome?.server
    this.socket?.send(call.frame)
  }

  private settle(id: number, outcome: Outcome): void {
    this.calls.get(id)?.settle(outcome)
    this.calls.delete(id)
  }

  private receive(frame: ServerFrame, bases: Map<string, string>): void {
    clearTimeout(this.silence)
    this.silence = undefined
    if (frame.type === 'changes') this.onChanges(frame.changes)
    else if (frame.type === 'welcome') this.begin(frame)
    else {
      const json = applyPatch(bases.get(frame.base ?? '') ?? '', frame.patch)
      if (frame.base) bases.set(frame.base, json)
      this.settle(frame.id, JSON.parse(json))
    }
  }

  private begin({ credential, ...welcome }: Welcome): void {
    if (credential) localStorage.setItem(CREDENTIAL, credential)
    this.code = undefined
    this.retryMs = RETRY_MS.first
    const waiting = [...this.calls]
    useConnection.setState({ status: 'online', reason: undefined, welcome })
    for (const [id, call] of waiting) {
      if (!call.reads && call.sentTo && call.sentTo !== welcome.server) this.settle(id, { error: RESTARTED })
      else this.transmit(call)
    }
    this.ping(SILENCE_MS.usual)
    this.onChanges(EVERYTHING)
  }

  private ping(patienceMs: number): void {
    if (useConnection.getState().status !== 'online') return
    const watching = !document.hidden && Date.now() - this.usedAt < WATCHING_MS
    this.socket?.send(JSON.stringify({ type: 'ping', watching } satisfies ClientFrame))
    if (!this.silence || patienceMs < SILENCE_MS.usual) this.expectWordWithin(patienceMs)
  }

  private expectWordWithin(ms: number): void {
    clearTimeout(this.silence)
    this.silence = setTimeout(() => this.reconnect(), ms)
  }

  private reconnect(reason?: string): void {
    this.drop()
    useConnection.setState({ reason })
    this.retry = setTimeout(() => this.connect(), this.retryMs)
    this.retryMs = Math.min(2 * this.retryMs, RETRY_MS.most)
  }

  private drop(): void {
    clearTimeout(this.retry)
    clearTimeout(this.silence)
    this.silence = undefined
    if (this.socket) Object.assign(this.socket, { onopen: null, onmessage: null, onclose: null }).close()
    this.socket = undefined
    useConnection.setState({ status: 'offline' })
  }
}
