import { resolve } from 'node:path'
import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client'
import { z } from 'zod'
import { version } from '../../../../../package.json'
import { messageOf } from '../../../../protocol/errors'
import type { ServerSpec } from '../../../config/plugins/server-specs'
import { HttpTransport, STREAM_BROKE } from './http-transport'
import type { Listing } from './listing'
import { ProcessTransport } from './process-transport'
import { vetTools } from './vetting'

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
    return vetTools(this.spec.name, offered)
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
