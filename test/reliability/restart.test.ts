import { describe, expect, test } from 'vitest'
import { count, heldStream, reportsIn, statuses, taskOf } from '../delegation/stage'
import { cli, cliJson, startCliInTerminal, testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { APIS, call } from '../support/model-server'
import { needs } from '../support/needs'
import { kill, processesOf } from './processes'
import { integrityOf, storeOf, withSqlite } from './store-file'

const never = new Promise(() => {})
const bash = (command) => ({ name: 'bash', input: { command } })

/** Runs the command on a terminal, where requests stay open, until `reached` resolves. Then kills it outright. */
async function crash(world, reached, args = []) {
  const terminal = startCliInTerminal(world, ['run', ...args, 'go'])
  await reached(terminal)
  kill(processesOf(world).find(({ parent }) => parent === process.pid).pid)
  await terminal.exitCode
  await expect.poll(() => processesOf(world)).toEqual([])
  expect(integrityOf(world)).toBe('ok')
}

async function reopen(world) {
  const app = await connect(world)
  const [{ key }] = (await app.call('overview', {})).conversations
  return { ...app, root: key }
}

describe.runIf(needs.proc)('after a hard kill', () => {
  test('the tree is as it was, and the parent gets the true outcome of each child, resumed or stopped', async () => {
    let crashed = false
    const jobs = ['finished', 'streaming', 'blocked', 'asking', 'queued'].map((task) => ({ task, label: task }))
    const parts = {
      go: ({ turn }) => (turn ? 'end' : call('subagent', { tasks: [jobs[0], jobs[2], jobs[3], jobs[1], jobs[4]] })),
      finished: () => 'finished early',
      blocked: ({ turn }) => (turn ? 'approved' : call('write', { path: '.env', content: 'A=1' })),
      asking: ({ turn, last }) => (turn ? last : call('ask_user', { question: 'Which colour?' })),
      streaming: () => (crashed ? 'streamed again' : { text: heldStream('half', never) }),
      queued: () => 'dequeued',
    }
    const script = (request) => parts[taskOf(request)](request)
    const world = await testWorld({ script, config: { subagents: { maxRunning: 1 } } })
    const before = await connect(world, { warm: false })
    await crash(world, async () => {
      await world.server.until((request) => taskOf(request) === 'streaming')
      const [{ key }] = (await before.call('overview', {})).conversations
      await before.untilTree(key, ({ requests }) => requests.length === 2)
      await before.engine.close()
    }, ['--mode', 'auto', '--model', 'cheap'])

    crashed = true
    const app = await reopen(world)
    const paused = await app.tree(app.root)
    expect(statuses(paused)).toEqual(['paused', 'completed', 'paused', 'paused', 'paused', 'paused'])
    await app.call('resume', { run: app.root })
    const { requests } = await app.settled(app.root)
    expect(requests).toEqual(paused.requests)
    const from = (name) => requests.find(({ label }) => label === name)
    await app.answer(from('asking'), { kind: 'text', text: 'Teal' })
    await app.call('stop', { run: from('blocked').run })

    expect(await app.settled(app.root)).toMatchObject({ mode: 'auto', requests: [] })
    const last = world.server.requests.at(-1)
    expect(last.model).toBe('cheap')
    const expected = [/completed.*finished early/s, /cancelled/, /completed.*Teal/s, /streamed again/, /dequeued/]
    expect(reportsIn(last.last)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)))
    expect(world.server.requests.filter((request) => taskOf(request) === 'finished')).toHaveLength(1)
  })

  test('a budget holds, with what was spent before', async () => {
    const spend = { ...call('ls'), usage: { output: 40_000 } }
    let crashed = false
    const world = await testWorld({ script: ({ turn }) => (turn === 1 && !crashed ? { fault: 'hang' } : spend) })
    await crash(world, () => world.server.until(({ turn }) => turn === 1), ['--budget', '1'])
    crashed = true
    expect(await cli(world, ['resume'])).toMatchObject({ code: 3 })
    expect(world.server.requests.map(({ turn }) => turn)).toEqual([0, 1, 1])
  })

  test('a request that was in flight is charged as an estimate, once, and can use up the budget', async () => {
    const world = await testWorld({ script: () => ({ text: heldStream('word'.repeat(5000), never) }) })
    const storedOutput = (sqlite) => sqlite.prepare("SELECT data ->> '$.inFlight.spend.output' FROM runs").pluck().get()
    await crash(world, async () => {
      await world.server.until(() => true)
      await expect.poll(() => withSqlite(storeOf(world), storedOutput)).toBe(5000)
    }, ['--budget', '0.05'])

    const diedBy = Date.now()
    const charged = await cliJson(world, 'usage')
    const app = await reopen(world)
    const [{ spans }] = await app.call('timeline', { run: app.root })
    expect(spans.at(-1).kind, 'the time after the kill is not work').toBe('paused')
    expect(spans.at(-1).from).toBeLessThanOrEqual(diedBy)
    expect(charged).toMatchObject({ estimated: 1, output: 5000 })
    expect(charged.input / (world.server.requests[0].raw.length / 4)).toBeCloseTo(1, 0)
    expect(await cli(world, ['resume'])).toMatchObject({ code: 3 })
    expect(await cliJson(world, 'usage')).toMatchObject({ estimated: 1, costUsd: charged.costUsd })
    expect(world.server.requests).toHaveLength(1)
  })

  test.each([
    ['resumed', APIS[0]],
    ['sent a message', APIS[1]],
    ['stopped', APIS[2]],
    ['forked', APIS[3]],
    ['compacted', APIS[0]],
  ])('a run with calls finished, under way, unapproved and cut off can be %s (%s)', async (action, api) => {
    let crashed = false
    const calls = [
      bash('echo quick >> marks'),
      bash("trap '' HUP TERM; echo slow >> marks; sleep 600"),
      bash('touch unapproved'),
      { name: 'subagent', input: { task: 'child' } },
    ]
    const script = (request) => {
      if (crashed) return 'done'
      if (taskOf(request) === 'go') return { calls }
      return { calls: [bash('echo never >> marks')], text: heldStream('\n\n', never) }
    }
    const world = await testWorld({ api, script, config: { permission: { bash: { '*': 'allow', 'touch *': 'ask' } } } })
    const before = await connect(world, { warm: false })
    await crash(world, async (terminal) => {
      await terminal.see('Allow?')
      await world.server.until((request) => taskOf(request) === 'child')
      await expect.poll(() => world.read('marks')).toContain('slow')
      const [{ key }] = (await before.call('overview', {})).conversations
      await before.until(async () => (await before.history(key)).some(({ role }) => role === 'result'))
      await before.engine.close()
    })

    crashed = true
    const app = await reopen(world)
    let run = app.root
    if (action === 'resumed') await app.call('resume', { run })
    if (action === 'stopped') await app.call('stop', { run })
    if (action === 'compacted') await app.call('compact', { run })
    if (action === 'forked') run = await app.call('fork', { run, note: 'Go on' })
    if (action === 'stopped' || action === 'sent a message') await app.call('send', { run, text: 'Go on' })
    for (const request of (await app.settled(run)).requests) await app.answer(request, { kind: 'deny' })
    await app.untilTree(run, ({ runs }) => runs[0].status === 'completed')

    const next = world.server.requests.find(({ messages }) => messages.some(({ role }) => role === 'tool'))
    const idOf = (index) => next.messages.find(({ calls }) => calls?.length).calls[index].id
    const resultOf = (index) => next.messages.find(({ callId }) => callId === idOf(index)).text
    expect(resultOf(0)).toContain('Exit code 0')
    expect(resultOf(1)).toMatch(action === 'forked' ? /Do not repeat/ : /Outcome unknown/)
    expect(count(next.text, 'Outcome unknown')).toBeLessThanOrEqual(1)
    expect(world.read('marks').split('\n').sort()).toEqual(['', 'quick', 'slow'])
    expect(() => world.read('unapproved')).toThrow('ENOENT')
  })
})
