import { expect, test } from 'vitest'
import { cli, testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { count, stage } from './stage'

const WARNING = 'Repeating it will not help'
const files = { a: 'one', b: 'two' }
const read = (path) => ({ name: 'read', input: { path } })
const bash = (command) => call('bash', { command })
const stuck = { calls: [read('a')] }
const play = (go, parts = {}) => stage({ files, config: { mode: 'full' }, parts: { go, ...parts } })
const firstWarned = (requests) => requests.findIndex(({ last }) => last.includes(WARNING))

test.each([
  ['one call', 1, stuck],
  ['a failing call', 1, { calls: [read('missing')] }],
  ['a cycle', 2, ({ turn }) => ({ calls: [read('ab'[turn % 2])] })],
  ['a batch in any order', 1, ({ turn }) => ({ calls: [...(turn % 2 ? 'aab' : 'ba')].map(read) })],
  [
    'arguments in any order',
    1,
    ({ turn }) => call('read', turn % 2 ? { path: 'a', limit: 5 } : { limit: 5, path: 'a' }),
  ],
  ['a result that differs only in times', 1, bash('echo "failed in 0.$$s (duration_ms: $$) at $(date +%T)"')],
  ['a command with a rising timeout', 1, ({ turn }) => call('bash', { command: 'cat a', timeoutSeconds: 10 + turn })],
  ['a look at subagents when there are none', 1, call('subagents', { action: 'list' })],
])('a conversation that repeats %s is told once, and then asks the person', async (_, period, go) => {
  const app = await play(go)
  expect((await app.request('question')).ask.question).toContain('8 times with the same result')
  const { requests } = app.server
  expect(firstWarned(requests)).toBe(3 * period + 1)
  expect(count(requests.at(-1).text, WARNING)).toBe(1)
  expect(requests).toHaveLength(7 * period + 1)
})

test('the answer reaches the model, a message does as well, and Stop ends the work', async () => {
  const app = await play(stuck)
  const asksAfter = (turns) =>
    app.untilTree(app.root, ({ requests }) => app.server.requests.length === turns && requests[0])
  await app.answer(await asksAfter(8), { kind: 'text', text: 'Look in b' })
  await asksAfter(16)
  expect(app.server.requests[8].last).toContain('Look in b')

  await app.send('s0', 'Look in c')
  await app.until(() => app.server.requests.length > 16)
  await app.answer(await app.request('question'), { kind: 'text', text: 'Stop' })
  expect(app.server.requests[16].last).toContain('Look in c')
  expect((await app.reaches('s0', 'incomplete')).reason).toContain('`read a`')
  expect((await app.tree(app.root)).requests).toEqual([])
})

test('a child that repeats itself ends incomplete, and its parent is told why', async () => {
  const app = await stage({ files, parts: { stuck } })
  const { text } = await app.lead.use('subagent', { task: 'stuck' })
  expect(text).toMatch(/s1 incomplete.*repeating itself/s)
  expect(firstWarned(app.requestsOf('stuck'))).toBe(4)
})

test('giving new subagents the same task for the same answer is a loop, and for new answers it is not', async () => {
  let asked = 0
  const go = ({ turn }) => call('subagent', { task: 'look', label: `try-${turn}` })
  const look = () => ({ text: `Found ${Math.min(++asked, 10)}`, usage: { input: 100 * asked } })
  const app = await play(go, { look })
  expect((await app.request('question')).ask.question).toContain('8 times with the same result')
  expect(asked).toBe(17)
})

test('with nobody there, the conversation ends incomplete', async () => {
  const world = await testWorld({ files, script: () => stuck })
  const { code, stderr } = await cli(world, ['run', 'go'])
  expect(code).toBe(1)
  expect(stderr).toMatch(/stopped for repeating itself.*\nincomplete/)
  expect(world.server.requests).toHaveLength(8)
})

test('the count and the question survive a restart', async () => {
  const app = await stage({ files })
  for (let turn = 0; turn < 6; turn++) await app.lead.use('read', { path: 'a' })
  await app.engine.close()
  app.server.script = () => stuck
  const second = await connect(app.world)
  await second.call('resume', { run: app.root })
  const request = await second.untilTree(app.root, ({ requests }) => requests[0])
  expect(app.server.requests.at(-1).turn).toBe(7)
  await second.engine.close()

  app.server.script = ({ last }) => (last.includes('Try another way') ? 'done' : stuck)
  const third = await connect(app.world)
  await third.answer(request, { kind: 'text', text: 'Try another way' })
  const tree = await third.untilTree(app.root, (tree) => tree.runs[0].status === 'completed' && tree)
  expect(tree).toMatchObject({ requests: [], runs: [{ turns: 9 }] })
})

const job = ({ text }) => call('bash', { job: text.match(/job-\d+/)[0] })
const startJob = call('bash', { command: 'sleep 600', background: true })
const startChild = call('subagent', { task: 'slow', mode: 'background' })

test.each([
  ['polling a running job', startJob, job],
  ['sleeping while a job runs', startJob, () => bash('sleep 0.01; cat a')],
  ['polling a child', startChild, ({ turn }) => call('subagents', { action: turn % 2 ? 'list' : 'status' })],
  ['a result that changes', stuck, () => bash('echo x >> log; wc -l log')],
  [
    'the same test after each edit',
    stuck,
    ({ turn }) => (turn % 2 ? bash('false') : call('write', { path: `file${turn}`, content: 'x' })),
  ],
])('%s is not a loop', async (_, first, next) => {
  const app = await play([first, ...Array(12).fill(next), 'done'])
  const last = await app.server.until(({ turn }) => turn === 13)
  expect(last.text).not.toContain(WARNING)
})

test('polling a job that has ended is a loop', async () => {
  const app = await play([call('bash', { command: 'true', background: true }), job])
  expect((await app.request('question')).ask.question).toContain('bash job-')
})
