import { setTimeout as delay } from 'node:timers/promises'
import type { McpServerView } from '../../../../protocol/api/extensions'
import { messageOf, Refusal } from '../../../../protocol/errors'
import { stripEscapes } from '../../../../protocol/text'
import { clip } from '../../../../system/clip'
import type { Config } from '../../../config/config'
import { type ServerSpec, targetOf } from '../../../config/plugins/server-specs'
import { redactValues } from '../../../config/secrets/redaction'
import type { CallOptions, Connection, Outcome } from './connection'
import { type Listing, NO_TOOLS, recallListing, rememberListing } from './listing'
import { fillIn } from './variables'

/** In milliseconds. */
export const TIMING = {
  /** How long a conversation waits for the tools of a server that is new, and of one whose last list will do. */
  waitForNew: 8000,
  waitForKnown: 1000,
  /** A first start may have to download the program. */
  start: 60_000,
  /** For an answer or a sign of progress. */
  call: 300_000,
  /** Until a server that failed is tried again unasked. */
  retry: 30_000,
}

export interface Surroundings {
  env: NodeJS.ProcessEnv
  config: Config
  timing: typeof TIMING
  onChange(): void
}

/** One attempt to have the server running. */
interface Life {
  ready: Promise<Connection>
  connection?: Connection
}

const MAX_ERROR_BYTES = 3000

/** A server that is started when first needed, shared by every run, and started again after it dies. */
export class McpServer {
  #status: McpServerView['status'] = 'idle'
  #error?: string
  #failedAt = 0
  #life?: Life
  #listing?: Listing
  /** Never rejects. */
  #listed?: Promise<unknown>
  #secrets: string[] = []
  #ending: Promise<unknown> = Promise.resolve()
  #retired = false

  constructor(
    readonly spec: ServerSpec,
    private readonly cacheFile: string,
    private readonly around: Surroundings,
  ) {
    this.#listing = recallListing(cacheFile)
  }

  get view(): McpServerView {
    const { name, source, plugin } = this.spec
    const { tools, leftOut } = this.#listing ?? NO_TOOLS
    const target = this.#conceal(targetOf(this.spec))
    const shown = tools.map(({ parameters, ...tool }) => tool)
    return { name, source, plugin, target, status: this.#status, error: this.#error, tools: shown, leftOut }
  }

  /** The best list that there is after a bounded wait, which all callers share. Never rejects. */
  async listing(): Promise<Listing> {
    const { timing } = this.around
    this.#listed ??= this.#briefly(this.start(), this.#listing ? timing.waitForKnown : timing.waitForNew)
    if (this.#status === 'failed' && Date.now() - this.#failedAt > timing.retry) this.start().catch(() => {})
    await this.#listed
    if (!this.#listing && this.#status === 'starting') this.#keep(NO_TOOLS) // So that it holds up the next engine less.
    return this.#listing ?? NO_TOOLS
  }

  /** Resolves once it is running. */
  start(): Promise<Connection> {
    this.#life ??= this.#begin()
    return this.#life.ready
  }

  async call(name: string, input: Record<string, unknown>, options: Omit<CallOptions, 'timeout'>): Promise<Outcome> {
    const ready = this.start()
    const life = this.#life
    const outcome = await (await ready).call(name, input, { ...options, timeout: this.around.timing.call })
    if (outcome.kind === 'answered') return outcome
    if (outcome.kind === 'lost' || outcome.kind === 'unheard') this.#fail(life, outcome.reason)
    return { ...outcome, reason: this.#conceal(outcome.reason) }
  }

  async restart(): Promise<void> {
    this.#end()
    await this.start().catch(() => {})
  }

  /** For good. */
  async close(): Promise<void> {
    this.#retired = true
    this.#end()
    await this.#ending
  }

  #begin(): Life {
    const connect = async () => {
      const { config, env, timing } = this.around
      const [{ Connection }, inherited] = await Promise.all([
        import('./connection'),
        config.commandEnvironment(),
        this.#ending,
      ])
      if (this.#retired || this.#life !== life) throw new Refusal('It was stopped.')
      // Only the user's own config can hand a provider's key to a server.
      const { filled, secrets } = fillIn(this.spec, this.spec.source === 'user' ? { ...env, ...inherited } : inherited)
      this.#secrets = secrets
      const connection: Connection = new Connection(
        filled,
        { ...inherited, ...filled.given, ...filled.env },
        {
          toolsChanged: () => this.#relist(life),
          // While it starts, the request that fails knows the cause better.
          closed: () => this.#status === 'ready' && this.#fail(life, connection.explain()),
        },
      )
      life.connection = connection
      await connection.open(timing.start)
      this.#keep(await connection.list(timing.start))
      if (this.#life === life) this.#become('ready')
      return connection
    }
    const life: Life = {
      ready: connect().catch((error) => {
        const reason = life.connection?.explain(error) ?? messageOf(error)
        this.#fail(life, reason)
        throw new Refusal(`The MCP server "${this.spec.name}" could not be started. ${this.#conceal(reason)}`)
      }),
    }
    this.#become('starting')
    return life
  }

  #relist(life: Life): void {
    const { timing } = this.around
    const relisted = life.ready.then(async (connection) => this.#keep(await connection.list(timing.start)))
    this.#listed = Promise.all([this.#listed, this.#briefly(relisted, timing.waitForKnown)]).then(() => {})
  }

  #briefly(work: Promise<unknown>, wait: number): Promise<unknown> {
    return Promise.race([work.catch(() => {}), delay(wait, undefined, { ref: false })])
  }

  #keep(listing: Listing): void {
    const json = this.around.config.redact(JSON.stringify(listing))
    if (this.#retired || json === JSON.stringify(this.#listing)) return
    this.#listing = JSON.parse(json) as Listing
    rememberListing(this.cacheFile, this.#listing)
    this.around.onChange()
  }

  #fail(life: Life | undefined, reason: string): void {
    if (life !== this.#life) return
    this.#end()
    this.#failedAt = Date.now()
    this.#become('failed', this.#conceal(reason))
  }

  #end(): void {
    const connection = this.#life?.connection
    this.#life = undefined
    this.#ending = Promise.allSettled([this.#ending, connection?.close()]).then(() => {})
  }

  #become(status: McpServerView['status'], error?: string): void {
    this.#status = status
    this.#error = error
    if (!this.#retired) this.around.onChange()
  }

  #conceal(text: string): string {
    const hidden = redactValues(text, this.#secrets)
    return clip(stripEscapes(this.around.config.redact(hidden)), MAX_ERROR_BYTES)
  }
}
