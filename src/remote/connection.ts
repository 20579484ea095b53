import type { WebSocket } from 'ws'
import { z } from 'zod'
import type { Changes } from '../protocol/api'
import type { Outcome } from '../protocol/desktop'
import {
  type ClientFrame,
  MAX_FRAME_BYTES,
  MAX_OPEN_CALLS,
  makePatch,
  onlyReads,
  type ServerFrame,
} from '../protocol/wire'

export type Call = Extract<ClientFrame, { type: 'call' }>

const frameSchema: z.ZodType<ClientFrame> = z.discriminatedUnion('type', [
  z.object({ type: z.literal('call'), id: z.int(), name: z.string().max(100), input: z.unknown().optional() }),
  z.object({ type: z.literal('ping'), watching: z.boolean() }),
])

export function parseFrame<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text))
  } catch {
    return undefined
  }
}

/** A call counts until its reply has left, so a client that reads nothing holds at most this many replies. */
const CALLS_AT_ONCE = 16
const LONGEST_BASE = 500_000
/** A page reads again only when told of a change, so pacing the news caps its traffic however busy the tree is. */
const BYTES_PER_SECOND = 30_000
const PAUSE_MS = { least: 100, most: 2000 }
/** Past this many names, held news turns into `everything`. */
const MOST_NAMES = 2000
/** A page pings every ten seconds. */
const WATCHING_MS = 15_000

const NO_CHANGES: Changes = { trees: [], transcripts: [], setup: false, everything: false }

function merge(a: Changes, b: Changes): Changes {
  const trees = [...new Set([...a.trees, ...b.trees])]
  const transcripts = [...new Set([...a.transcripts, ...b.transcripts])]
  const everything = a.everything || b.everything || trees.length + transcripts.length > MOST_NAMES
  return everything ? { ...NO_CHANGES, everything } : { trees, transcripts, setup: a.setup || b.setup, everything }
}

/** The socket of one paired page. All that it holds is bounded, whatever the page sends or fails to read. */
export class Connection {
  private readonly waiting: { call: Call; size: number }[] = []
  private running = 0
  private heldSize = 0
  /** The latest reply to each call that reads, from which the next one is patched. */
  private readonly bases = new Map<string, string>()
  private news: Changes | undefined
  private telling = false
  private sentSinceNews = 0
  private watchedAt = 0

  constructor(
    readonly socket: WebSocket,
    readonly device: string,
    private readonly carryOut: (call: Call) => Promise<Outcome>,
  ) {
    socket.on('message', (data) => this.receive(String(data)))
  }

  get isWatched(): boolean {
    return Date.now() - this.watchedAt < WATCHING_MS
  }

  tell(changes: Changes): void {
    this.news = merge(this.news ?? NO_CHANGES, changes)
    if (!this.telling) void this.sendNews()
  }

  private async sendNews(): Promise<void> {
    this.telling = true
    while (this.news) {
      const changes = this.news
      this.news = undefined
      await this.send({ type: 'changes', changes })
      await pause(PAUSE_MS.least)
      const earned = (this.sentSinceNews / BYTES_PER_SECOND) * 1000
      this.sentSinceNews = 0
      if (earned > PAUSE_MS.least) await pause(Math.min(earned, PAUSE_MS.most) - PAUSE_MS.least)
    }
    this.telling = false
  }

  private receive(text: string): void {
    if (this.socket.readyState !== this.socket.OPEN) return
    const frame = parseFrame(frameSchema, text)
    if (!frame) this.socket.close(1008, 'That frame is malformed.')
    else if (frame.type === 'ping') {
      this.watchedAt = frame.watching ? Date.now() : 0
      this.tell(NO_CHANGES)
    } else if (this.waiting.length >= MAX_OPEN_CALLS || this.heldSize + text.length > 2 * MAX_FRAME_BYTES) {
      this.socket.terminate()
    } else {
      this.heldSize += text.length
      this.waiting.push({ call: frame, size: text.length })
      if (this.running < CALLS_AT_ONCE) void this.work()
    }
  }

  private async work(): Promise<void> {
    this.running++
    while (this.socket.readyState === this.socket.OPEN) {
      const next = this.waiting.shift()
      if (!next) break
      await this.reply(next.call, JSON.stringify(await this.carryOut(next.call)))
      this.heldSize -= next.size
    }
    this.running--
  }

  private reply({ id, name }: Call, json: string): Promise<void> {
    if (!onlyReads(name) || json.length > LONGEST_BASE) return this.send({ type: 'reply', id, patch: [json] })
    const patch = makePatch(this.bases.get(name) ?? '', json)
    this.bases.set(name, json)
    return this.send({ type: 'reply', id, base: name, patch })
  }

  /** Resolves once the system has taken the frame, or the socket has closed. */
  private send(frame: ServerFrame): Promise<void> {
    const text = JSON.stringify(frame)
    this.sentSinceNews += Buffer.byteLength(text)
    return new Promise((resolve) => this.socket.send(text, () => resolve()))
  }
}

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms).unref())
