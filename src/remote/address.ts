// Where the server listens, and under which names it lets itself be reached.
import { X509Certificate } from 'node:crypto'
import { readFileSync } from 'node:fs'
import type { IncomingHttpHeaders } from 'node:http'
import { isIP } from 'node:net'
import { hostname } from 'node:os'
import { createSecureContext } from 'node:tls'
import { messageOf, Refusal } from '../protocol/errors'
import type { Settings } from '../protocol/settings'

export type ListenOptions = Omit<Settings['remote'], 'enabled'>

const withoutBrackets = (host: string) => host.replace(/^\[(.*)\]$/, '$1')

function isLoopback(host: string): boolean {
  const name = withoutBrackets(host).toLowerCase()
  return name === 'localhost' || name === '::1' || (isIP(name) === 4 && name.startsWith('127.'))
}

function readTls(certFile: string | undefined, keyFile: string | undefined) {
  if (!certFile && !keyFile) return undefined
  if (!certFile || !keyFile) throw new Refusal('Give both a certificate and its private key.')
  try {
    const tls = { cert: readFileSync(certFile), key: readFileSync(keyFile) }
    createSecureContext(tls)
    return tls
  } catch (error) {
    throw new Refusal(`The certificate ${certFile} with the key ${keyFile} cannot be used: ${messageOf(error)}`)
  }
}

function readPublicUrl(text: string | undefined): URL | undefined {
  if (!text) return undefined
  const url = URL.parse(text)
  if (!url || !(url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname))))
    throw new Refusal(`The public address ${text} must start with https://, since it is reached beyond this computer.`)
  if (url.href !== `${url.origin}/`) throw new Refusal(`Give the public address without a path, as ${url.origin}`)
  return url
}

/** Refuses options that would put the page on a network without TLS. */
export function checkAddress(options: ListenOptions) {
  const host = withoutBrackets(options.host)
  const tls = readTls(options.cert, options.key)
  const publicUrl = readPublicUrl(options.publicUrl)
  if (!tls && !isLoopback(host)) {
    throw new Refusal(
      `Serving on ${host || 'every address'} needs TLS. Give a certificate and its key, or stay on 127.0.0.1 behind a tunnel such as ssh -L or Tailscale.`,
    )
  }
  const certificate = tls && new X509Certificate(tls.cert)
  const scheme = tls ? 'https' : 'http'

  /** The origin that a `Host` header stands for, if it is ours. Any port will do, since `ssh -L` may change it. */
  function originOf(header = ''): string | undefined {
    if (publicUrl && URL.parse(`${publicUrl.protocol}//${header}`)?.href === publicUrl.href) return publicUrl.origin
    const url = URL.parse(`${scheme}://${header}`)
    if (!url || url.href !== `${url.origin}/`) return undefined
    const name = withoutBrackets(url.hostname)
    const isCertified = isIP(name) ? certificate?.checkIP(name) : certificate?.checkHost(name)
    return isLoopback(name) || name === host.toLowerCase() || isCertified ? url.origin : undefined
  }

  return {
    host,
    tls,
    /** A foreign name that resolves to us is how a web page would get at the server. */
    allowsHost: (headers: IncomingHttpHeaders) => !!originOf(headers.host),
    /** Only our own page may open a socket. Some tunnels rewrite `Host`, but none rewrites `Origin`. */
    allowsSocket({ host, origin }: IncomingHttpHeaders): boolean {
      const own = originOf(host)
      return !!own && !!origin && (origin === own || origin === publicUrl?.origin)
    },
    /** What links begin with. */
    linkTo(port: number): string {
      if (publicUrl) return publicUrl.origin
      const certified = /DNS:([\w.-]+)/.exec(certificate?.subjectAltName ?? '')?.[1]
      const name = ['0.0.0.0', '::', ''].includes(host) ? (certified ?? hostname()) : host
      return new URL(`${scheme}://${isIP(name) === 6 ? `[${name}]` : name}:${port}`).origin
    },
  }
}
