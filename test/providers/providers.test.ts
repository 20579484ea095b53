// `npm run test:providers` runs these against the real providers. `npm run test:peers` rehearses them against the scripted server.
import { randomUUID } from 'node:crypto'
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { promptTokens } from '../../src/protocol/models'
import { cliJson } from '../support/cli'
import { ASK, DELEGATE, live, READ, scene } from './scene'
import { PROVIDERS } from './table'

/** Only Anthropic promises a hit. A new try starts from a new prompt, so it cannot pass on what the last one cached. */
const MAY_MISS_THE_CACHE = { retry: live ? 2 : 0 }
const RENEWAL_IS_DUE_MS = 270_000

/**
 * About 14,000 tokens that no cache has seen. That is over three times the largest minimum that these providers cache, 4,096, and
 * so much more than the system prompt and tools that a hit on those alone stays under `MOST`.
 */
function freshNotes() {
  const mark = randomUUID()
  const lines = Array.from({ length: 1200 }, (_, index) => `Note ${index}: the parser reads one line at a time.`)
  return { mark, notes: `Background ${mark}, which needs no action:\n${lines.join('\n')}\n\n` }
}
/** Of a prompt. Gemini caches in large steps, so a full hit is well short of all. */
const MOST = 0.6

const expectToReadCacheOf = (source, request) =>
  expect(request.usage.cacheRead / promptTokens(source.usage), 'share read from the cache').toBeGreaterThan(MOST)

describe.each(PROVIDERS)(`$name${live ? '' : ', rehearsed'}`, { timeout: live ? 240_000 : 60_000 }, (row) => {
  beforeEach(({ skip }) => skip(live && !process.env[row.variable]?.trim(), `${row.variable} is not set`))

  test('a tool is called, and its result is used', async () => {
    const app = await scene(row)
    const run = await app.start(READ)
    await app.rests(run)
    expect(await app.history(run)).toContainEqual(
      expect.objectContaining({ role: 'result', text: expect.stringContaining(app.word) }),
    )
    expect(await app.lastWords(run)).toContain(app.word)
  })

  test("a fork reads its source's history from the cache", MAY_MISS_THE_CACHE, async () => {
    const app = await scene(row)
    const { mark, notes } = freshNotes()
    const source = await app.start(notes + READ)
    await app.rests(source)
    const last = app.requestsWith(mark).at(-1)

    const note = 'Say that you are a fork, and nothing else.'
    await app.rests(await app.call('fork', { run: source, note }))
    expectToReadCacheOf(last, app.requestsWith(note)[0])
    await app.expectProvidersTotal(() => app.call('usage', {}))
  })

  test('a thinking model goes on when its tools change between a call and the result', async () => {
    const app = await scene(row)
    const puzzle = 'First work out, without tools, how many primes below 200 have digits that add up to a prime.'
    const run = await app.start(`${puzzle} ${ASK}`, { model: `${app.model}:high` })
    const { requests } = await app.rests(run, 'blocked')
    const signed = (await app.history(run)).flatMap(({ blocks = [] }) => blocks).filter(({ signature }) => signature)
    expect(signed, 'signed thinking, without which this proves nothing').not.toEqual([])

    await app.call('configure', { run, agent: 'reader' })
    await app.answer(requests[0], { kind: 'text', text: READ })
    await app.rests(run)
    expect(await app.lastWords(run)).toContain(app.word)
    const offered = app.requestsWith(puzzle).map(({ body }) => JSON.stringify(body.tools).includes('"name":"edit"'))
    expect([offered[0], offered.at(-1)]).toEqual([true, false])
  })

  const whileWaiting = row.renews ? 'renews its cache with no reply' : 'sends nothing'
  test(`a run that waits ${whileWaiting}, and then reads the cache`, MAY_MISS_THE_CACHE, async () => {
    const app = await scene(row)
    const { mark, notes } = freshNotes()
    // The engine's clock jumps during the first request, so that a renewal is due as soon as the reply is in.
    onTestFinished(() => vi.useRealTimers())
    app.recorder.onRequest = ({ body }) => {
      if (!body.tools || vi.isFakeTimers()) return
      vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true, now: Date.now() + RENEWAL_IS_DUE_MS })
    }
    const run = await app.start(notes + ASK)
    const { requests, runs } = await app.rests(run, 'blocked')
    // By the end of another conversation's turn, a renewal would have gone out.
    await app.rests(await app.start('Reply with only the word "ready".'))
    await app.expectProvidersTotal(() => app.call('usage', {}))

    const sent = app.requestsWith(mark)
    const renewals = sent.slice(runs[0].turns)
    expect(renewals.map(({ usage }) => usage.output)).toEqual(row.renews ? [0] : [])
    for (const renewal of renewals) expectToReadCacheOf(sent[0], renewal)

    await app.answer(requests[0], { kind: 'text', text: READ })
    await app.rests(run)
    expectToReadCacheOf(sent[0], app.requestsWith(mark)[sent.length])
  })

  test("the meter and `offshoot usage` show the provider's own counts, a subagent's included", async () => {
    const app = await scene(row)
    const run = await app.start(DELEGATE, { model: `${app.model}:low` })
    const { runs } = await app.rests(run)
    expect(runs.length).toBeGreaterThan(1)
    await app.expectProvidersTotal(async () => (await app.tree(run)).budget.spend)
    await app.expectProvidersTotal(() => cliJson(app.world, 'usage'))
  })
})
