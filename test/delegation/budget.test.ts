import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { limitFigures } from '../../src/protocol/budget'
import { isLive } from '../../src/protocol/runs'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { asksForSummary, stage, statuses, tasks } from './stage'

const TREES = Number(process.env.OFFSHOOT_TEST_TREES ?? 10)

/** Output costs $15 for a million tokens. */
const costing = (dollars, reply) => ({ ...reply, usage: { output: (dollars / 15) * 1e6 } })
const free = (reply) => ({ ...reply, usage: { input: 1 } })
const roomy = { contextWindow: 100_000_000 }
const priceOf = ({ usage }) =>
  usage ? (usage.input * 3 + usage.output * 15 + usage.cacheRead * 0.3 + usage.cacheWrite * 3.75) / 1e6 : 0
const billFor = (requests) => requests.reduce((sum, request) => sum + priceOf(request), 0)
const sixteen = (task) => free(call('subagent', { tasks: tasks(...Array(16).fill(task)) }))

/** A reply that would be this long, and stops where the request says, as a provider's does. */
function writing(tokens, reply, { body }) {
  const usage = { input: 1000, output: Math.min(tokens, body.max_tokens) }
  return tokens > body.max_tokens ? { text: 'CUT', stop: 'length', usage } : { ...reply, usage }
}

test('a message sent while children work joins their budget, and a cap set then holds them', async () => {
  const app = await stage({ model: roomy })
  await app.lead.reply(free(call('subagent', { task: 'work', mode: 'background' })))
  await app.lead.reply(costing(0.3, { text: 'Started.' }))
  await app.reaches('s0', 'waiting')
  await app.send('s0', 'Keep it cheap')
  await app.lead.reply(costing(0.3, { text: 'I will.' }))
  await app.call('setBudget', { run: app.root, usd: 1 })
  await app.actor('work').reply(costing(0.6, call('ls')))
  await app.reaches('s1', 'paused')
  expect((await app.tree(app.root)).budget).toMatchObject({ limitUsd: 1, spend: { costUsd: expect.closeTo(1.2) } })

  await app.limit('budgetUsd', 50)
  expect((await app.settled(app.root)).requests).toHaveLength(1)
})

test('no message or fork lifts a pause, whoever gets it, and the suggested amount lets all go on', async () => {
  const app = await stage({
    model: roomy,
    start: { budgetUsd: 1 },
    parts: {
      go: [free(call('subagent', { task: 'say early' })), free(call('subagent', { task: 'work' })), 'done'],
      work: [costing(1.5, call('ls')), 'done'],
    },
  })
  await app.request('budget')
  const before = await app.settled(app.root)
  const sent = app.server.requests.length
  await app.send('s0', 'Why did you stop?')
  await app.send('s1', 'One more thing')
  await app.call('fork', { run: app.key('s1'), note: 'Try another way' })
  const after = await app.settled(app.root)
  expect(app.server.requests).toHaveLength(sent)
  expect(after.budget).toEqual(before.budget)
  expect(after.requests).toEqual(before.requests)

  await app.call('setBudget', { run: app.root, usd: limitFigures(after.budget, 'usd').suggested })
  expect(statuses(await app.settled(app.root))).toEqual(Array(4).fill('completed'))
})

test("a cap stays for later messages and the person's forks, and each stretch of work starts from nothing", async () => {
  const app = await stage({ model: roomy, parts: { go: costing(0.6, { text: 'done' }) } })
  await app.settled(app.root)
  await app.call('setBudget', { run: app.root, usd: 0.5 })
  await app.send('s0', 'Again')
  expect(await app.settled(app.root)).toMatchObject({
    requests: [],
    budget: { limitUsd: 0.5, spend: { costUsd: expect.closeTo(0.6) } },
  })
  const fork = await app.call('fork', { run: app.root })
  expect((await app.tree(fork)).budget).toMatchObject({ limitUsd: 0.5, spend: { costUsd: 0 } })
})

test('a pause that a raised setting has settled is gone once its tree resumes', async () => {
  const app = await stage({ model: roomy, config: { subagents: { budgetUsd: 1 } } })
  await app.lead.reply(costing(1.5, call('ls')))
  await app.request('budget')
  await app.engine.close()
  const again = await connect(app.world)
  await again.call('setSetting', { path: ['subagents', 'budgetUsd'], value: 5 })
  await again.call('resume', { run: app.root })
  await app.lead.asked()
  expect((await again.tree(app.root)).requests).toEqual([])
})

test('messages that share a budget are still undone one by one', async () => {
  const app = await stage({ config: { mode: 'full' } })
  await app.lead.use('write', { path: 'first.txt', content: '1' })
  await app.send('s0', 'And another')
  await app.lead.use('write', { path: 'second.txt', content: '2' })
  await app.lead.reply('done')
  await app.settled(app.root)
  const [first, second] = (await app.history(app.root)).filter(({ source }) => source === 'person')
  expect((await app.call('undo', { run: app.root, messageId: second.messageId })).files).toEqual(['second.txt'])
  expect((await app.call('undo', { run: app.root, messageId: first.messageId })).files).toEqual(['first.txt'])
})

test('large prompts that start together overshoot by one request at most', async () => {
  const instructions = 'word '.repeat(32_000)
  const app = await stage({
    start: { budgetUsd: 1 },
    parts: {
      go: free(call('subagent', { tasks: tasks(...Array(16).fill('work')), instructions })),
      work: { ...call('ls'), usage: { cacheWrite: 42_000 } },
    },
  })
  await app.request('budget')
  await app.settled(app.root)
  // Each costs $0.1575, so the seventh passes the limit.
  expect(app.requestsOf('work')).toHaveLength(7)
})

test('small requests all run at once, though the longest replies of their model would not fit the budget', async () => {
  const all = gate()
  const app = await stage({
    model: { maxTokens: 128_000 },
    start: { budgetUsd: 2 },
    parts: { go: [sixteen('work'), 'done'], work: () => all.wait.then(() => 'done') },
  })
  await app.server.until(() => app.requestsOf('work').length === 16)
  all.open()
  expect(statuses(await app.settled(app.root))).toEqual(Array(17).fill('completed'))
})

test('replies far longer than expected overshoot by one request at most, and none arrives shortened', async () => {
  const app = await stage({
    model: { maxTokens: 64_000, ...roomy },
    start: { budgetUsd: 2 },
    parts: { go: [sixteen('work'), 'done'], work: (request) => writing(40_000, { text: 'WHOLE' }, request) },
  })
  await app.request('budget')
  const { budget } = await app.settled(app.root)
  expect(budget.spend.costUsd).toBeCloseTo(billFor(app.server.requests), 9)
  expect(budget.spend.costUsd).toBeLessThan(2 + 0.603)

  await app.call('setBudget', { run: app.root, usd: 0 })
  await app.reaches('s0', 'completed')
  expect(
    app
      .requestsOf('go')
      .at(-1)
      .last.match(/WHOLE|CUT/g),
  ).toEqual(Array(16).fill('WHOLE'))
})

const pick = fc.nat(20)
/** What the model does with one request, and what the person does meanwhile. */
const turn = fc.record({
  move: fc.constantFrom('launch', 'launch', 'background', 'fork', 'work', 'work', 'finish', 'overloaded'),
  size: fc.integer({ min: 1, max: 4 }),
  output: fc.constantFrom(20, 20, 500, 3000, 8000),
  person: fc.option(fc.record({ action: fc.constantFrom('send', 'fork', 'compact'), pick }), { freq: 2 }),
})
const cents = fc.integer({ min: 1, max: 40 })
const stretch = fc.record({
  turns: fc.array(turn, { minLength: 6, maxLength: 16, size: 'max' }),
  cap: fc.option(cents),
  pauses: fc.array(fc.record({ pick, raise: cents }), { minLength: 1, maxLength: 4 }),
  pick,
})

function replyFor({ move, size, output }, request) {
  if (move === 'overloaded') return { status: 503, headers: { 'retry-after': '0' } }
  if (move === 'finish' || asksForSummary(request)) return writing(output, { text: 'done' }, request)
  if (move === 'work') return writing(output, call('ls'), request)
  if (move === 'fork') return writing(output, call('fork', { note: 'node', isolation: 'none' }), request)
  const mode = move === 'launch' ? 'blocking' : 'background'
  const input = { tasks: tasks(...Array(size).fill('node')), tools: ['subagent'], mode }
  return writing(output, call('subagent', input), request)
}

test(
  'over random trees, messages, pauses and new amounts, the meter equals the bill and overshoots by one request at most',
  async () => {
    const app = await stage({ config: { subagents: { maxRunning: 6 } }, parts: { go: 'ok' } })
    await app.settled(app.root)
    const { server } = app
    let pausesSeen = 0

    async function act(root, { action, pick }) {
      const { runs } = await app.tree(root)
      const { key, parent } = runs[pick % runs.length]
      if (action === 'compact')
        await app.call('compact', { run: root }).catch(({ message }) => expect(message).toMatch(/nothing to compact/))
      else if (action === 'fork' && parent) await app.call('fork', { run: key, note: 'node', isolation: 'none' })
      else await app.call('send', { run: key, text: 'from me' })
    }

    async function holds(stretches) {
      server.script = () => free({ text: 'ready' })
      let limit = 0.1
      const root = await app.start('node', { budgetUsd: limit })
      await app.settled(root)
      for (const { turns, cap, pauses, pick } of stretches) {
        const left = [...turns]
        const from = server.requests.length
        server.script = async (request) => {
          const next = left.shift() ?? { move: 'finish', output: 20 }
          // The request stays open meanwhile, so the tree is not idle.
          if (next.person) await act(root, next.person)
          return replyFor(next, request)
        }
        if (cap) {
          limit = cap / 100
          await app.call('setBudget', { run: root, usd: limit })
        }
        await act(root, { action: 'send', pick })
        for (let index = 0; ; index++) {
          const { budget, requests, runs } = await app.settled(root)
          const billed = server.requests.slice(from)
          const bill = billFor(billed)
          expect(budget).toMatchObject({ limitUsd: limit, spend: { costUsd: expect.closeTo(bill, 9) } })
          expect(bill).toBeLessThan(limit + Math.max(...billed.map(priceOf)))
          expect(requests).toHaveLength(runs.some(isLive) ? 1 : 0)
          if (!requests.length) break

          pausesSeen++
          expect(bill).toBeGreaterThan(limit - 1e-8)
          const pause = pauses[index % pauses.length]
          if (index < pauses.length) await act(root, { action: 'send', pick: pause.pick })
          expect((await app.settled(root)).budget).toEqual(budget)
          expect(server.requests).toHaveLength(from + billed.length)
          limit = bill + pause.raise / 100
          await app.call('setBudget', { run: root, usd: limit })
        }
      }
    }
    await fc.assert(fc.asyncProperty(fc.array(stretch, { minLength: 1, maxLength: 2 }), holds), {
      seed: 14,
      numRuns: TREES,
      endOnFailure: true,
    })
    expect(pausesSeen).toBeGreaterThan(TREES / 2)
  },
  30_000 + TREES * 3000,
)
