import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { heldStream, reportsIn, stage, statuses, tasks } from '../delegation/stage'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { needs } from '../support/needs'
import { hostsOf, kill, processesOf } from './processes'

const never = new Promise(() => {})
const hostOf = async (app, id) => (await app.call('process', { run: app.key(id) })).pid
const children = (...names) => [call('subagent', { tasks: tasks(...names) }), 'all read']
const reportsOf = (app) => reportsIn(app.requestsOf('go').at(-1).last)

describe.runIf(needs.proc)('a lost host', () => {
  test('hands on its runs: a stream starts again, and a command is reported as unknown and not repeated', async () => {
    const command = "trap '' HUP TERM; echo ran >> marks; sleep 600"
    const parts = { go: children('writer', 'runner'), runner: [call('bash', { command }), ({ last }) => last] }
    const app = await stage({ parts, config: { mode: 'full' } })
    await app.actor('writer').reply({ text: heldStream('half', never) })
    await app.streams('s1')
    await expect.poll(() => app.world.read('marks')).toBe('ran\n')

    kill(await hostOf(app, 's1'))
    await app.actor('writer').reply('whole')
    expect(statuses(await app.settled(app.root))).toEqual(['completed', 'completed', 'completed'])
    expect(reportsOf(app)).toEqual([expect.stringMatching(/\nwhole\n/), expect.stringContaining('Outcome unknown')])
    expect(app.world.read('marks')).toBe('ran\n')
    await expect.poll(() => processesOf(app.world)).toEqual([expect.objectContaining({ parent: process.pid })])
    expect(app.world.read('../user/.offshoot/logs/offshoot.log')).toContain('ended (signal 9)')
  })

  test('that hangs is ended, and its runs go on', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
    onTestFinished(() => void vi.useRealTimers())
    const app = await stage({ parts: { go: children('writer') } })
    await app.actor('writer').reply({ text: heldStream('half', never) })
    await app.streams('s1')
    const hung = await hostOf(app, 's1')
    kill(hung, 'SIGSTOP')
    vi.advanceTimersByTime(20_000)
    await app.actor('writer').reply('whole')
    expect(statuses(await app.settled(app.root))).toEqual(['completed', 'completed'])
    await expect.poll(() => hostsOf(app.world).map(({ pid }) => pid)).not.toContain(hung)
  })

  test('fails only the run that keeps killing hosts, with the reason', async () => {
    const end = gate()
    const parts = {
      go: children('killer', ...Array(7).fill('neighbour')),
      neighbour: () => end.wait.then(() => 'fine'),
    }
    const app = await stage({ parts })
    await expect.poll(() => app.requestsOf('neighbour')).toHaveLength(7)
    const failed = app.reaches('s1', 'failed')
    const asked = () => app.actor('killer').asked()
    for (let request = await asked(); request.closed; request = await Promise.race([asked(), failed])) {
      kill(await hostOf(app, 's1'))
      await request.closed
    }
    expect((await failed).reason).toMatch(/lost its process 3 times.*signal 9/)

    end.open()
    expect(statuses(await app.settled(app.root))).toEqual(['completed', 'failed', ...Array(7).fill('completed')])
    expect(reportsOf(app)[0]).toContain('lost its process')
    await expect.poll(() => hostsOf(app.world)).toHaveLength(1)
  })
})

test('a run whose host cannot start fails with the cause', async () => {
  const app = await connect(await testWorld(), { hostPath: '/no/such/host.js' })
  const { runs } = await app.settled(await app.start())
  expect(runs).toMatchObject([{ status: 'failed', reason: expect.stringMatching(/could not start.*no\/such/s) }])
})
