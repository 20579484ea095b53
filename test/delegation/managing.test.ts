import { expect, test } from 'vitest'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { count, heldStream, stage, statuses, tasks } from './stage'

const background = (...list) => ({ tasks: tasks(...list), mode: 'background' })

test('list and status never block, and a report is handed over once', async () => {
  const app = await stage({ files: { 'a.txt': 'a' } })
  const manage = async (input) => (await app.lead.use('subagents', input)).text
  expect(await manage({ action: 'list' })).toMatch(/no subagents/)
  expect(await manage({ action: 'wait' })).toMatch(/No subagent is in flight/)
  await app.lead.use('subagent', background('one', 'two'))
  await app.actor('one').use('read', { path: 'a.txt' })

  expect(await manage({ action: 'list' })).toMatch(/s1 running.*\n.*s2 running/)
  expect(await manage({ action: 'status', ids: ['s1'] })).toMatch(/s1 running[\s\S]*read a\.txt/)
  const waited = manage({ action: 'wait' })
  await app.reaches('s0', 'waiting')
  await app.actor('one').reply('TOKEN-1')
  await app.actor('two').reply('TOKEN-2')
  expect(await waited).toMatch(/TOKEN-1[\s\S]*TOKEN-2/)
  expect(await manage({ action: 'wait', ids: ['s1'] })).toContain('s1 completed')
  expect(count((await app.lead.asked()).text, 'TOKEN-1')).toBe(1)
  expect(await manage({ action: 'status', ids: ['s1'] })).toContain('TOKEN-1')
})

test('a list of as many children as one message may start keeps every status', async () => {
  const app = await stage({ parts: { long: 'A finding that takes many words. '.repeat(20) } })
  const label = 'a label that says at some length what this child is for'
  await app.lead.use('subagent', { label, tools: ['none'], tasks: tasks(...Array(200).fill('long')) })
  const { text } = await app.lead.use('subagents', { action: 'list' })

  expect(text.match(/\bs\d+ completed/g)?.length).toBe(200)
})

test('cancel stops a child with its descendants and returns its partial output', async () => {
  const app = await stage()
  await app.lead.use('subagent', { ...background('middle', 'other'), tools: ['subagent'] })
  await app.actor('middle').use('subagent', background('leaf'))
  await app.actor('middle').reply({ text: heldStream('HALF-DONE', gate().wait) })
  const leaf = await app.actor('leaf').asked()
  await app.streams('s1')

  expect((await app.lead.use('subagents', { action: 'cancel', ids: ['s1'] })).text).toMatch(
    /s1 cancelled[\s\S]*HALF-DONE/,
  )
  await leaf.closed
  expect(statuses(await app.tree(app.root))).toEqual(['running', 'cancelled', 'running', 'cancelled'])
  expect((await app.lead.use('subagents', { action: 'cancel' })).text.match(/s\d+ cancelled/g)).toEqual([
    's2 cancelled',
  ])
})

test('steer arrives at the next turn, and followUp when the child would finish', async () => {
  const app = await stage()
  const message = (text, delivery) =>
    app.lead.use('subagents', { action: 'message', ids: ['s1'], message: text, delivery, mode: 'background' })
  const child = app.actor('work')
  await app.lead.use('subagent', background('work'))
  await child.asked()
  await message('LATER', 'followUp')
  await message('NOW', 'steer')

  await child.use('ls', {})
  expect((await child.asked()).last.match(/NOW|LATER/g)).toEqual(['NOW'])
  await child.reply('FIRST-ANSWER')
  expect((await child.asked()).last.match(/NOW|LATER/g)).toEqual(['LATER'])
  await child.reply('SECOND-ANSWER')
  await app.lead.use('subagents', { action: 'wait' })
  expect((await app.lead.asked()).last).toMatch(/FIRST-ANSWER\s+SECOND-ANSWER/)
})

test('a message resumes a finished child with its history and passed-on reports, also after a restart', async () => {
  const app = await stage({ parts: { work: ['FIRST', 'SECOND'] } })
  await app.lead.use('subagent', { tasks: tasks('work', 'say OTHER') })
  await app.lead.reply('done')
  await app.settled(app.root)
  await app.engine.close()
  await (await connect(app.world)).call('send', { run: app.root, text: 'more' })
  const { text } = await app.lead.use('subagents', {
    action: 'message',
    ids: ['s1'],
    message: 'AGAIN',
    reports: ['s2'],
  })

  expect(text.match(/FIRST|SECOND/g)).toEqual(['SECOND'])
  expect(app.requestsOf('work')[1].text).toMatch(/FIRST[\s\S]*AGAIN[\s\S]*s2 completed.*\nOTHER/)
})

test('a bad id or a missing field changes nothing, and a child cannot manage its sibling or its parent', async () => {
  const app = await stage()
  await app.lead.use('subagent', { ...background('one', 'two'), tools: ['subagent'] })
  await app.actor('two').asked()
  for (const [name, input, why] of [
    ['go', { action: 'cancel', ids: ['s1', 's9'] }, 'no subagent "s9"'],
    ['go', { action: 'message', ids: ['s1'] }, 'needs ids and message'],
    ['go', { action: 'message', message: 'x' }, 'needs ids and message'],
    ['go', { action: 'message', ids: ['s1'], message: 'x', reports: ['s2'] }, 'running'],
    ['go', { action: 'kill' }, 'action'],
    ['one', { action: 'cancel', ids: ['s2'] }, 'not one of your'],
    ['one', { action: 'wait', ids: ['s1'] }, 'not one of your'],
    ['one', { action: 'message', ids: ['s0'], message: 'x' }, 's0'],
  ]) {
    expect(await app.actor(name).use('subagents', input)).toMatchObject({
      isError: true,
      text: expect.stringContaining(why),
    })
  }
  expect(statuses(await app.tree(app.root))).toEqual(['running', 'running', 'running'])
  expect((await app.call('transcript', { run: app.key('s1') })).undelivered).toEqual([])
})

test('fork sends a copy of a child another way, and agents finds those that the description leaves out', async () => {
  const filler = (index) => [
    `helper-${index}`,
    { description: `Helps with area ${index}. `.repeat(9), mode: 'subagent' },
  ]
  const agent = Object.fromEntries(Array.from({ length: 200 }, (_, index) => filler(index)))
  const app = await stage({
    config: { agent: { ...agent, zoologist: { description: 'Knows about wombats', mode: 'subagent' } } },
    parts: { work: ['FIRST', ({ last }) => `took ${last.match(/OTHER-WAY/)}`] },
  })
  expect((await app.lead.asked()).raw.length).toBeLessThan(25_000)
  expect((await app.lead.use('subagents', { action: 'agents', message: 'wombats' })).text).toContain('zoologist')

  await app.lead.use('subagent', { task: 'work' })
  const { text } = await app.lead.use('subagents', { action: 'fork', ids: ['s1'], message: 'OTHER-WAY' })
  expect(text).toMatch(/\[work~1\] s2 completed.*\ntook OTHER-WAY/)
})

test('after waitSeconds a child goes on in the background', async () => {
  const waitSeconds = 0.05
  const app = await stage()
  expect((await app.lead.use('subagent', { task: 'slow', waitSeconds })).text).toMatch(/s1 (running|queued)/)
  expect((await app.lead.use('subagents', { action: 'wait', waitSeconds })).text).toMatch(/s1 (running|queued)/)
  await app.lead.reply('I will wait.')
  await app.actor('slow').reply('LATE')

  expect((await app.lead.asked()).last).toContain('LATE')
})

test('a cut report can be read to its end from any offset', async () => {
  const answer = Array.from({ length: 9000 }, (_, index) => `😀 ${index};`).join(' ')
  const app = await stage({ parts: { long: answer } })
  let { text } = await app.lead.use('subagent', { task: 'long' })
  let whole = ''
  for (;;) {
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(50_000)
    const [, part, next] = text.match(/^.*\n(.*)\n(?:\[Cut\. The rest: subagents (.*)\])?/)
    whole += part
    if (!next) break
    text = (await app.lead.use('subagents', JSON.parse(next))).text
  }
  expect(whole).toBe(answer)
  await app.lead.reply(call('subagents', { action: 'status', ids: ['s1'], offset: 1 }))
  expect((await app.lead.asked()).last).toContain(' 0; 😀 1;')
})
