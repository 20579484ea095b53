import { setTimeout as delay } from 'node:timers/promises'
import { isJSONRPCRequest, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { Refusal } from '../../../../protocol/errors'

const FAREWELL_MS = 500
/** An error code of our own, which no server sends. */
export const STREAM_BROKE = -39_001

type Send = StreamableHTTPClientTransport['send']

/** Streamable HTTP. Left to itself, the library waits out the time-out of a request whose stream has ended unanswered. */
export class HttpTransport extends StreamableHTTPClientTransport {
  constructor(url: string, headers: Record<string, string>) {
    const address = URL.parse(url)
    if (!address || !/^https?:$/.test(address.protocol))
      throw new Refusal('Its url must start with http:// or https://.')
    super(address, { requestInit: { headers } })
  }

  override send(...[message, options]: Parameters<Send>): ReturnType<Send> {
    if (!isJSONRPCRequest(message)) return super.send(message, options)
    const error = { code: STREAM_BROKE, message: 'The connection broke before it answered.' }
    // The client ignores this if the answer came first.
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error })
    return super.send(message, { ...options, onRequestStreamEnd })
  }

  /** Lets the server drop the session, if it is quick to. */
  override async close(): Promise<void> {
    await Promise.race([this.terminateSession().catch(() => {}), delay(FAREWELL_MS, undefined, { ref: false })])
    await super.close()
  }
}
