import type { IncomingMessage, ServerResponse } from 'node:http'
import { join } from 'node:path'
import sirv from 'sirv'
import icon from '../../resources/icon.png?inline'

const HEADERS = {
  // The rest of the policy is in the page, where this directive would be ignored.
  'content-security-policy': "frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
}

const png = Buffer.from(icon.slice(icon.indexOf(',') + 1), 'base64')
const side = png.readUInt32BE(16)
const manifest = {
  name: 'Offshoot',
  short_name: 'Offshoot',
  start_url: '/',
  display: 'standalone',
  background_color: '#fcfcfb',
  icons: [{ src: '/icon.png', type: 'image/png', sizes: `${side}x${side}` }],
}

/** What makes the page installable. */
const EXTRAS = new Map([
  ['/manifest.webmanifest', { type: 'application/manifest+json', body: JSON.stringify(manifest) as string | Buffer }],
  ['/icon.png', { type: 'image/png', body: png }],
])

/** Serves the files of the window's own page. They hold nothing of the person's, and are all that a stranger can get. */
export function pageHandler(): (request: IncomingMessage, response: ServerResponse) => void {
  // `dev` looks at the disk for each request, so a build or an upgrade under a running server does no harm.
  const files = sirv(join(import.meta.dirname, '../renderer'), { dev: true, etag: true })
  return (request, response) => {
    response.setHeaders(new Map(Object.entries(HEADERS)))
    if (request.method !== 'GET' && request.method !== 'HEAD') return void response.writeHead(405).end()
    const extra = EXTRAS.get(request.url ?? '')
    if (extra) return void response.writeHead(200, { 'content-type': extra.type }).end(extra.body)
    if (!/^\/(index\.html|assets\/\w[\w.-]*)?(\?.*)?$/.test(request.url ?? ''))
      return void response.writeHead(404).end()
    files(request, response)
  }
}
