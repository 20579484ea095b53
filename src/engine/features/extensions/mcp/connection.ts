import { resolve } from 'node:path'
import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client'
import { Ajv2020 } from 'ajv/dist/2020'
import { z } from 'zod'
import { version } from '../../../../../package.json'
import { messageOf } from '../../../../protocol/errors'
import { oneLine, sliceWhole, stripEscapes } from '../../../../protocol/text'
import { isRecord } from '../../../../system/documents'
import type { ServerSpec } from '../../../config/plugins/server-specs'
import { aliasOf, type Listing, type McpTool } from './listing'
import { HttpTransport, ProcessTransport, STREAM_BROKE } from './transports'

const MAX_PAGES = 64

/** The library's own schema would refuse a whole list for one bad tool. */
const pageSchema = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() })

export interface CallOptions {
  signal: AbortSignal
  /** Counted from the last sign of progress. */
  timeout: number
  progress(message: string): void
}

/**
 * How a call ended. `refused`: the server said no. `unclear`: no usable answer came. `lost`: nor is the session of use
 * any more. `unheard`: the server had forgotten the session, and so did nothing.
 */
export type Outcome =
  { kind: 'answered'; result: CallToolResult } | { kind: 'refused' | 'unclear' | 'lost' | 'unheard'; reason: string }

/** One session with a server. This module and what it imports are slow to load. */
export class Connection {
  readonly #client = new Client({ name: 'offshoot', version }, { logger: {} })
  readonly #transport: ProcessTransport | HttpTransport

  /** `spec` has its variables filled in. `env` is the whole environment for its command. */
  constructor(
    private readonly spec: ServerSpec,
    env: Record<string, string>,
    events: { toolsChanged(): void; closed(): void },
  ) {
    const { command, args, folder, cwd = '.', url = '', headers } = spec
    this.#transport = command
      ? new ProcessTransport({ command, args, env, cwd: resolve(folder, cwd) })
      : new HttpTransport(url, headers)
    this.#client.setNotificationHandler('notifications/tools/list_changed', events.toolsChanged)
    this.#client.onclose = events.closed
  }

  open(timeout: number): Promise<void> {
    return this.#client.connect(this.#transport, { timeout })
  }

  async list(timeout: number): Promise<Listing> {
    const offered: unknown[] = []
    let params = {}
    for (let page = 0; page < MAX_PAGES && this.#client.getServerCapabilities()?.tools; page++) {
      const { tools, nextCursor } = await this.#client.request({ method: 'tools/list', params }, pageSchema, {
        timeout,
      })
      offered.push(...tools)
      if (!nextCursor) break
      params = { cursor: nextCursor }
    }
    return checkTools(this.spec.name, offered)
  }

  /** Rejects only when cancelled, which the server is told. */
  async call(
    name: string,
    input: Record<string, unknown>,
    { signal, timeout, progress }: CallOptions,
  ): Promise<Outcome> {
    try {
      const result = await this.#client.callTool(
        { name, arguments: input },
        { signal, timeout, resetTimeoutOnProgress: true, onprogress: ({ message }) => message && progress(message) },
      )
      return { kind: 'answered', result }
    } catch (error) {
      signal.throwIfAborted()
      return { kind: this.#kindOf(error), reason: this.explain(error) }
    }
  }

  /** For the person. With no error, why the session ended. */
  explain(error: unknown = 'The connection closed.'): string {
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : ''
    const status = error instanceof SdkHttpError ? `HTTP ${error.status}: ` : ''
    const reason = isTimeout(error) ? 'It did not answer in time.' : status + messageOf(error) + cause
    if (!(this.#transport instanceof ProcessTransport)) return reason
    const { failure, printed } = this.#transport
    return (
      (failure ?? reason) +
      (printed.trim() && !(error instanceof ProtocolError) ? ` It printed:\n${printed.trim()}` : '')
    )
  }

  close(): Promise<void> {
    return this.#transport.close()
  }

  #kindOf(error: unknown): Exclude<Outcome['kind'], 'answered'> {
    if (isTimeout(error)) return 'unclear'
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

function isTimeout(error: unknown): boolean {
  return error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout
}

const MAX_DESCRIPTION = 4000
const MAX_SCHEMA = 64_000
const PARAMETER_NAME = /^[\w.-]{1,64}$/

const offeredSchema = z.object({
  name: z.string({ error: 'It has no name.' }).min(1, 'It has no name.'),
  description: z.string().catch(''),
  inputSchema: z.record(z.string(), z.unknown(), { error: 'Its schema is not an object.' }).default({}),
  annotations: z.object({ readOnlyHint: z.boolean() }).catch({ readOnlyHint: false }),
})

const ajv = new Ajv2020({ strict: false })

/** A provider refuses a whole request for one bad tool, so each is checked here, and mended or left out. */
function checkTools(server: string, offered: unknown[]): Listing {
  const tools = new Map<string, McpTool>()
  const leftOut: Listing['leftOut'] = []
  for (const entry of offered) {
    try {
      const tool = checkTool(server, entry)
      if (tools.has(tool.alias)) throw new Error('An earlier tool has the same name.')
      tools.set(tool.alias, tool)
    } catch (error) {
      const name = isRecord(entry) && typeof entry.name === 'string' ? entry.name : ''
      leftOut.push({ name: oneLine(name, 200) || '(unnamed)', reason: oneLine(messageOf(error), 300) })
    }
  }
  // Some servers list their tools in another order each time, which would spoil the prompt cache.
  return { tools: [...tools.values()].sort((a, b) => (a.alias < b.alias ? -1 : 1)), leftOut }
}

function checkTool(server: string, entry: unknown): McpTool {
  const { data, error } = offeredSchema.safeParse(entry)
  if (error) throw new Error(error.issues[0]?.message)
  const { name, description, inputSchema, annotations } = data
  return {
    name,
    alias: aliasOf(server, name),
    description: sliceWhole(stripEscapes(description), MAX_DESCRIPTION).toWellFormed().trim() || oneLine(name, 200),
    parameters: checkSchema(inputSchema),
    readOnly: annotations.readOnlyHint,
  }
}

/** Providers take no union at the top. Beside `properties` it only narrows them, which the server checks anyway. */
function checkSchema({ $schema, oneOf, anyOf, allOf, ...rest }: Record<string, unknown>): Record<string, unknown> {
  const schema = { type: 'object', properties: {}, ...rest }
  if (JSON.stringify(schema).length > MAX_SCHEMA) throw new Error(`Its schema is over ${MAX_SCHEMA} characters long.`)
  if (schema.type !== 'object' || ((oneOf || anyOf || allOf) && !rest.properties)) {
    throw new Error('Its schema does not describe one object.')
  }
  if (!ajv.validateSchema(schema)) {
    throw new Error(`Its schema is not valid: ${ajv.errorsText(ajv.errors?.slice(0, 1), { dataVar: 'schema' })}.`)
  }
  const odd = Object.keys(schema.properties).find((name) => !PARAMETER_NAME.test(name))
  if (odd !== undefined) throw new Error(`Providers refuse the parameter name "${odd}".`)
  for (const part of partsOf(schema)) {
    if (typeof part.$ref === 'string' && !resolves(schema, part.$ref)) {
      throw new Error(`Its schema refers to ${part.$ref}, which it does not contain.`)
    }
    // OpenAI demands it.
    if (part.type === 'array') part.items ??= {}
  }
  return schema
}

function partsOf(value: unknown): Record<string, unknown>[] {
  if (Array.isArray(value)) return value.flatMap(partsOf)
  return isRecord(value) ? [value, ...Object.values(value).flatMap(partsOf)] : []
}

function resolves(schema: object, reference: string): boolean {
  const [start, ...steps] = decodeURIComponent(reference).split('/')
  const follow = (at: unknown, step: string) => Object(at)[step.replaceAll('~1', '/').replaceAll('~0', '~')]
  return start === '#' && steps.reduce(follow, schema) !== undefined
}
