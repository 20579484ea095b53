import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { createServer as createTlsServer } from 'node:tls'
import { gzipSync } from 'node:zlib'
import { describe, expect, onTestFinished, test } from 'vitest'
import { cli, testWorld } from '../support/cli'
import { hasOpenssl } from '../support/needs'
import { events, startRawRun, startRun } from './model-run'

const ANSWER = events({ choices: [{ delta: { content: 'ok' }, finish_reason: 'stop' }] })
/** Unlike 127.0.0.1, this is not exempt from a proxy. */
const BEHIND_PROXY = '127.0.0.2'

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return server.address().port
}

const relay = (socket, port) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {})

/** A world whose model server is reached over TLS, with a certificate of its own making. */
async function secureWorld(host) {
  const world = await testWorld()
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(world.root, name))
  const options = `req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:${host}`
  execFileSync('openssl', [...options.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' })
  const identity = { key: readFileSync(key), cert: readFileSync(cert) }
  const port = await listen(createTlsServer(identity, (socket) => relay(socket, new URL(world.server.url).port)))
  world.writeConfig({ providers: { local: { ...world.server.provider(), baseUrl: `https://${host}:${port}` } } })
  return { world, cert, port }
}

describe.runIf(hasOpenssl())('over HTTPS', () => {
  test('an unknown authority is refused with the way to trust it, which works @slow', async () => {
    const { world, cert } = await secureWorld('127.0.0.1')
    expect(await cli(world, ['run', 'hi'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('NODE_EXTRA_CA_CERTS'),
    })
    expect(world.server.requests).toEqual([])
    world.env.NODE_EXTRA_CA_CERTS = cert
    expect(await cli(world, ['run', 'hi'])).toMatchObject({ code: 0, stdout: 'ok\n' })
  })

  test('requests go through HTTPS_PROXY with its password, and its refusal is named', async () => {
    const { world, cert, port } = await secureWorld(BEHIND_PROXY)
    const proxy = createServer().on('connect', ({ headers }, socket) => {
      if (headers['proxy-authorization'] !== `Basic ${btoa('me:secret')}`) return socket.end('HTTP/1.1 407 Who\r\n\r\n')
      socket.write('HTTP/1.1 200 OK\r\n\r\n')
      relay(socket, port)
    })
    const address = `127.0.0.1:${await listen(proxy)}`
    Object.assign(world.env, { NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: `http://me:secret@${address}` })
    expect(await cli(world, ['run', 'hi'])).toMatchObject({ code: 0, stdout: 'ok\n' })
    world.env.HTTPS_PROXY = `http://me:mistyped@${address}`
    const { stderr } = await cli(world, ['run', 'hi'])
    expect(stderr).toContain('HTTPS_PROXY')
    expect(stderr).not.toContain('mistyped')
  })
})

test('asks for an uncompressed reply, and names one that is compressed anyway', async () => {
  const run = await startRawRun('openai-completions', 200, { 'content-encoding': 'gzip' }, gzipSync(ANSWER))
  expect((await run.step()).failure).toEqual({ kind: 'fatal', message: expect.stringContaining('compressed') })
  expect(run.received[0].headers['accept-encoding']).toBe('identity')
})

test('a kept connection that the server has dropped costs one attempt', async () => {
  const used = new Set()
  const server = createServer(({ socket }, response) => {
    if (used.has(socket)) return socket.destroy()
    used.add(socket)
    response.end(ANSWER)
  })
  const run = await startRun('openai-completions')
  run.model.baseUrl = `http://127.0.0.1:${await listen(server)}`
  const kinds = []
  for (let count = 0; count < 3; count++) {
    kinds.push((await run.step()).failure?.kind)
    await new Promise(setImmediate)
  }
  expect(kinds).toEqual([undefined, 'transient', undefined])
})
