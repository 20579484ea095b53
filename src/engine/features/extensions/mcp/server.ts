import { mkdirSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import type { McpServerView } from '../../../../protocol/api/extensions'
import { messageOf, Refusal } from '../../../../protocol/errors'
import { stripEscapes } from '../../../../protocol/text'
import { clip } from '../../../../system/clip'
import type { Config } from '../../../config/config'
import { type ServerSpec, targetOf } from '../../../config/plugins/server-specs'
import { redactValues } from '../../../config/secrets/secrets'
import type { Flow } from '../../../config/sign-in/browser'
import type { CallOptions, Connection, Outcome } from './connection'
import { cacheListing, digest, type Listing, type McpTool, NO_TOOLS, readCachedListing } from './listing'
import type { ServerSignIn } from './sign-in'
import { expandVariables } from './variables'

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

export interface ServerOptions {
  env: NodeJS.ProcessEnv
  config: Config
  timing: typeof TIMING
  onChange(): void
}

/** One attempt to have the server running. */
interface Attempt {
  ready: Promise<Connection>
  connection?: Connection
}

const MAX_ERROR_BYTES = 3000

/** A server that is started when first needed, shared by every run, and started again after it dies. */
export class McpServer {
  #status: McpServerView['status'] = 'idle'
  #error?: string
  #failedAt = 0
  #attempt?: Attempt
  #listing?: Listing
  /** Never rejects. */
  #listed?: Promise<unknown>
  #secrets: string[] = []
  #ending: Promise<unknown> = Promise.resolve()
  #closed = false
  #root?: string
  #knowsRoot = false
  #signIn?: ServerSignIn
  #needsSignIn = false

  constructor(
    readonly spec: ServerSpec,
    private readonly cacheFile: string | undefined,
    private readonly options: ServerOptions,
  ) {
    this.#listing = cacheFile ? readCachedListing(cacheFile) : undefined
  }

  get view(): McpServerView {
    const { name, source, plugin } = this.spec
    const { tools, leftOut } = this.known
    const target = this.#conceal(targetOf(this.spec))
    const shown = tools.map(({ parameters, resources, ...tool }) => tool)
    const signIn = this.#needsSignIn ? 'needed' : this.options.config.signIns.has(this.#signInName) ? 'done' : undefined
    return { name, source, plugin, target, signIn, status: this.#status, error: this.#error, tools: shown, leftOut }
  }

  /** As last seen, also by an earlier engine. Starts nothing. */
  get known(): Listing {
    return this.#listing ?? NO_TOOLS
  }

  get isStarted(): boolean {
    return Boolean(this.#attempt)
  }

  get isNew(): boolean {
    return !this.#listing
  }

  /** The best list that there is after a bounded wait, which all callers share. Never rejects. */
  async listing(): Promise<Listing> {
    const { timing } = this.options
    this.#listed ??= this.#briefly(this.start(), this.#listing ? timing.waitForKnown : timing.waitForNew)
    if (this.#status === 'failed' && Date.now() - this.#failedAt > timing.retry) this.start().catch(() => {})
    await this.#listed
    if (!this.#listing && this.#status === 'starting') this.#keep(NO_TOOLS) // So that it holds up the next engine less.
    return this.#listing ?? NO_TOOLS
  }

  /** Makes this the folder that it is told to work in. False if it has already been told another. */
  offerRoot(root: string): boolean {
    if (!this.#knowsRoot) this.#root = root
    return this.#root === root
  }

  /** Resolves once it is running. */
  start(): Promise<Connection> {
    this.#attempt ??= this.#begin()
    return this.#attempt.ready
  }

  async call(tool: McpTool, input: Record<string, unknown>, options: Omit<CallOptions, 'timeout'>): Promise<Outcome> {
    const ready = this.start()
    const attempt = this.#attempt
    const outcome = await (await ready).call(tool, input, { ...options, timeout: this.options.timing.call })
    if (outcome.kind === 'answered') {
      // The person may have signed in from another process.
      this.#needsSignIn = false
      return outcome
    }
    if (outcome.kind === 'lost' || outcome.kind === 'unheard') this.#fail(attempt, outcome.reason)
    return { ...outcome, reason: this.#conceal(outcome.reason) }
  }

  /** The messages of one of its prompts. */
  async prompt(name: string, input: Record<string, string>) {
    const connection = await this.start()
    try {
      return (await connection.prompt(name, input, this.options.timing.start)).messages
    } catch (error) {
      const reason = this.#conceal(connection.explain(error))
      throw new Refusal(`The MCP server "${this.spec.name}" did not give its prompt. ${reason}`)
    }
  }

  async restart(): Promise<void> {
    this.#end()
    await this.start().catch(() => {})
  }

  async signIn(): Promise<Flow> {
    // Its refusal says where to sign in, and for what.
    if (this.spec.url) await this.restart()
    if (!this.#signIn)
      throw new Refusal(this.#error ?? 'Only a server with an address and no Authorization header can be signed in to.')
    const { port, run } = this.#signIn.flow()
    return { port, run: (browser) => run(browser).then(() => this.restart()) }
  }

  async signOut(): Promise<void> {
    await this.options.config.signIns.remove(this.#signInName)
    this.#end()
    this.#become('idle')
  }

  /** By address, so that a project's server cannot get another's tokens by taking its name. */
  get #signInName(): string {
    return `mcp ${digest(this.spec.url ?? '', 32)}`
  }

  /** For good. */
  async close(): Promise<void> {
    this.#closed = true
    this.#end()
    await this.#ending
  }

  #begin(): Attempt {
    let wasTurnedAway = false
    const connect = async () => {
      const { config, env, timing } = this.options
      const [{ Connection }, { ServerSignIn }, inherited] = await Promise.all([
        import('./connection'),
        import('./sign-in'),
        config.commandEnvironment(),
        this.#ending,
      ])
      if (this.#closed || this.#attempt !== attempt) throw new Refusal('It was stopped.')
      // Only the user's own config can hand a provider's key to a server.
      const { filled, secrets } = expandVariables(
        this.spec,
        this.spec.source === 'user' ? { ...env, ...inherited } : inherited,
      )
      this.#secrets = secrets
      if (filled.given.CLAUDE_PLUGIN_DATA) mkdirSync(filled.given.CLAUDE_PLUGIN_DATA, { recursive: true })
      const { url, headers } = filled
      const onNeeded = () => {
        wasTurnedAway = true
        this.#needsSignIn = true
        this.options.onChange()
      }
      if (url && !Object.keys(headers).some((name) => name.toLowerCase() === 'authorization'))
        this.#signIn = new ServerSignIn({ ...filled, url }, this.#signInName, config.signIns, onNeeded)
      const connection: Connection = new Connection(
        filled,
        { ...inherited, ...filled.given, ...filled.env },
        {
          listChanged: () => this.#relist(attempt),
          root: () => {
            this.#knowsRoot = true
            return this.#root
          },
          // While it starts, the request that fails knows the cause better.
          closed: () => this.#status === 'ready' && this.#fail(attempt, connection.explain()),
        },
        this.#signIn,
      )
      attempt.connection = connection
      await connection.open(timing.start)
      this.#keep(await connection.list(timing.start))
      this.#needsSignIn = false
      if (this.#attempt === attempt) this.#become('ready')
      return connection
    }
    const attempt: Attempt = {
      ready: connect().catch((error) => {
        const reason = attempt.connection?.explain(error) ?? messageOf(error)
        this.#needsSignIn = wasTurnedAway
        this.#fail(attempt, reason)
        throw new Refusal(`The MCP server "${this.spec.name}" could not be started. ${this.#conceal(reason)}`)
      }),
    }
    this.#become('starting')
    return attempt
  }

  #relist(attempt: Attempt): void {
    const { timing } = this.options
    const relisted = attempt.ready.then(async (connection) => this.#keep(await connection.list(timing.start)))
    this.#listed = Promise.all([this.#listed, this.#briefly(relisted, timing.waitForKnown)]).then(() => {})
  }

  #briefly(work: Promise<unknown>, wait: number): Promise<unknown> {
    return Promise.race([work.catch(() => {}), delay(wait, undefined, { ref: false })])
  }

  #keep(listing: Listing): void {
    const json = this.options.config.redact(JSON.stringify(listing))
    if (this.#closed || json === JSON.stringify(this.#listing)) return
    this.#listing = JSON.parse(json) as Listing
    if (this.cacheFile) cacheListing(this.cacheFile, this.#listing)
    this.options.onChange()
  }

  #fail(attempt: Attempt | undefined, reason: string): void {
    if (attempt !== this.#attempt) return
    this.#end()
    this.#failedAt = Date.now()
    this.#become('failed', this.#conceal(reason))
  }

  #end(): void {
    const connection = this.#attempt?.connection
    this.#attempt = undefined
    this.#ending = Promise.allSettled([this.#ending, connection?.close()]).then(() => {})
  }

  #become(status: McpServerView['status'], error?: string): void {
    this.#status = status
    this.#error = error
    if (!this.#closed) this.options.onChange()
  }

  #conceal(text: string): string {
    const hidden = redactValues(text, this.#secrets)
    return clip(stripEscapes(this.options.config.redact(hidden)), MAX_ERROR_BYTES)
  }
}
