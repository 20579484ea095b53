import { expect, test } from 'vitest'
import { call, gate } from '../support/model-server'
import { heldStream, stage, statuses, tasks } from './stage'

test("a child is told that a message is the person's, and only its next report quotes it", async () => {
  const app = await stage({ parts: { work: ['FIRST', 'SECOND', 'THIRD'] } })
  await app.lead.use('subagent', { task: 'work' })
  await app.lead.reply('done')
  await app.settled(app.root)
  await app.send('s1', 'USE-TABS')

  expect((await app.lead.asked()).last).toMatch(/person told it.*USE-TABS[\s\S]*SECOND/)
  expect(app.requestsOf('work')[1].last).toMatch(/from the person[\s\S]*USE-TABS/)
  const { text } = await app.lead.use('subagents', { action: 'message', ids: ['s1'], message: 'more' })
  expect(text.match(/USE-TABS|THIRD/g)).toEqual(['THIRD'])
  expect(app.requestsOf('work')[2].last).not.toContain('from the person')
})

test('a message to a parent that waits is read at once, and the report still comes', async () => {
  const app = await stage()
  await app.lead.reply(call('subagent', { task: 'work' }))
  await app.reaches('s0', 'waiting')
  await app.send('s0', 'HOW-FAR')
  expect((await app.lead.asked()).last).toMatch(/s1 (running|queued)[\s\S]*HOW-FAR/)
  await app.lead.reply('Nearly there.')
  await app.actor('work').reply('TOKEN')
  expect((await app.lead.asked()).last).toContain('TOKEN')
})

test('an interrupt leaves children at work, and their reports wait for the next message', async () => {
  const app = await stage()
  await app.lead.reply(call('subagent', { task: 'work' }))
  await app.actor('work').asked()
  await app.call('interrupt', { run: app.root })
  await app.actor('work').reply('TOKEN')

  expect(statuses(await app.settled(app.root))).toEqual(['cancelled', 'completed'])
  expect(app.requestsOf('go')).toHaveLength(1)
  await app.send('s0', 'NEXT')
  expect((await app.lead.asked()).last.match(/interrupted|TOKEN|NEXT/g)).toEqual(['interrupted', 'TOKEN', 'NEXT'])
})

test('stopping the conversation ends streams, requests and queued children, and it can go on afterwards', async () => {
  const app = await stage({
    config: { subagents: { maxRunning: 1 } },
    parts: { asks: call('ask_user', { question: 'Which?' }) },
  })
  await app.lead.reply(call('subagent', { tasks: tasks('asks', 'streams', 'say never') }))
  await app.request('question')
  const open = await app.actor('streams').asked()
  await app.call('stop', { run: app.root })
  await open.closed

  const tree = await app.tree(app.root)
  expect(statuses(tree)).toEqual(Array(4).fill('cancelled'))
  expect(tree).toMatchObject({ requests: [], settled: true })
  expect(app.requestsOf('say')).toEqual([])
  await app.send('s0', 'again')
  expect((await app.lead.asked()).last.match(/s\d cancelled/g)).toHaveLength(3)
  expect((await app.lead.use('subagent', { task: 'say fresh' })).text).toContain('s4 completed')
})

test('a stopped child resumes with what it had written, and reports again', async () => {
  const app = await stage()
  await app.lead.reply(call('subagent', { task: 'work' }))
  await app.actor('work').reply({ text: heldStream('HALF', gate().wait) })
  await app.streams('s1')
  await app.call('stop', { run: app.key('s1') })
  expect((await app.lead.asked()).last).toMatch(/s1 cancelled.*\nStopped by the person\.\nHALF/)
  await app.lead.reply('It was stopped.')
  await app.settled(app.root)

  await app.call('resume', { run: app.key('s1') })
  expect((await app.actor('work').asked()).text).toContain('HALF')
  await app.actor('work').reply('WHOLE')
  expect((await app.lead.asked()).last).toMatch(/s1 completed.*\nWHOLE/)
})

test('resuming a failed conversation sends the same request again', async () => {
  const app = await stage()
  const { raw } = await app.lead.asked()
  await app.lead.reply({ status: 401 })
  expect((await app.reaches('s0', 'failed')).reason).toMatch(/key/)
  await app.call('resume', { run: app.root })
  expect((await app.lead.asked()).raw).toBe(raw)
})

test('a new agent and model keep the history, and a bad choice changes nothing', async () => {
  const app = await stage({
    model: { reasoning: true },
    providers: (server) => ({ other: server.provider('google-generative-ai') }),
  })
  await app.lead.reply({ thinking: 'Hm.', text: 'EARLIER' })
  await app.settled(app.root)
  await app.call('configure', { run: app.root, agent: 'plan', model: 'other/cheap' })
  await expect(app.call('configure', { run: app.root, agent: 'explore' })).rejects.toThrow('cannot lead')
  await expect(app.call('configure', { run: app.root, model: 'nowhere/x' })).rejects.toThrow('nowhere')
  await app.send('s0', 'next')

  const request = await app.lead.asked()
  expect(request).toMatchObject({
    api: 'google-generative-ai',
    model: 'cheap',
    text: expect.stringContaining('EARLIER'),
  })
  expect(request.tools).not.toContain('write')
  await app.lead.reply(call('subagent', { task: 'work', agent: 'general' }))
  expect((await app.actor('work').use('write', { path: 'x', content: 'x' })).text).toContain(
    'This session is read-only',
  )
})

test('a model chosen during a turn takes over at the next request', async () => {
  const app = await stage()
  await app.lead.asked()
  await app.call('configure', { run: app.root, model: 'cheap' })
  await app.lead.use('ls', {})
  expect(app.server.requests.map(({ model }) => model)).toEqual(['m', 'cheap'])
})

test('a supervising agent delegates in the background until supervising is turned off', async () => {
  const app = await stage({ start: { supervise: true } })
  expect((await app.lead.asked()).system).toContain('# Supervising')
  expect((await app.lead.use('subagent', { task: 'work' })).text).toContain('background')
  expect((await app.actor('work').asked()).system).not.toContain('# Supervising')
  await app.lead.reply('Started.')
  await app.reaches('s0', 'waiting')

  await app.call('configure', { run: app.root, supervise: false })
  await app.send('s0', 'next')
  expect((await app.lead.asked()).system).not.toContain('# Supervising')
  expect((await app.lead.use('subagent', { task: 'say x' })).text).toContain('s2 completed')
})
