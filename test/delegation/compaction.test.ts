import { expect, test } from 'vitest'
import { openApp } from '../support/engine'
import { call } from '../support/model-server'
import { asksForSummary, count, reportsIn, stage, statuses, tasks } from './stage'

const small = (server) => ({ small: server.provider('anthropic-messages', { contextWindow: 16_000, maxTokens: 1000 }) })
const lines = (bytes) => 'A line of thirty-two characters\n'.repeat(bytes / 32)

test('after an overflow the parent still knows its live children, and gets each report once', async () => {
  const app = await stage()
  await app.lead.use('subagent', { tasks: tasks('one on the parser', 'two on the lexer'), mode: 'background' })
  await Promise.all(['one', 'two'].map((name) => app.actor(name).asked()))
  await app.lead.reply({ status: 400, message: 'prompt is too long: 250000 tokens > 200000 maximum' })
  expect(asksForSummary(await app.lead.asked())).toBe(true)
  await app.lead.reply('I was busy.')

  const request = await app.lead.asked()
  expect(request.turn).toBe(0)
  expect(request.text).toMatch(/I was busy[\s\S]*s1 .*running: one on the parser\n.*s2 .*running: two on the lexer/)
  const result = app.lead.use('subagents', { action: 'wait' })
  for (const name of ['one', 'two']) await app.actor(name).reply(`TOKEN-${name}`)
  await result
  expect((await app.lead.asked()).text.match(/TOKEN-\w+/g)).toEqual(['TOKEN-one', 'TOKEN-two'])
})

test("the person's compaction starts no turn, and the full history stays readable", async () => {
  const app = await stage()
  await app.lead.reply('OLD-REPLY')
  await app.settled(app.root)
  await app.call('compact', { run: app.root })
  await app.lead.reply('SUMMARY')
  expect(statuses(await app.settled(app.root))).toEqual(['completed'])
  await expect(app.call('compact', { run: app.root })).rejects.toThrow('nothing to compact')
  await app.send('s0', 'NEXT')

  expect((await app.lead.asked()).text.match(/OLD-REPLY|SUMMARY|NEXT/g)).toEqual(['SUMMARY', 'NEXT'])
  expect(JSON.stringify(await app.history(app.root))).toContain('OLD-REPLY')
})

test('a compaction that fails keeps the history, and the conversation goes on', async () => {
  const app = await stage()
  await app.lead.reply('OLD-REPLY')
  await app.settled(app.root)
  await app.call('compact', { run: app.root })
  await app.lead.reply({ status: 401 })
  await app.settled(app.root)
  await app.send('s0', 'NEXT')
  expect((await app.lead.asked()).text.match(/OLD-REPLY|NEXT/g)).toEqual(['OLD-REPLY', 'NEXT'])
})

test('a child compacts against its own window, even when files or parallel results exceed it', async () => {
  const read = (path) => ({ name: 'read', input: { path } })
  const steps = [[read('a')], [read('huge')], [read('a')], [read('a')], Array(6).fill(read('huge')), [read('a')]]
  const reader = (request) => {
    if (asksForSummary(request)) return 'I have read some.'
    return steps.length ? { calls: steps.shift() } : 'READ-ALL'
  }
  const app = await stage({
    providers: small,
    serverOptions: { contextWindow: { cheap: 16_000 } },
    files: { a: lines(16_000), huge: lines(128_000) },
    parts: { reader, summarize: 'I have read more.' },
  })
  const { text } = await app.lead.use('subagent', { task: 'reader of KEPT-TASK', model: 'small/cheap' })

  expect(text).toMatch(/s1 completed.*\nREAD-ALL/)
  const compactions = async (id) =>
    (await app.history(app.key(id))).filter(({ reason }) => reason === 'compaction').length
  expect(await compactions('s1')).toBeGreaterThanOrEqual(2)
  expect(await compactions('s0')).toBe(0)
  expect(app.requestsOf('reader').at(-1).text).toContain('KEPT-TASK')
})

test.each(['blocking', 'background'])(
  'ten %s reports of 200 KB share one limit and stay whole in the store',
  async (mode) => {
    const answer = lines(200_000).trim()
    const app = await stage({ parts: { big: { text: answer, usage: { input: 10, output: 10 } } } })
    await app.lead.use('subagent', { tasks: tasks(...Array(10).fill('big'), 'say SHORT'), mode })
    await app.untilTree(app.root, (tree) => count(statuses(tree).join(), 'completed') === 11)
    await app.lead.use('ls', {})

    const { text, messages } = await app.lead.asked()
    const reports = reportsIn(text).filter((report) => report.includes(' completed '))
    expect(reports).toHaveLength(11)
    expect(reports.filter((report) => report.includes('[Cut. The rest: subagents'))).toHaveLength(10)
    expect(text).toContain('\nSHORT\n')
    for (const message of messages)
      expect(Buffer.byteLength(reportsIn(message.text).join('\n'))).toBeLessThanOrEqual(50_000)
    expect((await app.call('reports', { run: app.key('s1') }))[0].answer).toBe(answer)
  },
)

test('a window too small for any work fails with the cause instead of compacting for ever', async () => {
  const script = ({ last }) => (last.includes('replaced by a summary that you write') ? 'Summary.' : call('ls', {}))
  const app = await openApp({ script, model: { contextWindow: 4096 } })
  const { runs } = await app.settled(await app.start())
  expect(runs).toMatchObject([{ status: 'failed', reason: expect.stringContaining('4,096 tokens is too small') }])
  expect(app.server.requests.length).toBeLessThan(30)
})
