import { describe, expect, test } from 'vitest'
import { promptTokens } from '../../src/protocol/models'
import { cli, cliJson, eventsOf, testWorld } from '../support/cli'
import { call, gate } from '../support/model-server'
import { heldStream, stage } from './stage'

const APIS = ['anthropic-messages', 'openai-completions', 'openai-responses', 'google-generative-ai']
const THOUSAND_TOKENS = 'word'.repeat(1000)
const exact = { text: 'done', usage: { input: 1 } }
const spendOf = async (app) => (await app.settled(app.root)).budget.spend

describe.each(APIS)('on %s', (api) => {
  test('the output of a broken and of a stopped stream is counted as an estimate', async () => {
    const app = await stage({ api })
    await app.lead.reply({ ...call('write', { path: 'a', content: THOUSAND_TOKENS }), fault: 'cut' })
    await app.lead.reply({ text: heldStream(THOUSAND_TOKENS, gate().wait) })
    await app.streams('s0')
    await app.call('stop', { run: app.root })

    const spend = await spendOf(app)
    expect(spend).toMatchObject({ estimated: 2, unpriced: 0 })
    expect(spend.output).toBeGreaterThanOrEqual(2000)
    expect(spend.output).toBeLessThan(2050)
    expect(promptTokens(spend) / (2 * (app.server.requests[0].raw.length / 4))).toBeCloseTo(1, 0)
    expect(await app.call('usage', {})).toMatchObject({ ...spend, costUsd: expect.closeTo(spend.costUsd, 9) })
  })

  test('a budget stops work on a server that reports no usage', async () => {
    const step = ({ turn }) => ({ ...call('read', { path: `file${turn}` }), usage: null })
    const app = await stage({ api, start: { budgetUsd: 0.05 }, parts: { go: step } })
    await app.request('budget')
    expect(await spendOf(app)).toMatchObject({ estimated: app.server.requests.length, unpriced: 0 })
  })
})

test('a stream that timed out is counted, and a refused request is not', async () => {
  const app = await stage({ api: 'openai-responses', config: { idleTimeoutSeconds: 1 } })
  await app.lead.reply({ text: THOUSAND_TOKENS, fault: 'silence' })
  await app.lead.reply({ status: 400 })
  expect(await spendOf(app)).toMatchObject({ estimated: 1, output: 1000 })
})

test('a reply that is dropped for its length is still counted', async () => {
  const app = await stage({ parts: { go: { text: Array(5).fill('word'.repeat(250_000)) } } })
  await app.reaches('s0', 'failed')
  expect(await spendOf(app)).toMatchObject({ estimated: 1, output: 1_250_000 })
})

test('what a lost host had streamed is counted', async () => {
  const app = await stage()
  await app.lead.reply({ text: heldStream(THOUSAND_TOKENS, gate().wait) })
  await app.streams('s0')
  process.kill((await app.call('process', { run: app.root })).pid, 'SIGKILL')
  await app.lead.reply(exact)
  const spend = await spendOf(app)
  expect(spend).toMatchObject({ estimated: 1, output: 1000 })
  expect(spend.input).toBeGreaterThan(1000)
})

test('an estimate takes a prompt that the provider has been caching as read from the cache', async () => {
  const cached = { ...call('ls'), usage: { input: 1000, cacheRead: 99_000 } }
  const app = await stage({ api: 'openai-responses', parts: { go: [cached, { text: 'done', usage: null }] } })
  const spend = await spendOf(app)
  expect(spend).toMatchObject({ estimated: 1, cacheRead: 199_000 })
  expect(spend.input).toBeLessThan(1100)
})

test('estimates are marked in reports, on the command line and in exports, and exact figures are not @slow', async () => {
  const script = ({ first, turn }) =>
    first.includes('silent') ? { text: 'quiet', usage: null } : turn ? 'done' : call('subagent', { task: 'silent' })
  const world = await testWorld({ script })
  const events = eventsOf((await cli(world, ['run', '--json', 'go'])).stdout)
  const { conversation, estimated } = events.at(-1)
  expect(estimated).toBe(1)
  expect(world.server.requests.at(-1).last).toMatch(/↑≈\S+ ↓≈2 · ≈\$0\.\d+/)
  expect(await cliJson(world, 'usage')).toMatchObject({ estimated: 1, unpriced: 0 })
  expect((await cli(world, ['usage'])).stdout).toMatch(/≈\$0\.\d+\n≈ marks an estimate.* 1 request\./)
  expect((await cli(world, ['export', conversation])).stdout.match(/≈?\$0/g)).toEqual(['$0', '≈$0', '≈$0'])

  const file = `${world.root}/export.json`
  await cli(world, ['export', conversation, '--format', 'json', '--output', file])
  const copy = (await cli(world, ['import', file])).stdout.trim()
  const { runs, messages } = JSON.parse((await cli(world, ['export', copy, '--format', 'json'])).stdout)
  expect(runs.map(({ spend }) => spend.estimated)).toEqual([0, 1])
  expect(messages.filter(({ message }) => message.estimated)).toHaveLength(1)
})
