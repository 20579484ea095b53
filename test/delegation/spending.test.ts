import { expect, test } from 'vitest'
import { limitFigures } from '../../src/protocol/budget'
import { NO_SPEND } from '../../src/protocol/models'
import { workedMs } from '../../src/protocol/runs'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { heldStream, stage, statuses, tasks } from './stage'

/** Output costs $15 for a million tokens. */
const costing = (dollars, reply) => ({ ...reply, usage: { output: (dollars / 15) * 1e6 } })
const roomy = { contextWindow: 100_000_000 }
const free = (reply) => ({ ...reply, usage: { input: 1 } })

test('a spent budget pauses the tree with one request, overshoots only by what was in flight, and loses nothing', async () => {
  const step = costing(0.3, call('ls'))
  const app = await stage({
    model: roomy,
    config: { subagents: { budgetUsd: 1, maxRunning: 2 } },
    parts: {
      go: [free(call('subagent', { tasks: tasks('work', 'work', 'work', 'work') })), free({ text: 'done' })],
      work: [step, step, step, free({ text: 'TOKEN' })],
    },
  })
  await app.request('budget')
  const paused = await app.untilTree(
    app.root,
    (tree) => tree.runs.slice(1).every(({ pause }) => pause !== null) && tree,
  )
  expect(paused).toMatchObject({ settled: true, requests: [{ ask: { exceeded: 'usd' } }] })
  expect(paused.budget.spend.costUsd).toBeGreaterThanOrEqual(1)
  expect(app.requestsOf('work').length).toBeLessThanOrEqual(5)

  await app.call('setBudget', { run: app.root, usd: 10 })
  const tree = await app.settled(app.root)
  expect(statuses(tree)).toEqual(Array(5).fill('completed'))
  expect(tree.requests).toEqual([])
  expect(app.requestsOf('work')).toHaveLength(16)
  expect(app.requestsOf('go')[1].last.match(/TOKEN/g)).toHaveLength(4)
})

test('a token budget counts cache reads at a tenth, holds for an unpriced model, and pauses until it is raised far enough', async () => {
  const app = await stage({
    providers: (server) => ({ local: { ...server.provider(), models: [{ id: 'm' }] } }),
    config: { subagents: { budgetTokens: 1000 } },
    parts: {
      go: ({ turn }) => ({ ...(turn < 5 ? call('ls') : { text: 'done' }), usage: { input: 100, cacheRead: 3000 } }),
    },
  })
  expect((await app.request('budget')).ask.exceeded).toBe('tokens')
  expect(app.server.requests).toHaveLength(3)
  expect((await app.tree(app.root)).budget.spend).toMatchObject({ costUsd: 0, unpriced: 3 })

  await app.call('setBudget', { run: app.root, tokens: 1100 })
  expect((await app.settled(app.root)).requests).toHaveLength(1)
  await app.call('setBudget', { run: app.root, tokens: 0 })
  await app.reaches('s0', 'completed')
  expect(app.server.requests).toHaveLength(6)
})

test('a budget pause survives a restart, and stopping withdraws it', async () => {
  const app = await stage({ model: roomy, start: { budgetUsd: 0.5 }, parts: { go: costing(0.6, call('ls')) } })
  await app.request('budget')
  await app.engine.close()
  const again = await connect(app.world)
  expect((await again.tree(app.root)).requests).toHaveLength(1)

  await again.call('setBudget', { run: app.root, usd: 1 })
  await again.untilTree(app.root, ({ requests, budget }) => requests.length && budget.spend.costUsd > 1)
  await again.call('stop', { run: app.root })
  expect((await again.tree(app.root)).requests).toEqual([])
  expect(app.server.requests).toHaveLength(2)
})

test("totals equal the provider's ledger, with a grandchild, a fork, a compaction and a cancelled stream", async () => {
  const app = await stage({ parts: { middle: [call('subagent', { task: 'say leaf' }), 'done'] } })
  const { lead } = app
  await lead.use('subagent', { task: 'middle', model: 'cheap', agent: 'general', tools: ['subagent'] })
  await lead.reply(call('subagent', { task: 'branch', fork: true }))
  await lead.reply('I am the fork.')
  await lead.use('subagent', { task: 'stalls', mode: 'background' })
  await app.actor('stalls').reply({ text: heldStream('Half', gate().wait) })
  await app.streams('s4')
  const live = await app.call('usage', { conversation: app.root })
  expect(live.byOutcome).toContainEqual(expect.objectContaining({ name: 'running', runs: 2 }))
  await lead.use('subagents', { action: 'cancel' })
  await lead.reply('done')
  await app.settled(app.root)
  await app.call('compact', { run: app.root })
  await lead.reply('Summary.')
  const tree = await app.settled(app.root)

  const usage = await app.call('usage', { conversation: app.root })
  const { m, cheap } = app.server.ledger()
  // The provider never reported the one token of the cancelled stream.
  m.output += 1
  expect(usage.byModel).toMatchObject([
    { name: 'local/m', runs: 3, ...m },
    { name: 'local/cheap', runs: 2, ...cheap },
  ])
  const dollars = (used) => (used.input * 3 + used.output * 15 + used.cacheRead * 0.3 + used.cacheWrite * 3.75) / 1e6
  const parts = [
    usage.byAgent,
    usage.byOutcome,
    usage.byDay,
    tree.runs.map(({ spend }) => spend),
    [tree.budget.spend],
    [usage],
  ]
  for (const rows of parts)
    expect(rows.reduce((sum, row) => sum + row.costUsd, 0)).toBeCloseTo(dollars(m) + dollars(cheap) / 10, 9)
  await app.engine.close()
  const again = await connect(app.world, { warm: false })
  expect(await again.call('usage', { project: app.world.project })).toEqual(usage)
  expect(await again.call('usage', { project: app.world.userHome })).toMatchObject({ runs: 0, costUsd: 0 })
})

test('the time at a budget pause does not count as work', async () => {
  const app = await stage({ model: roomy, start: { budgetUsd: 0.5 }, parts: { go: costing(0.6, call('ls')) } })
  await app.request('budget')
  const [paused] = (await app.untilTree(app.root, (tree) => tree.runs[0].pause === 'budget' && tree)).runs
  await app.call('stop', { run: app.root })
  const [stopped] = (await app.tree(app.root)).runs
  const worked = workedMs(paused, Date.now() + 60_000)
  expect(worked).toBeLessThan(60_000)
  expect(workedMs(stopped)).toBeLessThanOrEqual(worked)
  expect((await app.call('usage', {})).durationMs).toBe(workedMs(stopped))
})

test.each([
  [0.001, 0.01],
  [0.05, 0.1],
  [0.07, 0.14],
  [0.512, 1.03],
  [10.2, 21],
])('after $%s the suggested total is $%s', (costUsd, suggested) => {
  const budget = { limitUsd: costUsd, limitTokens: 0, spend: { ...NO_SPEND, costUsd } }
  expect(limitFigures(budget, 'usd').suggested).toBe(suggested)
})
