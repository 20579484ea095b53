import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer, get } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import * as fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { applyPatch, CLOSE, MAX_FRAME_BYTES, makePatch } from '../../src/protocol/wire'
import { checkAddress } from '../../src/remote/address'
import { startNotifying } from '../../src/remote/notify'
import { cli, cliJson, startCli, testWorld } from '../support/cli'
import { connect, openApp } from '../support/engine'
import { call, gate } from '../support/model-server'
import { codeOf, greet, openSocket } from '../support/remote'
import { skipWithout } from '../support/skip'
import { openServed } from './served'

test('`offshoot serve` prints only a link, and a revocation from another process ends the connection', async () => {
  skipWithout('unixProcesses')
  const world = await testWorld()
  const serving = startCli(world, ['serve', '--port', '0'])
  await expect.poll(() => serving.output.stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#pair=[\w-]{43}\n$/)
  const link = serving.output.stdout.trim()
  const device = await greet(link, { code: codeOf(link) })
  expect(device.welcome).toMatchObject({ owner: false, project: world.project })

  const another = (await cli(world, ['pair', '--owner'])).stdout.trim()
  expect((await greet(another, { code: codeOf(another) })).welcome.owner).toBe(true)
  const [{ id }] = await cliJson(world, 'devices')
  expect(await cli(world, ['revoke', id])).toMatchObject({ code: 0 })
  expect(await device.closed).toMatchObject({ code: CLOSE.unpaired })

  serving.child.kill('SIGTERM')
  expect(await serving.done).toMatchObject({ code: 0, stdout: `${link}\n` })
})

test('a link works once and for ten minutes, secrets are stored hashed, and guessing is barred', async () => {
  const { world, address, newCode } = await openServed()
  const [code, late, barred] = [await newCode(), await newCode(), await newCode()]
  const both = await Promise.all([greet(address, { code }), greet(address, { code })])
  const [{ credential }, ...others] = both.flatMap(({ welcome }) => welcome ?? [])
  expect(others).toEqual([])
  for (const name of readdirSync(world.home).filter((name) => name.includes('.db')))
    for (const secret of [credential, late])
      expect(readFileSync(join(world.home, name), 'latin1')).not.toContain(secret)

  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 10 * 60_000 + 1)
  const expired = await greet(address, { code: late }).finally(() => clock.mockRestore())
  expect((await expired.closed).reason).toContain('older than 10 minutes')

  await Promise.all(Array.from({ length: 10 }, (_, guess) => greet(address, { code: `guess${guess}` })))
  expect(await (await greet(address, { code: barred })).closed).toMatchObject({ code: CLOSE.tooMany })
  const pages = await Promise.all(Array.from({ length: 17 }, () => greet(address, { credential })))
  expect(pages.filter(({ welcome }) => welcome)).toHaveLength(15)
})

test('foreign names and origins, other files and large frames are refused', async () => {
  const { address, pair } = await openServed()
  const status = async (path, headers = {}) =>
    (await once(get(address, { path, headers, agent: false }), 'response'))[0].resume().statusCode
  expect(await status('/manifest.webmanifest')).toBe(200)
  expect(await status('/manifest.webmanifest', { host: 'elsewhere.example' })).toBe(403)
  for (const path of ['/../main/cli.js', '/assets/../../main/cli.js', '/%2e%2e/main/cli.js', '/.inputs', '/%'])
    expect(await status(path), path).toBe(404)
  for (const origin of ['http://elsewhere.example', 'http://127.0.0.1:1', 'null', undefined])
    await expect(once(openSocket(address, { origin }), 'open'), origin).rejects.toThrow('403')

  expect((await greet(address, { name: 'x'.repeat(5000) })).welcome).toBeUndefined()
  const device = await pair()
  device.socket.send(Buffer.alloc(MAX_FRAME_BYTES + 1))
  expect([1006, 1009]).toContain((await device.closed).code)
})

test('beyond loopback it needs TLS, from a certificate or a tunnel', async () => {
  const local = { host: '127.0.0.1', port: 0 }
  for (const host of ['0.0.0.0', '::', '', '192.0.2.1', '127.example'])
    expect(() => checkAddress({ ...local, host }), host).toThrow('needs TLS')
  expect(() => checkAddress({ ...local, publicUrl: 'http://box.example' })).toThrow('https://')
  const tunnel = checkAddress({ ...local, publicUrl: 'https://box.example' })
  expect(tunnel.linkTo(1)).toBe('https://box.example')
  for (const host of ['box.example', '127.0.0.1:1'])
    expect(tunnel.allowsSocket({ host, origin: 'https://box.example' })).toBe(true)
  expect(tunnel.allowsSocket({ host: 'box.example', origin: 'http://box.example' })).toBe(false)

  const { root } = await testWorld()
  const [cert, key] = [join(root, 'cert.pem'), join(root, 'key.pem')]
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=box -addext'.split(' ')
  const names = 'subjectAltName=DNS:box.example,IP:127.0.0.1'
  execFileSync('openssl', [...request, names, '-out', cert, '-keyout', key], { stdio: 'ignore' })
  const everywhere = checkAddress({ host: '0.0.0.0', port: 0, cert, key })
  expect(everywhere.linkTo(8)).toBe('https://box.example:8')
  expect(['box.example:8', 'other.example:8'].map((host) => everywhere.allowsHost({ host }))).toEqual([true, false])
  const { address, pair } = await openServed({}, { cert, key })
  expect(address).toMatch(/^https:/)
  expect((await pair({}, { ca: readFileSync(cert) })).welcome).toBeDefined()
})

test('an action that is sent twice acts once, and the first answer wins', async () => {
  const script = ({ turn }) => (turn ? 'done' : call('ask_user', { question: 'Which?' }))
  const { world, address, pair, settled, server, call: local } = await openServed({ script })
  const first = await pair({ page: 'one' })
  const input = { project: world.project, text: 'go' }
  const run = await first.call('start', input, 7)
  first.socket.terminate()
  const again = await greet(address, { page: 'one', credential: first.welcome.credential })
  expect(await again.call('start', input, 7)).toBe(run)
  expect((await local('overview', {})).conversations).toHaveLength(1)

  const [{ id }] = (await settled(run)).requests
  const answer = (client, text) => client.call('answer', { run, request: id, answer: { kind: 'text', text } })
  await answer(again, 'the red one')
  await answer(await pair(), 'the blue one')
  await expect.poll(() => server.requests.at(-1).last).toBe('The person answered: the red one')
})

test('a reader gets only the new end of a streaming reply', async () => {
  const [more, end] = [gate(), gate()]
  async function* words() {
    yield 'one '
    await more.wait
    yield 'two'
    await end.wait
  }
  const { start, until, call: local } = await openApp({ script: () => ({ text: words() }) })
  const run = await start()
  const read = (streamed) => local('transcript', { run, streamed }).then((view) => view.streaming?.text && view)
  const { cursor } = await until(() => read())
  more.open()
  expect((await until(() => read(cursor))).streaming.text).toBe('two')
  expect((await read({ ...cursor, id: 'an earlier reply' })).streaming.text).toBe('one two')
  end.open()
})

test('a patch rebuilds any text, and costs only the entries that changed', () => {
  const texts = fc.string({ unit: fc.constantFrom('{', 'a', 'b', '}') })
  fc.assert(
    fc.property(texts, texts, (before, after) => applyPatch(before, makePatch(before, after)) === after),
    { seed: 1 },
  )
  const list = Array.from({ length: 200 }, (_, key) => ({ key, spend: { usd: 0 } }))
  const patch = makePatch(JSON.stringify(list), JSON.stringify(list.with(90, { key: 90, spend: { usd: 1 } })))
  expect(JSON.stringify(patch).length).toBeLessThan(100)
})

test('`notify` is told once of a request that waits unseen and of the end, and gets none of the work', async () => {
  const posts = []
  const ntfy = createServer(async (request, response) => {
    posts.push({ url: request.url, ...request.headers, body: await text(request) })
    response.end()
  })
  await once(ntfy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void ntfy.close())
  const { world, engine, address, start, settled, answer } = await openServed({
    config: { notify: `http://me:word@127.0.0.1:${ntfy.address().port}/topic` },
    script: ({ turn }) => (turn ? 'heliotrope' : call('ask_user', { question: 'Is it heliotrope?' })),
  })
  // The second engine sees the same store, but the person is at its window.
  let looks = 0
  onTestFinished(startNotifying((await connect(world)).engine, { isWatched: () => ++looks > 0 }, expect.fail))
  const run = await start('heliotrope')
  const [request] = (await settled(run)).requests
  const now = Date.now
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + 6000)
  onTestFinished(() => clock.mockRestore())
  looks = 0
  await expect.poll(() => looks).toBeGreaterThan(0)
  expect(posts).toEqual([])

  onTestFinished(startNotifying(engine, { isWatched: () => false }, expect.fail))
  await expect.poll(() => posts).toHaveLength(1)
  const click = `${address}/#open=${run}`
  expect(posts[0]).toMatchObject({ url: '/topic', title: 'Offshoot: A question needs you', click })
  expect(posts[0].authorization).toBe(`Basic ${btoa('me:word')}`)
  await answer(request, { kind: 'text', text: 'yes' })
  await expect.poll(() => posts.slice(1).map(({ title }) => title)).toEqual(['Offshoot: The work is done'])
  expect(JSON.stringify(posts)).not.toContain('heliotrope')
})
