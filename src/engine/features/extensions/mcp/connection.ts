import { AsyncLocalStorage } from 'node:async_hooks'
import { basename, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { isDeepStrictEqual } from 'node:util'
import {
  type CallToolResult,
  Client,
  type ElicitRequest,
  type ElicitResult,
  type GetPromptResult,
  ProtocolError,
  type RequestOptions,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client'
import { z } from 'zod'
import { version } from '../../../../../package.json'
import { messageOf } from '../../../../protocol/errors'
import { sliceWhole, stripEscapes } from '../../../../protocol/text'
import type { ServerSpec } from '../../../config/plugins/server-specs'
import { aliasOf, type Listing, type McpTool, readPrompts } from './listing'
import { type ServerSignIn, SignInNeeded } from './sign-in'
import { checkTools } from './tool-check'
import { HttpTransport, ProcessTransport, STREAM_BROKE } from './transports'

const MAX_PAGES = 64
const MAX_INSTRUCTIONS = 4000
/** The longest that a timer can wait. */
const NO_TIMEOUT = 2 ** 31 - 1
const TOO_SLOW = 'It did not answer in time.'

/** The library's own schemas would refuse a whole list for one bad entry. */
const pageSchema = z.looseObject({ nextCursor: z.string().nullish() })
const FIELD_OF_LIST = {
  'tools/list': 'tools',
  'prompts/list': 'prompts',
  'resources/list': 'resources',
  'resources/templates/list': 'resourceTemplates',
}

export interface CallOptions {
  signal: AbortSignal
  /** Counted from the last sign of progress. */
  timeout: number
  progress(message: string): void
  /** Puts the server's question to the person. */
  ask(request: ElicitRequest['params'], signal: AbortSignal): Promise<ElicitResult>
}

/**
 * How a call ended. `refused`: the server said no. `unclear`: no usable answer came. `lost`: nor is the session of use
 * any more. `unheard`: the server had forgotten the session, and so did nothing.
 */
export type Outcome =
  { kind: 'answered'; result: CallToolResult } | { kind: 'refused' | 'unclear' | 'lost' | 'unheard'; reason: string }

type Ask = CallOptions['ask']

interface Events {
  listChanged(): void
  /** The server asks which folder it is to work in. */
  root(): string | undefined
  closed(): void
}

/** One session with a server. This module and what it imports are slow to load. */
export class Connection {
  #client: Client
  #transport: ProcessTransport | HttpTransport
  #closed = false
  /** One for each call under way. */
  readonly #askers = new Set<Ask>()
  readonly #currentAsker = new AsyncLocalStorage<Ask>()

  /** `spec` has its variables filled in. `env` is the whole environment for its command. */
  constructor(
    private readonly spec: ServerSpec,
    private readonly env: Record<string, string>,
    private readonly events: Events,
    private readonly signIn?: ServerSignIn,
  ) {
    this.#client = this.#newClient('legacy')
    this.#transport = this.#newTransport()
  }

  /**
   * The handshake of the older revisions goes first, since many of their servers hang or exit on any other first request.
   * A server that refuses it is asked again as 2026-07-28 has it.
   */
  async open(timeout: number): Promise<void> {
    try {
      await this.#client.connect(this.#transport, { timeout })
    } catch (error) {
      const refused = error instanceof SdkHttpError ? [400, 404].includes(error.status) : error instanceof ProtocolError
      if (!refused) throw error
      await this.#transport.close()
      if (this.#closed) throw error
      this.#client = this.#newClient('auto')
      this.#transport = this.#newTransport()
      await this.#client.connect(this.#transport, { timeout })
    }
  }

  async list(timeout: number): Promise<Listing> {
    const has = this.#client.getServerCapabilities() ?? {}
    const [offered, prompts] = await Promise.all([
      has.tools ? this.#all('tools/list', { timeout }) : [],
      // Its tools are of use without them.
      has.prompts ? this.#all('prompts/list', { timeout }).catch(() => []) : [],
    ])
    const { tools, leftOut } = checkTools(this.spec.name, offered)
    const added = has.resources ? resourceTools(this.spec.name) : []
    const instructions = sliceWhole(stripEscapes(this.#client.getInstructions() ?? ''), MAX_INSTRUCTIONS)
    return {
      tools: [...tools, ...added.filter(({ alias }) => !tools.some((tool) => tool.alias === alias))],
      leftOut,
      prompts: readPrompts(prompts),
      instructions: instructions.toWellFormed().trim(),
    }
  }

  prompt(name: string, input: Record<string, string>, timeout: number): Promise<GetPromptResult> {
    return this.#client.getPrompt({ name, arguments: input }, { timeout })
  }

  /** Rejects only when cancelled, which the server is told. */
  async call(tool: McpTool, input: Record<string, unknown>, options: CallOptions): Promise<Outcome> {
    const { signal, timeout, progress } = options
    // The library's clock would also run while the person thinks about a question.
    const overdue = new AbortController()
    const ended = new AbortController()
    let questions = 0
    const clock = setTimeout(() => questions || overdue.abort(TOO_SLOW), timeout)
    const ask: Ask = async (request, withdrawn) => {
      questions++
      try {
        return await options.ask(request, AbortSignal.any([withdrawn, ended.signal]))
      } finally {
        questions--
        if (!ended.signal.aborted) clock.refresh()
      }
    }
    const request: RequestOptions = {
      signal: AbortSignal.any([signal, overdue.signal]),
      timeout: NO_TIMEOUT,
      onprogress({ message }) {
        clock.refresh()
        if (message) progress(message)
      },
    }
    this.#askers.add(ask)
    try {
      return { kind: 'answered', result: await this.#currentAsker.run(ask, () => this.#send(tool, input, request)) }
    } catch (error) {
      signal.throwIfAborted()
      if (overdue.signal.aborted) return { kind: 'unclear', reason: this.explain(TOO_SLOW) }
      return { kind: this.#kindOf(error), reason: this.explain(error) }
    } finally {
      clearTimeout(clock)
      this.#askers.delete(ask)
      ended.abort()
    }
  }

  /** For the person. With no error, why the session ended. */
  explain(error: unknown = 'The connection closed.'): string {
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : ''
    const status = error instanceof SdkHttpError ? `HTTP ${error.status}: ` : ''
    const reason = isTimeout(error) ? TOO_SLOW : status + messageOf(error) + cause
    if (!(this.#transport instanceof ProcessTransport)) return reason
    const { failure, printed } = this.#transport
    return (
      (failure ?? reason) +
      (printed.trim() && !(error instanceof ProtocolError) ? ` It printed:\n${printed.trim()}` : '')
    )
  }

  close(): Promise<void> {
    this.#closed = true
    return this.#transport.close()
  }

  #newTransport(): ProcessTransport | HttpTransport {
    const { command, args, folder, cwd = '.', url = '', headers } = this.spec
    return command
      ? new ProcessTransport({ command, args, env: this.env, cwd: resolve(folder, cwd) })
      : new HttpTransport(url, headers, this.signIn)
  }

  #newClient(mode: 'legacy' | 'auto'): Client {
    const { listChanged, closed } = this.events
    const watch = { autoRefresh: false, debounceMs: 0, onChanged: listChanged }
    const client = new Client(
      { name: 'offshoot', version },
      {
        logger: {},
        capabilities: { roots: {}, elicitation: { form: {}, url: {} } },
        versionNegotiation: { mode },
        // From 2026-07-28 on, a server tells of changes only to a client that subscribes.
        listChanged: { tools: watch, prompts: watch },
      },
    )
    client.setNotificationHandler('notifications/tools/list_changed', listChanged)
    client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) => {
      // Over stdio, the older revisions do not say which call a question belongs to.
      const current = this.#currentAsker.getStore()
      const ask = current && this.#askers.has(current) ? current : [...this.#askers].at(-1)
      return ask?.(params, mcpReq.signal) ?? { action: 'cancel' }
    })
    client.setRequestHandler('roots/list', () => {
      const root = this.events.root()
      return { roots: root ? [{ uri: pathToFileURL(root).href, name: basename(root) }] : [] }
    })
    client.onclose = closed
    return client
  }

  /** Every page of a list. A cursor that comes round again ends it. */
  async #all(method: keyof typeof FIELD_OF_LIST, options: RequestOptions): Promise<unknown[]> {
    const pages = new Map<string | undefined, unknown[]>()
    let cursor: string | undefined
    while (pages.size < MAX_PAGES && !pages.has(cursor)) {
      const page = await this.#client.request({ method, params: cursor ? { cursor } : {} }, pageSchema, options)
      const entries = z.array(z.unknown()).parse(page[FIELD_OF_LIST[method]])
      const isRepeat = [...pages.values()].some((earlier) => isDeepStrictEqual(earlier, entries))
      if (isRepeat && entries.length) break
      pages.set(cursor, entries)
      cursor = page.nextCursor || undefined
    }
    return [...pages.values()].flat()
  }

  async #send(tool: McpTool, input: Record<string, unknown>, options: RequestOptions): Promise<CallToolResult> {
    if (!tool.resources) return this.#client.callTool({ name: tool.name, arguments: input }, options)
    if (tool.resources === 'read') {
      const { contents } = await this.#client.readResource({ uri: String(input.uri) }, options)
      return { content: contents.map((resource) => ({ type: 'resource', resource })) }
    }
    const lists = await Promise.all([
      this.#all('resources/list', options),
      this.#all('resources/templates/list', options).catch(() => []),
    ])
    const lines = lists.flat().map((entry) => {
      const { uri, uriTemplate, name, description } = Object(entry)
      return [uri ?? uriTemplate, name, description].filter(Boolean).join(' · ')
    })
    return { content: [{ type: 'text', text: lines.join('\n') || 'It lists no resources.' }] }
  }

  #kindOf(error: unknown): Exclude<Outcome['kind'], 'answered'> {
    if (isTimeout(error)) return 'unclear'
    if (error instanceof SignInNeeded) return 'refused'
    if (error instanceof SdkHttpError) {
      // The standard says 404 for a forgotten session; many servers say 400.
      if ([400, 404].includes(error.status) && this.#client.transport?.sessionId) return 'unheard'
      return error.status < 500 ? 'refused' : 'unclear'
    }
    const unreadable = error instanceof SdkError && error.code === SdkErrorCode.InvalidResult
    if (unreadable) return 'unclear'
    return error instanceof ProtocolError && error.code !== STREAM_BROKE ? 'refused' : 'lost'
  }
}

/** As tools, resources come under the same rules, approvals and limits as all else that a server does. */
function resourceTools(server: string): McpTool[] {
  const tool = (resources: 'list' | 'read', name: string, description: string, properties: object): McpTool => {
    const parameters = { type: 'object', properties, required: Object.keys(properties) }
    return { name, alias: aliasOf(server, name), description, parameters, readOnly: true, resources }
  }
  return [
    tool('list', 'list_resources', "Lists this server's resources and URI templates.", {}),
    tool('read', 'read_resource', "Reads one of this server's resources.", { uri: { type: 'string' } }),
  ]
}

function isTimeout(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout
}
