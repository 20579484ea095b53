import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { api } from '../../src/protocol/api'
import { CLOSE } from '../../src/protocol/wire'
import { call, gate } from '../support/model-server'
import { greet } from '../support/remote'
import { skipWithout } from '../support/skip'
import { openServed } from './served'

const calls = Object.entries(api)
const CANNOT = /^This device cannot/
const fieldsOf = ({ input }) => Object.keys(input.shape ?? {})

test('every call has a scope, and one that acts names what it acts on', () => {
  for (const [name, endpoint] of calls) {
    expect(['read', 'stop', 'act', 'owner'], name).toContain(endpoint.scope)
    if (endpoint.scope === 'act') expect(fieldsOf(endpoint).join(' '), name).toMatch(/\b(run|project)\b/)
  }
})

test('every call is refused unpaired, revoked and out of scope', async () => {
  const { world, engine, address, pair, start, settled, call: local, server } = await openServed()
  const [plain, full] = [await start(), await start('go', { mode: 'full' })]
  await Promise.all([settled(plain), settled(full)])
  const [device, revoked, owner] = [await pair(), await pair({ owner: true }), await pair({ owner: true })]
  const { id } = (await local('remoteAccess', {})).devices[1]
  await local('revokeDevice', { id })
  expect(await revoked.closed).toMatchObject({ code: CLOSE.unpaired })

  for (const [name, endpoint] of calls) {
    const frame = { type: 'call', id: 1, name, input: { run: plain, project: world.project, text: 'again' } }
    // In place of a hello, and right behind one that fails.
    for (const hello of [{ ...frame, page: undefined }, { credential: revoked.welcome.credential }]) {
      const stranger = await greet(address, hello, { nextFrame: frame })
      await stranger.closed
      expect(stranger.bytes, name).toBe(0)
    }
    await expect(engine.callAs({ device: id }, name, frame.input), name).rejects.toThrow('not paired')

    const refused = (input) => expect(device.call(name, input), name).rejects.toThrow(CANNOT)
    await refused({ run: plain, project: world.userHome })
    await refused({ run: plain, file: join(world.root, 'out.json') })
    if (endpoint.scope === 'owner') await refused(frame.input)
    if (endpoint.scope !== 'act') continue
    await refused({ ...frame.input, run: full })
    for (const choice of [{ mode: 'full' }, { setup: { mode: 'full' } }, { answer: { kind: 'allow', mode: 'full' } }])
      await refused({ ...frame.input, ...choice })
  }
  expect(server.requests).toHaveLength(2)

  await device.call('stop', { run: full })
  await device.call('send', { run: plain, text: 'again' })
  await owner.call('send', { run: full, text: 'again' })
  await expect.poll(() => server.requests).toHaveLength(4)
})

test('a device gets no secret of the settings, and no full access by default', async () => {
  const mcp = { docs: { url: 'http://127.0.0.1:1/', headers: { authorization: 'sesame' }, enabled: false } }
  const { world, pair } = await openServed({ config: { mode: 'full', mcp, notify: 'http://127.0.0.1:1/sesame' } })
  const device = await pair()
  for (const [name] of calls.filter(([, { scope }]) => scope === 'read'))
    expect(JSON.stringify(await device.call(name, { project: world.project }).catch(String)), name).not.toContain(
      'sesame',
    )
  const input = { project: world.project, text: 'go' }
  await expect(device.call('start', input)).rejects.toThrow('choose another mode')
  await device.call('start', { ...input, mode: 'auto' })
})

test('a device approves what stays in the project and the sandbox, once, and nothing else', async () => {
  skipWithout('sandbox')
  const asks = {
    edit: () => call('write', { path: 'new.txt', content: 'x' }),
    outside: () => call('write', { path: '../outside.txt', content: 'x' }),
    config: () => call('write', { path: '.offshoot/config.json', content: '{}' }),
    secret: () => call('read', { path: '.env' }),
    command: () => call('bash', { command: 'touch ran.txt' }),
    unsandboxed: () => call('bash', { command: 'touch ran.txt', unsandboxed: true }),
  }
  const { world, pair, start, settled } = await openServed({
    files: { '.env': 'TOKEN=abcdefgh12345678' },
    config: { permission: { bash: { 'touch *': 'ask' } } },
    script: ({ first, turn }) => (turn ? 'done' : asks[/do:(\w+)/.exec(first)[1]]()),
  })
  const device = await pair()
  async function approve(what, mode, answer = {}) {
    const run = await start(`do:${what}`, { mode })
    const [{ id }] = (await settled(run)).requests
    await device.call('answer', { run, request: id, answer: { kind: 'allow', ...answer } })
    await settled(run)
  }

  await expect(approve('command', 'ask')).rejects.toThrow('a command outside the sandbox')
  await expect(approve('unsandboxed', 'auto')).rejects.toThrow('a command outside the sandbox')
  for (const what of ['outside', 'config', 'secret']) await expect(approve(what, 'ask'), what).rejects.toThrow(CANNOT)
  for (const remember of ['always', 'conversation'])
    await expect(approve('edit', 'ask', { remember })).rejects.toThrow('from now on')
  expect(['ran.txt', 'new.txt'].filter((name) => existsSync(join(world.project, name)))).toEqual([])

  await approve('edit', 'ask')
  await approve('command', 'auto')
  await expect.poll(() => world.read('new.txt') + world.read('ran.txt')).toBe('x')
})

test('an approval for the sandbox lapses when the mode takes the command out of it', async () => {
  skipWithout('sandbox')
  const busy = gate()
  const { world, pair, start, untilTree, settled, server } = await openServed({
    config: { mode: 'auto', permission: { bash: { 'touch *': 'ask' } }, subagents: { maxRunning: 1 } },
    async script({ first, turn }) {
      if (turn) return 'done'
      if (first.includes('do:touch')) return call('bash', { command: 'touch ran.txt' })
      if (first.includes('do:wait')) return busy.wait.then(() => 'done')
      return call('subagent', { tasks: [{ task: 'do:touch' }, { task: 'do:wait' }] })
    },
  })
  const device = await pair()
  const run = await start()
  const request = await untilTree(run, ({ requests }) => requests[0])
  // The other child has the only slot, so the approved command has to wait.
  await expect.poll(() => server.requests).toHaveLength(3)
  await device.call('answer', { run: request.run, request: request.id, answer: { kind: 'allow' } })
  await device.call('configure', { run, mode: 'ask' })
  busy.open()
  await settled(run)
  expect(existsSync(join(world.project, 'ran.txt'))).toBe(false)
  expect(server.requests.map(({ last }) => last).join()).toContain('the mode has changed')
})
