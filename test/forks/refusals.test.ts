import { expect, test } from 'vitest'
import { child, children, fork, stage, together } from '../requests/playbook'
import { call } from '../support/model-server'

const everyKind = together(
  fork('rival'),
  child('briefed', { fork: true }),
  call('subagents', { action: 'fork', ids: ['s1'], message: 'again' }),
)
const withContext = (input, reply) => ({ ...reply, usage: { input, output: 1, cacheRead: 0, cacheWrite: 0 } })
const refusal = (why) => ({ isError: true, text: expect.stringMatching(new RegExp(`${why}.*the work yourself`)) })
const errors = (results) => results.map(({ isError }) => isError)
const limit = (forksPerTask) => ({ config: { subagents: { forksPerTask } } })

test('a forked child takes no set-up of its own, and such a call starts nothing', async () => {
  const extras = { agent: 'general', model: 'cheap', tools: ['read'], cwd: '.', instructions: 'Be brief.' }
  const mixed = ([name, value]) =>
    call('subagent', { tasks: [{ task: 'a' }, { task: 'b', fork: true, [name]: value }] })
  const app = await stage({ go: [together(...Object.entries(extras).map(mixed))] })
  expect((await app.play('go')).runs).toHaveLength(1)
  expect(app.results('go')).toMatchObject(
    Object.keys(extras).map((name) => ({ isError: true, text: expect.stringContaining(`takes no ${name}`) })),
  )
})

test('with forking off, the agent is refused and the person is not', async () => {
  const app = await stage({ go: [child('worker'), everyKind] }, { config: { subagents: { fork: false } } })
  const { key, runs } = await app.play('go')
  expect(app.results('go', 1)).toMatchObject(Array(3).fill(refusal('turned off')))
  expect(runs).toHaveLength(2)

  const forked = await app.call('fork', { run: key, note: 'mine' })
  expect((await app.settled(forked)).runs[0].status).toBe('completed')
})

test.each([
  [158_000, { isError: false }],
  [162_000, refusal('80%')],
])('forking with %i of 200,000 tokens in the context', async (tokens, outcome) => {
  const app = await stage({
    go: [child('worker'), withContext(tokens, everyKind)],
    worker: [withContext(tokens, { text: 'Full.' })],
    rival: [],
    briefed: [],
    again: [],
  })
  await app.play('go')
  expect(app.results('go', 1)).toMatchObject(Array(3).fill(outcome))
})

test('forks of forks count toward the limit of their task, and each task has its own', async () => {
  const app = await stage(
    {
      go: [children(['fix', 'other'])],
      fix: [fork('second')],
      second: [fork('third')],
      third: [fork('fourth')],
      other: [together(fork('leaf'), fork('leaf'), fork('leaf'))],
      leaf: [],
    },
    limit(2),
  )
  const { key, runs } = await app.play('go')
  expect(runs.map((run) => run.label).sort()).toEqual(['fix', 'fix~1', 'fix~2', 'go', 'other', 'other~1', 'other~2'])
  expect(app.results('third')).toMatchObject([refusal('forksPerTask')])

  await app.call('fork', { run: runs[1].key, note: 'leaf' })
  expect((await app.settled(key)).runs.at(-1)).toMatchObject({ label: 'fix~3', status: 'completed' })
})

test('a batch that would pass the limit starts nothing, and a limit of 0 lifts it', async () => {
  const app = await stage({ go: [children(Array(17).fill('leaf'), { fork: true })], leaf: [] })
  expect((await app.play('go')).runs).toHaveLength(1)
  expect(app.results('go')).toMatchObject([refusal('16 forks per task')])

  await app.call('setSetting', { path: ['subagents', 'forksPerTask'], value: 0 })
  expect((await app.play('go')).runs).toHaveLength(18)
})

test('the limit holds in a conversation that the person forked', async () => {
  const app = await stage({ twice: [fork('leaf'), fork('leaf')], leaf: [] }, limit(1))
  const { key } = await app.play('hello')
  await app.settled(await app.call('fork', { run: key, note: 'twice' }))
  expect(errors([...app.results('twice'), ...app.results('twice', 1)])).toEqual([false, true])
})

test('the limit holds in a fork whose source was deleted', async () => {
  const app = await stage(
    { go: [fork('leaf')], thrice: [together(fork('leaf'), fork('leaf'), fork('leaf'))], leaf: [] },
    limit(2),
  )
  const { key, runs } = await app.play('go')
  await app.call('delete', { run: key })
  await app.call('send', { run: runs[1].key, text: 'thrice' })
  await app.settled(runs[1].key)
  expect(errors(app.results('thrice'))).toContain(true)
})

test('a child that may not delegate cannot do so through a fork, and a forked child obeys the depth limit', async () => {
  const app = await stage(
    {
      go: [together(child('plain'), child('briefed', { fork: true }))],
      plain: [fork('sibling')],
      sibling: [child('leaf', { fork: true })],
      briefed: [child('leaf')],
    },
    { config: { subagents: { maxDepth: 1 } } },
  )
  expect((await app.play('go')).runs).toHaveLength(4)
  expect(app.results('sibling')[0].text).toContain('You have no tool "subagent"')
  expect(app.results('briefed')[0].text).toContain('maxDepth')
})
