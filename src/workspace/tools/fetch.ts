import { once } from 'node:events'
import type { Socket } from 'node:net'
import { Readable } from 'node:stream'
import { messageOf, Refusal } from '../../protocol/errors'
import type { ToolResult } from '../../protocol/messages'
import { plural } from '../../protocol/text'
import { portOf } from '../../system/addresses'
import { firstBytes } from '../../system/clip'
import { BODY_BYTES, type Tool, withNotes } from './tool'

const MAX_REDIRECTS = 10
const MAX_DOWNLOAD_BYTES = 2_000_000
const SECONDS = 30
const REDIRECTS = [301, 302, 303, 307, 308]
const HEADERS = { accept: 'text/markdown, text/html;q=0.9, */*;q=0.8', 'user-agent': 'Offshoot' }

export const fetchPage: Tool<'fetch'> = async (input, { request, engine, state, signal }) => {
  const { run, callId } = request
  const connect = async (port: number) => (await import('../commands/ports')).connectToPort(state, port)
  let url = input.url
  let isOwn = request.ownServer ?? false
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const outcome = await get(url, signal, isOwn ? connect : undefined)
    if (!(outcome instanceof URL)) return hops ? { ...outcome, text: `[From ${url}]\n\n${outcome.text}` } : outcome
    isOwn &&= outcome.origin === new URL(url).origin
    url = outcome.href
    if (!/^https?:$/.test(outcome.protocol)) throw new Refusal(`The page redirects to ${url}, which is not on the web.`)
    const refusal = await engine.call('redirect', { run, callId, url, ownServer: isOwn || undefined }, { signal })
    if (refusal !== null) throw new Refusal(`The page redirects to ${url}, which was not fetched. ${refusal}`)
  }
  throw new Refusal(`${input.url} redirects more than ${MAX_REDIRECTS} times.`)
}

/** The page, or where it redirects. Each request has its own time limit, since a person may be asked in between. */
async function get(
  url: string,
  cancel: AbortSignal,
  connect?: (port: number) => Promise<Socket>,
): Promise<ToolResult | URL> {
  const deadline = AbortSignal.timeout(SECONDS * 1000)
  const done = new AbortController()
  try {
    const signal = AbortSignal.any([cancel, deadline, done.signal])
    const response = connect
      ? await getThrough(await connect(portOf(new URL(url))), url, signal)
      : await fetch(url, { redirect: 'manual', headers: HEADERS, signal })
    const location = REDIRECTS.includes(response.status) && response.headers.get('location')
    return location ? new URL(location, url) : await resultOf(response, url)
  } catch (error) {
    const cause = deadline.aborted ? `it took over ${SECONDS} seconds` : messageOf((error as Error).cause ?? error)
    throw new Refusal(`Could not fetch ${url}: ${cause || 'no connection'}`)
  } finally {
    done.abort()
  }
}

/** For a server in the sandbox, since `fetch` cannot be given a connection. */
async function getThrough(socket: Socket, url: string, signal: AbortSignal): Promise<Response> {
  const { get } = await import('node:http')
  const [reply] = await once(get(url, { headers: HEADERS, signal, createConnection: () => socket }), 'response')
  const body = [204, 205, 304].includes(reply.statusCode) ? null : (Readable.toWeb(reply) as ReadableStream)
  return new Response(body, { status: reply.statusCode, headers: reply.headers })
}

async function resultOf(response: Response, url: string): Promise<ToolResult> {
  const type = response.headers.get('content-type') ?? ''
  const bytes = await download(response)
  const source = decodeBody(bytes, type)
  if (/^(image\/(?!svg)|audio|video|application\/pdf)/i.test(type) || source.includes('\0')) {
    throw new Refusal(`it is not text (${type || 'no content type'})`)
  }
  const page = /html/i.test(type) ? (await import('./markdown')).htmlToMarkdown(source, url) : source
  const body = firstBytes(page, BODY_BYTES)
  const status = `HTTP ${response.status}`
  const text = withNotes(
    body.trim(),
    !body.trim() && 'The page has no text.',
    (body !== page || bytes.length >= MAX_DOWNLOAD_BYTES) && 'The page is longer than this. Only its start is shown.',
    !response.ok && `The server answered ${status}.`,
  )
  return { text, isError: !response.ok, details: { summary: response.ok ? plural(bytes.length, 'byte') : status } }
}

async function download(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk)
    size += chunk.length
    if (size >= MAX_DOWNLOAD_BYTES) break
  }
  return Buffer.concat(chunks)
}

function decodeBody(bytes: Buffer, type: string): string {
  const declarations = /html/i.test(type) ? `${type} ${bytes.toString('latin1', 0, 1024)}` : type
  try {
    return new TextDecoder(/charset=["']?([\w-]+)/i.exec(declarations)?.[1]).decode(bytes)
  } catch {
    return bytes.toString() // The declared character set does not exist.
  }
}
