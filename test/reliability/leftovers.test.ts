import { describe, expect, test } from 'vitest'
import { stage, taskOf, tasks } from '../delegation/stage'
import { openWorkshop } from '../host/workshop'
import { startCli, testWorld } from '../support/cli'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { descriptorsOf, hostsOf, kill, processesOf } from './processes'

/** Two helpers that ignore hang-up and terminate, one of them as a background job. */
const STUBBORN = {
  calls: [false, true].map((background) => ({
    name: 'bash',
    input: { command: "trap '' HUP TERM; nohup sleep 600 >/dev/null 2>&1 & wait", background },
  })),
}
const PARTS = {
  go: call('subagent', { task: 'child', tools: ['bash', 'subagent'] }),
  child: call('subagent', { tasks: tasks('grandchild', 'queued') }),
  grandchild: STUBBORN,
}
const config = { mode: 'full', subagents: { maxRunning: 1 } }
const helpersOf = (world) => processesOf(world).filter(({ command }) => command.startsWith('sleep 600'))

describe.runIf(needs.proc)('nothing is left', () => {
  test('of a grandchild after Stop all, and queued children never start', async () => {
    const app = await stage({ parts: PARTS, config })
    await expect.poll(() => helpersOf(app.world)).toHaveLength(2)
    await app.call('stop', { run: app.root })
    await expect.poll(() => processesOf(app.world)).toEqual([expect.objectContaining({ parent: process.pid })])
    expect(app.requestsOf('queued')).toEqual([])
  })

  test.each([
    ['is told to quit', ({ child }) => child.kill('SIGTERM')],
    ['is killed', ({ child }) => child.kill('SIGKILL')],
    [
      'is killed together with its host',
      ({ child }, [host]) => {
        for (const signal of ['SIGSTOP', 'SIGKILL']) for (const pid of [host.pid, child.pid]) kill(pid, signal)
      },
    ],
  ])('when the engine %s', async (_, end) => {
    const world = await testWorld({ config, script: (request) => PARTS[taskOf(request)] })
    const command = startCli(world, ['run', 'go'])
    await expect.poll(() => helpersOf(world)).toHaveLength(2)
    end(command, hostsOf(world))
    try {
      await expect.poll(() => processesOf(world)).toEqual([])
    } finally {
      for (const { pid } of processesOf(world)) kill(pid)
    }
  })

  test('of the terminals of 200 commands, some failing and some cancelled', async () => {
    const { pool, bash, project } = openWorkshop()
    await bash('true')
    const { pid } = pool.inspect('a')
    const before = descriptorsOf(pid)
    const kinds = [
      () => bash('echo fine'),
      () => bash('no-such-program'),
      () => bash('true', { cwd: `${project}/gone` }),
      () => {
        const cancelling = new AbortController()
        return bash('echo up; sleep 600', { signal: cancelling.signal, progress: () => cancelling.abort() })
      },
    ]
    for (let round = 0; round < 10; round++) await Promise.all(Array.from({ length: 20 }, (_, n) => kinds[n % 4]()))
    await expect.poll(() => descriptorsOf(pid)).toBeLessThanOrEqual(before)
  })

  test('in the engine of the hosts that it has lost', async () => {
    const { pool, bash, begin } = openWorkshop()
    await bash('true')
    const before = descriptorsOf(process.pid)
    for (const run of ['b', 'c', 'd']) {
      const { outcome } = await begin('echo up; sleep 600', { run })
      kill(pool.inspect(run).pid)
      await outcome
      pool.release(run)
    }
    await bash('true')
    await expect.poll(() => descriptorsOf(process.pid)).toBeLessThanOrEqual(before)
  })
})
