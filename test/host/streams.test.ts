import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { Duplex } from 'node:stream'
import { build } from 'vite'
import { expect, onTestFinished, test } from 'vitest'
import { outDir, root } from '../../build/paths.js'
import { HostLost } from '../../src/engine/runtime/hosts/host'
import { Transport } from '../../src/engine/runtime/hosts/transport'
import { skipWithout } from '../support/skip'
import { openWorkshop, STUBBORN, survivors } from './workshop'

test('a workspace works over stdin and stdout, serves no model, and ends its commands with the stream', async () => {
  skipWithout('unixProcesses')
  const bundle = join(outDir, 'test-stdio')
  const ssr = join(root, 'test/host/stdio-workspace.ts')
  await build({ configFile: false, logLevel: 'error', ssr: { external: true }, build: { ssr, outDir: bundle } })
  const { project, commandEnv, at, bytes } = openWorkshop({ 'a.txt': 'needle', 'b.txt': 'needle' })
  const env = { ...commandEnv, ELECTRON_RUN_AS_NODE: '1' }
  const child = spawn(process.execPath, [join(bundle, 'stdio-workspace.js')], { env })
  onTestFinished(() => void child.kill())
  const transport = new Transport({
    onData() {},
    onClose() {},
    onBroken: (why) => transport.peer.close(new Error(why)),
  })
  const { peer } = transport
  peer.serve({ readable: ({ paths }) => paths.map((path) => path === at('a.txt')), process: () => null })
  transport.attach(Duplex.from({ readable: child.stdout, writable: child.stdin }))
  const tool = (name, input, context) => {
    const request = { run: 'a', callId: 'c', name, input, cwd: project, path: at(input.path ?? '.'), env: commandEnv }
    return peer.call('tool', request, context)
  }

  await tool('write', { path: 'new.txt', content: 'grüße 🌱' })
  expect(String(bytes('new.txt'))).toBe('grüße 🌱')
  expect((await tool('grep', { pattern: 'needle' })).text).toBe('a.txt:1:needle')
  await expect(peer.call('generate', {})).rejects.toThrow('There is no method generate')

  const pids = await new Promise((progress) => tool('bash', { command: STUBBORN }, { progress }))
  expect(survivors(pids)).toHaveLength(3)
  child.stdin.end()
  await once(child, 'exit')
  await expect.poll(() => survivors(pids)).toEqual([])
})

const frame = (fields) => JSON.stringify(`${JSON.stringify(fields)}\n`)

test.each([
  ['it is not JSON', JSON.stringify('Welcome!\n')],
  ['it is no frame', frame(null)],
  ['it is too long', `'x'.repeat(2 ** 27 + 1)`],
  ['it calls a method that does not exist', frame({ type: 'call', id: 1, method: 'constructor' })],
  [
    'process.pid',
    frame({ type: 'call', id: 1, method: 'process', params: { run: 'a', id: 1, pid: 'x', alive: false } }),
  ],
  ['tool.text', frame({ type: 'result', id: 1, value: { text: 5 } })],
  ['tool: ', frame({ type: 'progress', id: 1, value: {} })],
])('a host that sends a bad frame is ended: %s', async (reason, source) => {
  skipWithout('unixProcesses')
  const { at } = openWorkshop({
    'host.cjs': `const socket = require('net').connect(process.argv[2])
      socket.once('data', () => socket.write(${source}))`,
  })
  const { pool, bash } = openWorkshop({}, { hostPath: at('host.cjs') })
  const outcome = bash('true').catch((error) => error)
  const { pid } = pool.inspect('a')
  expect(await outcome).toBeInstanceOf(HostLost)
  expect((await outcome).message).toContain(`sent a bad frame (${reason}`)
  await expect.poll(() => survivors(pid)).toEqual([])
})
