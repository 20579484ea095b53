import { expect, test } from 'vitest'
import { PIXEL } from '../extensions/mock-tools.mjs'
import { call } from '../support/model-server'
import { stage } from './stage'

const unread = async (app, id) => (await app.call('transcript', { run: app.key(id) })).undelivered

test.each(['stop', 'interrupt'])('after %s, an unread message does not go with the next', async (how) => {
  const app = await stage()
  await app.lead.asked()
  await app.send('s0', 'DELETE-MIGRATIONS')
  await app.call(how, { run: app.root })
  await app.send('s0', 'never mind')
  await app.server.until(({ last }) => last.includes('never mind'))
  await app.lead.reply('Fine.')
  await app.settled(app.root)

  expect(app.server.requests.map(({ text }) => text).join()).not.toContain('DELETE-MIGRATIONS')
  expect(await unread(app, 's0')).toMatchObject([{ text: 'DELETE-MIGRATIONS', delivery: 'never' }])
})

test('a stopped child resumes without its unread messages, and its parent is told', async () => {
  const app = await stage()
  await app.lead.use('subagent', { task: 'work', mode: 'background' })
  await app.actor('work').asked()
  await app.lead.use('subagents', { action: 'message', ids: ['s1'], message: 'OLD-PARENT', mode: 'background' })
  await app.send('s1', 'OLD-PERSON', { delivery: 'followUp' })
  await app.call('stop', { run: app.key('s1') })
  await app.lead.use('ls', {})
  expect((await app.lead.asked()).last).toContain('will not get the last 1 message')

  await app.call('resume', { run: app.key('s1') })
  await app.server.until(({ last }) => last.includes('go on from where'))
  await app.actor('work').reply('Done.')
  await app.reaches('s1', 'completed')
  expect(app.requestsOf('work').at(-1).text).not.toContain('OLD-')
})

test.each([
  ['Retry delivers', (app) => app.call('resume', { run: app.root }), true],
  ['a new message sets aside', (app) => app.send('s0', 'never mind'), false],
])('after a failure, %s what was unread', async (_, goOn, arrives) => {
  const app = await stage()
  await app.lead.asked()
  await app.send('s0', 'EARLIER')
  await app.lead.reply({ status: 401 })
  await app.reaches('s0', 'failed')
  await goOn(app)
  expect((await app.lead.asked()).text.includes('EARLIER')).toBe(arrives)
})

test('a message can be withdrawn until it is read', async () => {
  const app = await stage()
  await app.lead.asked()
  const images = [{ mediaType: 'image/png', data: PIXEL }]
  await app.send('s0', 'WRONG @general', { images })
  await app.send('s0', 'RIGHT')
  const [wrong, right] = await unread(app, 's0')
  expect(await app.call('withdraw', { run: app.root, id: wrong.id })).toEqual({ text: 'WRONG @general', images })
  await app.lead.use('ls', {})
  expect((await app.lead.asked()).text.match(/WRONG|RIGHT/g)).toEqual(['RIGHT'])
  await expect(app.call('withdraw', { run: app.root, id: right.id })).rejects.toThrow('read already')
})

test('a finished child that waits for a place takes no turn and sends no report for a withdrawn message', async () => {
  const app = await stage({ config: { subagents: { maxRunning: 1 } } })
  await app.lead.use('subagent', { task: 'say first' })
  await app.lead.reply(call('subagent', { task: 'work' }))
  await app.actor('work').asked()
  await app.send('s1', 'MORE')
  await app.call('withdraw', { run: app.key('s1'), id: (await unread(app, 's1'))[0].id })
  await app.actor('work').reply('Done.')
  await app.reaches('s1', 'completed')
  expect(app.requestsOf('say')).toHaveLength(1)
  await app.lead.use('ls', {})
  expect((await app.lead.asked()).text.match(/s1 completed/g)).toHaveLength(1)
})
