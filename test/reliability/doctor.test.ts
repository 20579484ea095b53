import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { nodeAgent } from '../acp/delegating'
import { cli, testWorld } from '../support/cli'
import { root } from '../support/paths'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { damageTable, storeOf, withSqlite } from './store-file'

async function doctor(world, ...args) {
  const { code, stdout } = await cli(world, ['doctor', '--json', ...args])
  return { code, stdout, ...Object.fromEntries(JSON.parse(stdout).checks.map((check) => [check.name, check])) }
}

const failed = (detail) => ({ status: 'failed', detail: expect.stringContaining(detail), advice: expect.any(String) })

async function serve(listener) {
  const server = createServer(listener)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { server, url: `http://127.0.0.1:${server.address().port}` }
}

test('a sound setup passes, and no model is asked for anything', async () => {
  skipWithout('sandbox')
  const world = await testWorld()
  const log = join(world.root, 'mock.log')
  world.writeConfig({
    mcp: { tools: nodeAgent([join(root, 'test/extensions/stdio-server.mjs'), log]) },
    acp: { guest: nodeAgent([join(root, 'test/acp/mock-agent.mjs')], { MOCK_LOG: log }) },
  })
  const { code, stdout } = await cli(world, ['doctor'])
  const names = [
    'config',
    'keys',
    'model',
    'store',
    'shell',
    'sandbox',
    'git',
    'server local',
    'mcp tools',
    'agent guest',
  ]
  expect(stdout.trimEnd().split('\n')).toEqual(names.map((name) => expect.stringMatching(`^ok +${name}  `)))
  expect(code).toBe(0)
  expect(world.server.requests).toEqual([])
})

test('each fault is named with what to do, and no key is shown', async () => {
  const world = await testWorld()
  const [down, picky] = [await serve(() => {}), await serve((_, response) => response.writeHead(401).end())]
  down.server.close()
  const provider = world.server.provider()
  world.writeConfig({
    model: 'nonesuch',
    providers: {
      down: { ...provider, baseUrl: down.url },
      picky: { ...provider, baseUrl: picky.url },
      keyless: { ...provider, apiKey: '{env:UNSET_KEY}' },
    },
    mcp: { tools: { command: 'no-such-server' } },
    acp: { guest: { command: 'no-such-agent' } },
  })
  const found = await doctor(world)
  expect(found).toMatchObject({
    code: 1,
    keys: failed('UNSET_KEY'),
    model: failed('nonesuch'),
    'server down': failed('ECONNREFUSED'),
    'server picky': failed('refuses the key'),
    'mcp tools': failed('no-such-server'),
    'agent guest': failed('no-such-agent'),
  })
  expect(found.stdout).not.toContain(world.server.key)
})

test("an untrusted project's servers are not started", async () => {
  const config = { mcp: { own: { command: 'touch', args: ['started'] } } }
  const world = await testWorld({ files: { '.offshoot/config.json': JSON.stringify(config) } })
  expect(await doctor(world)).toMatchObject({ code: 0, config: { status: 'warning' } })
  expect(() => world.read('started')).toThrow('ENOENT')
  expect(await doctor(world, '--trust')).toMatchObject({ code: 1, 'mcp own': { status: 'failed' } })
})

test('a broken config and a newer or damaged store are reported and left alone', async () => {
  const world = await testWorld()
  await cli(world, ['list'])
  writeFiles(world.home, { 'config.json': '{\n  "mode": "reckless"\n}' })
  const setFormat = (format) => withSqlite(storeOf(world), (sqlite) => sqlite.pragma(`user_version = ${format}`))
  setFormat(99)
  expect(await doctor(world)).toMatchObject({ code: 1, config: failed('config.json:2'), store: failed('newer') })

  setFormat(1)
  damageTable(storeOf(world), 'messages')
  const before = readFileSync(storeOf(world))
  expect(await doctor(world)).toMatchObject({ code: 1, store: failed('damaged') })
  expect(readFileSync(storeOf(world)).equals(before)).toBe(true)
})
