import type { ClientRequest, IncomingMessage } from 'node:http'

/** Enough for an error body, or for the event that ended a stream. */
const TAIL_BYTES = 64 * 1024
/** An endless line or error body makes no event, so no limit on the reply would catch it. */
const MAX_LINE_BYTES = 20_000_000
const MAX_BODY_BYTES = 200_000_000
/** Every exchange ends with this, so it is made once. */
const CANCELLED = new DOMException('This operation was aborted', 'AbortError')

/**
 * One HTTP request, made for the model library through `fetch`. The library reduces every failure to a sentence, so this
 * keeps the facts. It uses `node:http`, which costs less than Node's `fetch`, has no time limits of its own, and
 * follows no redirect, so a key reaches only the configured address.
 */
export class Exchange {
  response?: IncomingMessage
  /** Why the connection failed or broke, if it did. */
  error?: NodeJS.ErrnoException
  /** The response was ended for its size. */
  oversized = false
  #request?: ClientRequest
  readonly #cancelled = new AbortController()
  #tail: Buffer[] = []
  #tailBytes = 0

  /** For a client that cannot use `fetch`. */
  get signal(): AbortSignal {
    return this.#cancelled.signal
  }

  get sent(): boolean {
    return this.#request !== undefined
  }

  /** The end of the response body so far. */
  get tail(): string {
    return Buffer.concat(this.#tail).toString()
  }

  readonly fetch = async (input: string | URL | Request, init: RequestInit = {}): Promise<Response> => {
    const url = String(input)
    // Importing these would load all of Node's `fetch` as soon as the host starts.
    const http = url.startsWith('https:')
      ? process.getBuiltinModule('node:https')
      : process.getBuiltinModule('node:http')
    if (this.signal.aborted) throw new Error('The request was cancelled')
    const given = Object.fromEntries(init.headers instanceof Headers ? init.headers : new Headers(init.headers))
    // Without this a server may use any compression, and nothing here undoes one.
    const headers = { ...given, 'accept-encoding': 'identity' }
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      this.#request = http.request(url, { method: init.method, headers }, resolve).on('error', (error) => {
        this.error = error
        reject(error)
      })
      this.#request.end(dropLoneSurrogates(String(init.body)))
    })
    this.response = response
    return new Response(this.#bodyOf(response), { status: response.statusCode })
  }

  /** Ends the request if it is still open. What has arrived can still be read. */
  cancel(): void {
    this.#cancelled.abort(CANCELLED)
    if (!this.response?.complete) this.#request?.destroy()
  }

  #bodyOf(response: IncomingMessage): ReadableStream<Uint8Array> {
    let reading = true
    let received = 0
    let lineStart = 0
    return new ReadableStream({
      start: (controller) => {
        response.on('data', (chunk: Buffer) => {
          received += chunk.length
          if (chunk.includes('\n')) lineStart = received
          this.oversized ||= received > MAX_BODY_BYTES || received - lineStart > MAX_LINE_BYTES
          if (this.oversized) response.destroy()
          this.#remember(chunk)
          if (reading) controller.enqueue(chunk)
        })
        response.on('error', (error) => {
          this.error = error
        })
        // A broken body ends like a cut one, because an error would discard the chunks that are still queued.
        response.on('close', () => reading && controller.close())
      },
      cancel: () => {
        reading = false
      },
    })
  }

  #remember(chunk: Buffer): void {
    while (this.#tailBytes > TAIL_BYTES) this.#tailBytes -= this.#tail.shift()?.length ?? 0
    this.#tail.push(chunk)
    this.#tailBytes += chunk.length
  }
}

/**
 * Half of a surrogate pair makes a provider refuse the whole body. The library cleans text, but not arguments or tool
 * definitions. `JSON.stringify` writes such halves, and no other surrogates, as escapes.
 */
function dropLoneSurrogates(json: string): string {
  return json.includes('\\ud') ? json.replace(/(\\\\)|\\ud[89a-f][\da-f]{2}/g, '$1') : json
}
