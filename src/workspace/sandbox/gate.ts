// One command's way out of the sandbox: an HTTP proxy that has the engine judge each connection.
import { lookup } from 'node:dns/promises'
import { setMaxListeners } from 'node:events'
import { Agent } from 'node:http'
import { Agent as SecureAgent } from 'node:https'
import { connect, isIP, type LookupFunction, type Socket } from 'node:net'
import { pipeline } from 'node:stream'
import type { PrepareRequestFunctionOpts, PrepareRequestFunctionResult, Server } from 'proxy-chain'
import { messageOf, Refusal } from '../../protocol/errors'
import { hostAndPort } from '../../protocol/format'
import { plainHost } from '../../system/addresses'
import { smallText } from '../../system/sensitive-paths'
import type { WorkspaceCallbacks } from '../interface'

type Connection = WorkspaceCallbacks['network']
export type JudgeConnection = (
  target: Pick<Connection['params'], 'host' | 'port' | 'addresses'>,
  signal: AbortSignal,
) => Promise<Connection['result']>

const MAX_NOTES = 10
/** Node's own agents would follow the proxy variables a second time. */
const AGENTS = { httpAgent: new Agent(), httpsAgent: new SecureAgent() }

/** The variables that send programs to the proxy at this address, and straight to the run's own servers. */
export function proxyEnvironment(address: string): Record<string, string> {
  const url = `http://${address}`
  const usual = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: 'localhost,127.0.0.1,::1,0.0.0.0' }
  return {
    ...usual,
    ...Object.fromEntries(Object.entries(usual).map(([name, value]) => [name.toUpperCase(), value])),
    npm_config_proxy: url,
    npm_config_https_proxy: url,
    npm_config_noproxy: usual.no_proxy,
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    NODE_USE_ENV_PROXY: '1',
  }
}

export class Gate {
  /** What the model is to be told of connections that were not made. */
  readonly notes = new Set<string>()
  private readonly closing = new AbortController()
  readonly closed = this.closing.signal
  private proxy: Promise<Server> | undefined
  private judging = 0
  private judgingSince = 0
  private judged = 0

  /** `registries` are the hosts that the person's own settings name. */
  constructor(
    private readonly judge: JudgeConnection,
    private readonly registries: string[],
  ) {
    setMaxListeners(0, this.closed)
  }

  /** For how long connections have been held up so far, which is mostly by cards. */
  get waitedMs(): number {
    return this.judged + (this.judging > 0 ? performance.now() - this.judgingSince : 0)
  }

  /** Takes a connection that speaks to a proxy. */
  accept(socket: Socket): void {
    this.own(socket)
    this.proxy ??= this.startProxy()
    void this.proxy.then(({ server }) => server.emit('connection', socket))
  }

  /** Takes a connection that is meant for this port of the machine's own loopback. */
  passOn(socket: Socket, { host, port }: { host: string; port: number }): void {
    this.own(socket)
    socket.allowHalfOpen = true
    this.admit(host, port).then(
      (addresses) =>
        pipeline(socket, connect({ host, port, lookup: only(addresses), allowHalfOpen: true }), socket, () => {}),
      () => socket.destroy(),
    )
  }

  close(): void {
    this.closing.abort()
  }

  private own(socket: Socket): void {
    const end = () => socket.destroy()
    this.closed.addEventListener('abort', end)
    socket.on('error', end).on('close', () => this.closed.removeEventListener('abort', end))
  }

  private async startProxy(): Promise<Server> {
    const { RequestError, Server } = await import('proxy-chain')
    return new Server({
      authRealm: 'Offshoot sandbox',
      prepareRequestFunction: (request) =>
        this.route(request).catch((error) => {
          throw new RequestError(`${messageOf(error)}\n`, error instanceof Refusal ? 403 : 502)
        }),
    })
  }

  private async route({ request, hostname, port, isHttp }: PrepareRequestFunctionOpts) {
    const host = plainHost(hostname)
    if (!host || host.length > 253 || !port) throw new Refusal('That is not the name of a host.')
    const addresses = await this.admit(host, port)
    // Another proxy could read an odd spelling as another host than the one that was judged.
    const target = hostAndPort(host, port)
    request.url = isHttp ? new URL(request.url ?? '').href : target
    const { getProxyForUrl } = await import('proxy-from-env')
    const upstreamProxyUrl = getProxyForUrl(`${isHttp ? 'http' : 'https'}://${target}`)
    if (upstreamProxyUrl) return { ...AGENTS, upstreamProxyUrl }
    if (addresses.length === 0) throw new Error(this.note(`The host ${host} was allowed, but its name was not found.`))
    return { ...AGENTS, dnsLookup: only(addresses) } as PrepareRequestFunctionResult
  }

  /** The addresses that may be used. None if the name is not known here, which leaves it to the person's proxy. */
  private async admit(host: string, port: number): Promise<string[]> {
    const judge = async (addresses: string[]) => {
      const unanswered = () => this.note(`The connection to ${hostAndPort(host, port)} was still waiting for approval.`)
      this.closed.addEventListener('abort', unanswered)
      if (this.judging++ === 0) this.judgingSince = performance.now()
      const outcome = await this.judge({ host, port, addresses }, this.closed).finally(() => {
        this.closed.removeEventListener('abort', unanswered)
        if (--this.judging === 0) this.judged += performance.now() - this.judgingSince
      })
      if ('addresses' in outcome) return outcome.addresses
      throw new Refusal(this.note(`The sandbox blocked a connection to ${hostAndPort(host, port)}. ${outcome.refusal}`))
    }
    // Looking a name up sends it to its owner's server, so a name that the command made up needs leave first.
    if (!isKnownHere(host) && !this.registries.includes(host)) await judge([])
    const found = await lookup(host, { all: true }).catch(() => [])
    return judge([...new Set(found.flatMap(({ address }) => plainHost(address) ?? []))])
  }

  private note(text: string): string {
    if (this.notes.size < MAX_NOTES) this.notes.add(text)
    return text
  }
}

function isKnownHere(host: string): boolean {
  return (
    isIP(host) > 0 || host === 'localhost' || smallText('/etc/hosts').replace(/#.*/g, '').split(/\s+/).includes(host)
  )
}

/** A second look-up could give another address than those that were judged. */
function only(addresses: string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }))
  return (_, options, done) =>
    process.nextTick(() => (options.all ? done(null, all) : done(null, all[0]?.address ?? '', all[0]?.family)))
}
