import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { promptTokens } from '../../src/protocol/models'
import { cli, testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { WORD } from './llama-model'
import { startLlama } from './llama-server'

const WINDOW = 32_768
const TIME_TO_INSTALL = 600_000

let llama: Awaited<ReturnType<typeof startLlama>>
beforeAll(async () => {
  llama = await startLlama(WINDOW)
}, TIME_TO_INSTALL)
afterAll(() => llama?.stop())

/** The config claims a larger window than the server has, so that only the server can notice an overflow. */
function worldOn(api) {
  const baseUrl = api === 'anthropic-messages' ? llama.url : `${llama.url}/v1`
  const models = [{ id: 'tiny', contextWindow: 200_000, maxTokens: 64 }]
  return testWorld({ config: { model: 'llama/tiny', providers: { llama: { api, baseUrl, models } } } })
}

/** About this many tokens, since the model reads a byte a token. */
const filler = (tokens) => 'x'.repeat(tokens)

describe.each(['anthropic-messages', 'openai-completions', 'openai-responses'])(
  'on %s',
  { timeout: 120_000 },
  (api) => {
    test('the command completes two turns of one conversation', async () => {
      const world = await worldOn(api)
      for (const args of [['Say a word'], ['--continue', 'And another']])
        expect(await cli(world, ['run', ...args])).toMatchObject({ code: 0, stdout: `${WORD}\n` })

      const app = await connect(world)
      const { conversations } = await app.call('overview', {})
      expect(conversations).toHaveLength(1)
      const replies = (await app.history(conversations[0].key)).filter(({ role }) => role === 'assistant')
      const [first, second] = replies.map(({ usage }) => promptTokens(usage))
      expect(second).toBeGreaterThan(first)
    })

    test("a long fork's first prompt comes from the cache", async ({ annotate }) => {
      const app = await connect(await worldOn(api))
      const source = await app.start(`${api} ${filler(8000)}`)
      const { spend: original } = (await app.settled(source)).runs[0]
      const [fork] = (await app.settled(await app.call('fork', { run: source, note: 'Try another way' }))).runs

      await annotate(`${fork.spend.cacheRead} of ${promptTokens(fork.spend)} tokens cached`)
      expect(fork).toMatchObject({ status: 'completed', turns: 1 })
      expect(fork.spend.cacheRead / promptTokens(fork.spend)).toBeGreaterThan(0.9)
      // More than the system prompt, which earlier tests left in the cache.
      expect(fork.spend.cacheRead).toBeGreaterThan(original.cacheRead + 7000)
    })

    test('an overflow is recognised, and the conversation goes on after a compaction', async () => {
      const app = await connect(await worldOn(api))
      const run = await app.start(`Overflow ${filler(8000)}`)
      const [{ contextTokens }] = (await app.settled(run)).runs
      await app.call('send', { run, text: filler(WINDOW - contextTokens + 100) })

      expect((await app.settled(run)).runs[0]).toMatchObject({ status: 'completed', reason: null })
      expect((await app.history(run)).filter(({ reason }) => reason === 'compaction')).toHaveLength(1)
    })
  },
)

test('adding the server reads its model and the window that it really runs with', async () => {
  const app = await connect(await testWorld({ config: null }))
  expect(await app.call('addLocalServer', { id: 'llamacpp', baseUrl: llama.url })).toEqual(['llamacpp/tiny'])
  expect((await app.call('models', {})).models[0]).toMatchObject({ ref: 'llamacpp/tiny', contextWindow: WINDOW })
  expect(await app.settled(await app.start('Say a word'))).toMatchObject({ runs: [{ activity: WORD }] })
})
