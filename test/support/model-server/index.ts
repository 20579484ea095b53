import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text as readText } from 'node:stream/consumers'
import { anthropic } from './anthropic'
import { gemini } from './gemini'
import { openaiCompletions } from './openai-completions'
import { openaiResponses } from './openai-responses'
import { play } from './play'
import { PromptCache } from './prompt-cache'
import { toRequest } from './request'
import { checkPrompt, parseBody } from './rules'
import type { Answer, Api, Dialect, HttpError, Options, Request, Script, Usage } from './types'

export type { Api, Reply, Request, Script } from './types'

export const APIS: Api[] = ['anthropic-messages', 'openai-completions', 'openai-responses', 'google-generative-ai']

const PRICES = {
  m: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 },
  cheap: { input: 0.3, output: 1.5, cacheRead: 0.03, cacheWrite: 0.375 },
}

/** A reply that calls one tool. */
export const call = (name: string, input: unknown = {}): Answer => ({ calls: [{ name, input }] })

/** Holds a script, or a stream, until the test opens it. */
export function gate() {
  // Playwright may run on Node 20, which has no `Promise.withResolvers`.
  let open = () => {}
  const wait = new Promise<void>((resolve) => {
    open = resolve
  })
  return { wait, open: () => open() }
}

/** Starts a loopback server that answers as `script` says, and refuses what the real APIs refuse. */
export async function startModelServer(script: Script, options: Options = {}) {
  const server = new ModelServer(script, options)
  await server.listen()
  return server
}

export class ModelServer {
  script: Script
  url = ''
  readonly key = `test-key-${randomUUID()}`
  /** Every readable request in order of arrival, refused ones included. */
  readonly requests: Request[] = []
  /** Those for titles, which come at no fixed place among the others and are answered by `options.title`. */
  readonly titleRequests: Request[] = []
  /** Each 400 that the test did not ask for, and each error that the script threw. */
  readonly violations: string[] = []
  inFlight = 0
  peakInFlight = 0

  #options: Options
  #dialects: Dialect[]
  #cache = new PromptCache()
  #waiters = new Set<(request: Request) => void>()
  #http = createServer({ keepAliveTimeout: 0 }, (incoming, response) => this.#route(incoming, response))

  constructor(script: Script, options: Options) {
    this.script = script
    this.#options = options
    this.#dialects = [anthropic(options), openaiCompletions(), openaiResponses(), gemini()]
  }

  async listen() {
    await once(this.#http.listen(0, '127.0.0.1'), 'listening')
    this.url = `http://127.0.0.1:${(this.#http.address() as AddressInfo).port}`
  }

  /** An entry for `providers` in config.json, with the models `m` and `cheap`. */
  provider(api: Api = 'anthropic-messages', modelOverrides: object = {}) {
    const model = { contextWindow: 200_000, maxTokens: 8192, reasoning: false }
    return {
      api,
      baseUrl: this.url + this.#dialects.find((dialect) => dialect.api === api)?.basePath,
      ...(this.#options.keyless ? {} : { apiKey: this.key }),
      models: Object.entries(PRICES).map(([id, cost]) => ({ ...model, cost, ...modelOverrides, id })),
    }
  }

  /** The usage reported so far, by model. */
  ledger() {
    const ledger: Record<string, Usage> = {}
    for (const { model, usage } of [...this.requests, ...this.titleRequests]) {
      if (!usage) continue
      ledger[model] ??= { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }
      for (const kind of Object.keys(usage) as (keyof Usage)[]) ledger[model][kind] += usage[kind]
    }
    return ledger
  }

  /** The first past or future request that matches. */
  async until(matches: (request: Request) => unknown): Promise<Request> {
    return (
      this.requests.find(matches) ??
      new Promise((resolve) => {
        const waiter = (request: Request) => {
          if (matches(request) && this.#waiters.delete(waiter)) resolve(request)
        }
        this.#waiters.add(waiter)
      })
    )
  }

  /** Destroys open sockets. Throws if there were violations. */
  async close() {
    const closed = new Promise((resolve) => this.#http.close(resolve))
    this.#http.closeAllConnections()
    await closed
    if (this.violations.length > 0) throw new Error(`The model server saw violations:\n${this.violations.join('\n')}`)
  }

  async #route(incoming: IncomingMessage, response: ServerResponse) {
    if (incoming.method === 'GET' && incoming.url === '/v1/models') {
      return sendJson(response, 200, {
        object: 'list',
        data: Object.keys(PRICES).map((id) => ({ id, object: 'model' })),
      })
    }
    const dialect = this.#dialects.find(({ path }) => path.test(incoming.url ?? ''))
    if (!dialect) return sendJson(response, 404, { error: { message: `No such path: ${incoming.url}` } })

    this.peakInFlight = Math.max(this.peakInFlight, ++this.inFlight)
    const closed = new Promise<void>((resolve) =>
      response.once('close', () => {
        this.inFlight--
        resolve()
      }),
    )
    try {
      await this.#answer(dialect, incoming, response, closed)
    } catch (error) {
      // A client may hang up while it is still sending.
      if (!incoming.complete) return
      const message = error instanceof Error ? error.message : String(error)
      this.violations.push(`${dialect.api}: ${message}`)
      if (response.headersSent) response.destroy()
      else sendError(response, dialect, { status: 400, message })
    }
  }

  async #answer(dialect: Dialect, incoming: IncomingMessage, response: ServerResponse, closed: Promise<void>) {
    const { headers, url = '' } = incoming
    const raw = await readText(incoming)
    const body = parseBody(raw)
    const prompt = dialect.read(body, url)
    const request = toRequest({ api: dialect.api, body, raw, headers, closed }, prompt)
    const isForTitle = request.system.startsWith('You write the title')
    const serial = (isForTitle ? this.titleRequests : this.requests).push(request)
    if (!isForTitle) for (const waiter of this.#waiters) waiter(request)

    if (!this.#options.keyless && dialect.key(headers) !== this.key) {
      return sendError(response, dialect, {
        status: 401,
        message: `Incorrect API key provided: ${dialect.key(headers)}`,
      })
    }
    dialect.check(body, prompt)
    checkPrompt(prompt)
    const cache = this.#cache.lookUp(request, prompt.blocks)
    const { contextWindow } = this.#options
    const limit = typeof contextWindow === 'object' ? contextWindow[request.model] : contextWindow
    if (limit && cache.tokens > limit) return sendError(response, dialect, dialect.overflow(cache.tokens, limit))

    if (body.max_tokens === 0) {
      const { input, cacheRead, cacheWrite } = cache.usage
      request.usage = { ...cache.usage, output: 0 }
      const usage = { input_tokens: input, cache_read_input_tokens: cacheRead, cache_creation_input_tokens: cacheWrite }
      return sendJson(response, 200, { content: [], stop_reason: 'max_tokens', usage: { ...usage, output_tokens: 0 } })
    }
    const reply = await (isForTitle ? (this.#options.title?.(request) ?? { status: 503 }) : this.script(request))
    if (reply === undefined) throw new Error(`The script has no reply to: ${request.last.slice(0, 200)}`)
    const answer = typeof reply === 'string' ? { text: reply } : reply
    if ('status' in answer) sendError(response, dialect, answer)
    else await play(answer, { dialect, request, response, cache, serial })
  }
}

function sendError(response: ServerResponse, dialect: Dialect, error: HttpError) {
  const message = error.message ?? STATUS_CODES[error.status] ?? 'Overloaded'
  sendJson(response, error.status, dialect.errorBody({ ...error, message }), error.headers)
}

function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body))
}
