// The part that all sign-ins share: the person's browser visits the service, which sends it back to a port of ours.
import { createHash, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { messageOf, Refusal } from '../../../protocol/errors'
import { oneLine } from '../../../protocol/text'

const PATH = '/callback'
const WAIT_MS = 10 * 60_000
const REQUEST_MS = 30_000

export interface Browser {
  /** `http://127.0.0.1:PORT`. Any path below it leads back. */
  origin: string
  redirectUri: string
  /** The way back must carry this, as the `state` parameter or at the end of its path. */
  state: string
  /** Resolves with the parameters that the browser came back with, which include a `code`. */
  visit(url: string | URL): Promise<URLSearchParams>
}

export interface Flow {
  /** For a service that takes only one. */
  port?: number
  run(browser: Browser): Promise<void>
}

/** Carries out a sign-in. `show` is given the address that the person has to open. */
export async function signInBy(flow: Flow, show: (url: string) => void, cancelled: AbortSignal): Promise<void> {
  const state = randomText()
  const returned = Promise.withResolvers<URLSearchParams>()
  returned.promise.catch(() => {})
  const server = createServer((request, response) => {
    const url = URL.parse(request.url ?? '', 'http://127.0.0.1')
    const isOurs = url && (url.searchParams.get('state') === state || url.pathname.endsWith(`/${state}`))
    response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' })
    if (!isOurs) return void response.end('This is not the sign-in that Offshoot is waiting for.')
    response.end('You can close this page and go back to Offshoot.', () => returned.resolve(url.searchParams))
  })
  const giveUp = (why: string) => () => returned.reject(new Refusal(why))
  const timer = setTimeout(giveUp('The sign-in was not finished within 10 minutes.'), WAIT_MS)
  cancelled.addEventListener('abort', giveUp('The sign-in was cancelled.'))
  try {
    await once(server.listen(flow.port ?? 0, '127.0.0.1'), 'listening')
    const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
    const visit = async (url: string | URL) => {
      if (!/^https?:$/.test(new URL(url).protocol)) throw new Refusal('Its sign-in page is not a web address.')
      show(new URL(url).href)
      const parameters = await returned.promise
      if (parameters.get('code') && !parameters.has('error')) return parameters
      const why = parameters.get('error_description') ?? parameters.get('error') ?? 'no code came back'
      throw new Refusal(`The sign-in was refused: ${oneLine(why, 300)}`)
    }
    await flow.run({ origin, redirectUri: origin + PATH, state, visit })
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(`The sign-in failed: ${oneLine(messageOf(error), 400)}`)
  } finally {
    clearTimeout(timer)
    server.close().closeAllConnections()
  }
}

export function randomText(): string {
  return randomBytes(32).toString('base64url')
}

/** PKCE: `challenge` goes through the browser, and only who knows `verifier` can use the code that comes back. */
export function proofKey() {
  const verifier = randomText()
  const code_challenge = createHash('sha256').update(verifier).digest('base64url')
  return { verifier, challenge: { code_challenge, code_challenge_method: 'S256' } }
}

/** With a time limit, since a renewal holds up all others. */
export function fetchBriefly(url: string | URL, init?: RequestInit): Promise<Response> {
  return fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) })
}

/** The service said no, as opposed to being out of reach or out of order. */
export class Rejected extends Refusal {}

/** Follows no redirect, so that a token reaches only the address that it is meant for. */
export async function requestJson(url: string, init?: RequestInit): Promise<unknown> {
  const { host } = new URL(url)
  const response = await fetchBriefly(url, { ...init, redirect: 'error' }).catch((error) => {
    throw new Refusal(`${host} could not be reached: ${messageOf(error.cause ?? error)}`)
  })
  const body: unknown = await response.json().catch(() => undefined)
  if (response.ok) return body
  const { error, error_description } = Object(body)
  const said = oneLine(String(error_description ?? error?.message ?? error ?? response.statusText), 300)
  throw new ([400, 401].includes(response.status) ? Rejected : Refusal)(
    `${host} answered HTTP ${response.status}: ${said}`,
  )
}
