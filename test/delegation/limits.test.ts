import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { stage, statuses, taskOf, tasks } from './stage'

const running = ({ runs }) => runs.filter((run) => run.parent && run.status === 'running').length

test('a change of maxRunning applies at once, up and down', async () => {
  const app = await stage({ config: { subagents: { maxRunning: 1 } } })
  await app.lead.reply(call('subagent', { tasks: tasks('a', 'b', 'c', 'd') }))
  await app.actor('a').asked()
  expect(statuses(await app.tree(app.root)).slice(2)).toEqual(['queued', 'queued', 'queued'])

  await app.limit('maxRunning', 3)
  await Promise.all(['b', 'c'].map((name) => app.actor(name).asked()))
  await app.limit('maxRunning', 1)
  for (const name of ['a', 'b']) await app.actor(name).reply('done')
  await Promise.all(['s1', 's2'].map((id) => app.reaches(id, 'completed')))
  expect((await app.run('s4')).status).toBe('queued')
  await app.limit('maxRunning', 0)
  await app.actor('d').asked()
})

test('conversations take turns in the queue, and never queue themselves', async () => {
  const app = await stage({
    config: { subagents: { maxRunning: 1 } },
    parts: { second: [call('subagent', { tasks: tasks('say b1', 'say b2') }), 'done'] },
  })
  await app.lead.reply(call('subagent', { tasks: tasks('holder', 'say a1', 'say a2', 'say a3') }))
  await app.actor('holder').asked()
  const second = await app.start('second')
  await app.untilTree(second, ({ runs }) => runs[0].status === 'waiting')
  await app.actor('holder').reply('done')
  await app.lead.asked()

  expect(app.requestsOf('say').map(taskOf)).toEqual(['say a1', 'say b1', 'say a2', 'say b2', 'say a3'])
})

test('every ending returns its place, and runs that wait or ask hold none', async () => {
  const app = await stage({
    config: { subagents: { maxRunning: 2 } },
    parts: {
      fails: { status: 401 },
      asks: call('ask_user', { question: 'Which?' }),
      nests: [call('subagent', { task: 'say leaf' }), 'nested'],
    },
  })
  for (let round = 0; round < 10; round++) {
    const [done, , stopped] = [1, 2, 3].map((offset) => `s${round * 3 + offset}`)
    await app.lead.use('subagent', { tasks: tasks('say ok', 'fails', 'stalls'), mode: 'background' })
    await app.reaches(stopped, 'running')
    await app.lead.use('subagents', { action: 'cancel', ids: [stopped] })
    await app.lead.use('subagents', { action: 'wait' })
    await app.lead.use('subagents', { action: 'message', ids: [done], message: 'again' })
  }
  await app.lead.use('subagent', { tasks: tasks('asks', 'asks'), mode: 'background' })
  const { text } = await app.lead.use('subagent', { tasks: tasks('nests', 'nests'), tools: ['subagent'] })
  expect(text.match(/completed/g)).toHaveLength(2)

  await app.lead.reply(call('subagent', { tasks: tasks('x', 'y', 'z') }))
  await Promise.all(['x', 'y'].map((name) => app.actor(name).asked()))
  const tree = await app.tree(app.root)
  expect([running(tree), tree.runs.at(-1).status]).toEqual([2, 'queued'])
})

test.each([
  [{ maxDepth: 2 }, 12, 'maxDepth'],
  [{ maxDepth: 0, maxPerMessage: 20 }, 18, 'maxPerMessage'],
])('agents that each start three more are stopped by %o', async (subagents, total, why) => {
  const spawn = [call('subagent', { tasks: tasks('spawn', 'spawn', 'spawn'), tools: ['subagent'] }), 'done']
  const app = await stage({ config: { subagents }, parts: { go: spawn, spawn } })

  expect(statuses(await app.settled(app.root))).toEqual(Array(total + 1).fill('completed'))
  expect(app.server.requests.some(({ last }) => last.includes(why))).toBe(true)
})

test('maxPerMessage starts afresh with each message from the person', async () => {
  const app = await stage({ config: { subagents: { maxPerMessage: 1 } } })
  const launch = async () => (await app.lead.use('subagent', { task: 'say x' })).isError
  expect([await launch(), await launch()]).toEqual([false, true])
  await app.lead.reply('done')
  await app.send('s0', 'more')
  expect(await launch()).toBe(false)
})

test('at maxSteps a child sums up and ends incomplete; a message renews its steps, and a conversation has no limit', async () => {
  const loops = ({ last }) => (last.includes('step limit') ? 'SO-FAR' : call('read', { path: 'missing' }))
  const app = await stage({
    config: { mode: 'full', subagents: { maxSteps: 2 } },
    parts: { loops, stubborn: ({ turn }) => call('write', { path: `${turn}.txt`, content: 'x' }) },
  })
  const { text } = await app.lead.use('subagent', { tasks: tasks('loops', 'stubborn') })
  expect(text).toMatch(
    /s1 incomplete.*\n.*step limit.*\nSO-FAR[\s\S]*s2 incomplete[\s\S]*Files changed: 0.txt, 1.txt\n/,
  )
  expect(app.requestsOf('loops')).toHaveLength(3)

  await app.lead.use('subagents', { action: 'message', ids: ['s1'], message: 'go on' })
  expect(app.requestsOf('loops')).toHaveLength(6)
  expect(await app.lead.use('ls', {})).toMatchObject({ isError: false })
})
