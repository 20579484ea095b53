import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { MAX_RESULT_BYTES } from '../../src/protocol/limits'
import { needs } from '../support/needs'
import { openWorkshop } from './workshop'

async function serve(routes, address = '127.0.0.1') {
  const visited = []
  const server = createServer((request, response) => {
    visited.push(request.url)
    routes[request.url](response)
  })
  await once(server.listen(0, address), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return { base: `http://${address}:${server.address().port}`, visited }
}

const page =
  (type, body, status = 200) =>
  (response) =>
    response.writeHead(status, { 'content-type': type }).end(body)
const to = (location) => (response) => response.writeHead(302, { location }).end()

test('turns HTML into Markdown, in its own character set and with whole links', async () => {
  const html =
    '<meta charset="iso-8859-1"><script>no</script><h1>Café</h1><a href="b">a_b</a><table><tr><td>1<td>2</table>'
  const { base } = await serve({ '/a': page('text/html', Buffer.from(html, 'latin1')) })
  const { text } = await openWorkshop().tool('fetch', { url: `${base}/a` })
  expect(text).toBe(`# Café\n\n[a_b](${base}/b)\n\n| 1 | 2 |`)
})

test('goes through a configured proxy, except to this machine and the hosts in NO_PROXY', async () => {
  const { base } = await serve({ '/a': page('text/plain', 'direct') })
  const proxy = createServer((_request, response) => response.end('proxied'))
  proxy.on('connect', (_request, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    proxy.emit('connection', socket)
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => proxy.close().closeAllConnections())
  const { tool } = openWorkshop({}, { env: { HTTP_PROXY: `127.0.0.1:${proxy.address().port}`, NO_PROXY: '127.0.0.2' } })
  expect((await tool('fetch', { url: 'http://docs.invalid/' })).text).toBe('proxied')
  expect((await tool('fetch', { url: `${base}/a` })).text).toBe('direct')
  if (!needs.secondLoopback) return
  const exempt = await serve({ '/a': page('text/plain', 'exempt') }, '127.0.0.2')
  expect((await tool('fetch', { url: `${exempt.base}/a` })).text).toBe('exempt')
})

test('has every redirect judged before following it', async () => {
  const { base, visited } = await serve({
    '/a': to('/b'),
    '/b': to('/c'),
    '/loop': to('/loop'),
    '/data': to('data:,x'),
  })
  const redirect = ({ url }) => (url.endsWith('/c') ? 'Denied by a rule.' : null)
  const { tool } = openWorkshop({}, { handlers: { redirect } })
  const get = (path) => tool('fetch', { url: base + path })
  expect(await get('/a')).toMatchObject({ isError: true, text: expect.stringContaining('Denied by a rule.') })
  expect(visited).toEqual(['/a', '/b'])
  expect((await get('/loop')).text).toContain('more than 10 times')
  expect((await get('/data')).text).toContain('not on the web')
})

test('cuts an endless page, and reports errors, binary content and cancelling', async () => {
  const abort = new AbortController()
  const { base } = await serve({
    '/endless': (response) => response.write('😀'.repeat(1e6)),
    '/missing': page('text/plain', 'Nothing here', 404),
    '/zip': page('application/zip', 'PK\0'),
    '/silent': () => abort.abort(),
  })
  const { tool } = openWorkshop()
  const get = (path) => tool('fetch', { url: base + path }, { signal: abort.signal })
  const { text } = await get('/endless')
  expect(text).toMatch(/^(😀)+\n\n\[The page is longer/)
  expect(Buffer.byteLength(text)).toBeLessThan(MAX_RESULT_BYTES)
  expect(await get('/missing')).toMatchObject({ isError: true, text: expect.stringMatching(/Nothing here.*404/s) })
  expect((await get('/zip')).text).toContain('not text')
  expect((await get('/silent')).text).toBe('Cancelled.')
})
