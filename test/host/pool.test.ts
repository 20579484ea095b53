import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'vite'
import { expect, onTestFinished, test, vi } from 'vitest'
import { HostLost } from '../../src/engine/runtime/hosts/host'
import { gate } from '../support/model-server'
import { needs } from '../support/needs'
import { hostPath, outDir, root } from '../support/paths'
import { skipWithout } from '../support/skip'
import { startRun } from './model-run'
import { openWorkshop, STUBBORN, survivors } from './workshop'

const user = (text) => ({ role: 'user', source: 'person', text })

async function openChat() {
  const { server, model, apiKey, epoch, prompt, idleMs } = await startRun('anthropic-messages')
  const { pool } = openWorkshop()
  const generate = (params, context) => {
    const base = { run: 'a', model, apiKey, epoch, idleMs, reset: false, append: [], extra: [] }
    return pool.hostOf('a').call('generate', { ...base, ...params }, context)
  }
  return { server, pool, generate, opening: { reset: true, prompt, append: [epoch, user('one')] } }
}

test("a host keeps a run's history, without the extras, until the run is released", async () => {
  const { server, pool, generate, opening } = await openChat()
  await generate({ ...opening, extra: [user('aside')] })
  await generate({ append: [user('two')] })
  expect(server.requests.map(({ text }) => text.split(/\s+/))).toEqual([
    ['one', 'aside'],
    ['one', 'two'],
  ])
  const host = pool.hostOf('a')
  pool.release('a')
  expect(pool.hostOf('a')).not.toBe(host)
  await expect(generate({ append: [user('three')] })).rejects.toThrow('no history')
})

test('deltas arrive while the reply streams, merged and complete', async () => {
  const { server, generate, opening } = await openChat()
  const seen = gate()
  async function* text() {
    yield 'first'
    await seen.wait
    yield* Array(500).fill('.')
  }
  server.script = () => ({ text: text() })
  const texts = []
  await generate(opening, { progress: (delta) => delta.text && texts.push(delta.text) && seen.open() })
  expect(texts.join('')).toBe(`first${'.'.repeat(500)}`)
  expect(texts.length).toBeLessThan(400)
})

test('runs share a host until it is full, and one host stays when they have gone', async () => {
  skipWithout('unixProcesses')
  const { pool } = openWorkshop()
  const runs = Array.from({ length: 200 }, (_, index) => `r${index}`)
  for (const run of runs) pool.hostOf(run)
  const pids = [...new Set(runs.map((run) => pool.inspect(run).pid))]
  expect(pids).toHaveLength(2)
  expect(pool.inspect('r0').pid).toBe(pool.inspect('r128').pid)
  for (const run of runs) pool.release(run)
  expect(pool.inspect('r0')).toBeNull()
  await expect.poll(() => survivors(pids)).toHaveLength(1)
})

test("a dedicated host that dies takes its own run's commands with it, and is replaced", async () => {
  skipWithout('unixProcesses')
  const { pool, begin, bash } = openWorkshop({}, { dedicated: () => true })
  const [a, b] = await Promise.all([begin(STUBBORN), begin('echo $$; sleep 600', { run: 'b' })])
  const view = pool.inspect('a')
  expect(view).toMatchObject({ runs: 1, commands: [expect.any(Number)], console: expect.stringContaining('ready') })
  expect(view.rss).toBeGreaterThan(0)
  process.kill(view.pid, 'SIGKILL')
  expect(await a.outcome).toBeInstanceOf(HostLost)
  await expect.poll(() => survivors(a.output)).toEqual([])
  expect(survivors(b.output)).toHaveLength(1)
  expect((await bash('echo again')).text).toMatch(/^again/)
})

test('a host is given up after twenty silent seconds, but not for a jump of the clock', async () => {
  skipWithout('unixProcesses')
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] })
  onTestFinished(() => void vi.useRealTimers())
  const { pool, begin } = openWorkshop()
  const { output, outcome } = await begin(STUBBORN)
  const { pid } = pool.inspect('a')
  process.kill(pid, 'SIGSTOP')
  vi.setSystemTime(Date.now() + 3_600_000)
  vi.advanceTimersByTime(1000)
  expect(pool.inspect('a')).not.toBeNull()
  vi.advanceTimersByTime(19_000)
  expect(await outcome).toMatchObject({ name: 'HostLost', message: expect.stringContaining('did not answer') })
  await expect.poll(() => survivors(`${pid} ${output}`)).toEqual([])
})

test('a host that cannot start says why', async () => {
  const { bash } = openWorkshop({}, { hostPath: join(root, 'no-such-host.js') })
  await expect(bash('true')).rejects.toThrow(/could not start.*no-such-host/s)
})

test.runIf(needs.proc)('a host inherits no keys', async () => {
  const { pool, bash } = openWorkshop({}, { env: { ANTHROPIC_API_KEY: 'made-up', LC_ALL: 'C' } })
  await bash('true')
  const environment = readFileSync(`/proc/${pool.inspect('a').pid}/environ`, 'utf8')
  expect(environment).toContain('LC_ALL=C')
  expect(environment).not.toContain('made-up')
})

test('closing leaves no process, and fails calls', async () => {
  skipWithout('unixProcesses')
  const { pool, begin, bash } = openWorkshop()
  const { output, outcome } = await begin(STUBBORN)
  const { pid } = pool.inspect('a')
  await pool.close()
  expect(survivors(pid)).toEqual([])
  await expect.poll(() => survivors(output)).toEqual([])
  expect(await outcome).toBeInstanceOf(HostLost)
  await expect(bash('true')).rejects.toBeInstanceOf(HostLost)
})

test('when the engine is killed, its host ends its commands, clears up and exits', async () => {
  skipWithout('unixProcesses')
  const bundle = join(outDir, 'test-pool')
  const ssr = join(root, 'src/engine/runtime/hosts/pool.ts')
  await build({ configFile: false, logLevel: 'error', build: { ssr, outDir: bundle } })
  const { project, commandEnv } = openWorkshop()
  const request = { run: 'a', name: 'bash', input: { command: STUBBORN }, cwd: project, env: commandEnv }
  const script = `
    import { HostPool } from ${JSON.stringify(join(bundle, 'pool.js'))}
    const pool = new HostPool({ hostPath: ${JSON.stringify(hostPath)}, env: process.env, dedicated: () => false })
    const progress = (pids) => console.log(pool.inspect('a').pid, pids)
    pool.hostOf('a').call('tool', ${JSON.stringify(request)}, { progress })`
  const env = { ...commandEnv, TMPDIR: project, ELECTRON_RUN_AS_NODE: '1' }
  const engine = spawn(process.execPath, ['--input-type=module', '-e', script], { env })
  onTestFinished(() => void engine.kill('SIGKILL'))
  const [pids] = await once(engine.stdout, 'data')
  expect(survivors(pids)).toHaveLength(4)
  const folders = readdirSync(project).filter((name) => name.startsWith('offshoot-'))
  if (needs.unixFiles) expect(folders.map((name) => statSync(join(project, name)).mode & 0o777)).toEqual([0o700])
  engine.kill('SIGKILL')
  await expect.poll(() => survivors(pids)).toEqual([])
  expect(existsSync(join(project, folders[0]))).toBe(false)
})
