import { expect, onTestFinished, test, vi } from 'vitest'
import { BUILT_IN_PROVIDERS } from '../../src/engine/config/models/built-in-providers'
import { loadApi } from '../../src/host/model/apis'
import { spendOf } from '../../src/protocol/models'
import { LOCAL, scratch } from './scratch'

const ANTHROPIC = { ANTHROPIC_API_KEY: 'sk-made-up-anthropic' }
const [sonnet, haiku] = BUILT_IN_PROVIDERS.get('anthropic').featured.map((id) => `anthropic/${id}`)

test('every built-in provider has its featured models, on APIs that the host speaks', async () => {
  const apis = new Set()
  for (const [id, { featured, load }] of BUILT_IN_PROVIDERS) {
    const entries = Object.values(await load())
    expect(
      entries.map((entry) => entry.id),
      id,
    ).toEqual(expect.arrayContaining(featured))
    for (const { api } of entries) apis.add(api)
  }
  for (const api of apis) await expect(loadApi(api)).resolves.toBeDefined()
})

test('a config with only its own provider loads no catalogue', async () => {
  const loads = [...BUILT_IN_PROVIDERS.values()].map((provider) => vi.spyOn(provider, 'load'))
  onTestFinished(() => vi.restoreAllMocks())
  const { models } = scratch({ config: { providers: { local: LOCAL } } }).setup
  expect(await models.default()).toBe('local/m')
  expect(await models.offered()).toEqual(['local/m'])
  expect(await models.access((await models.resolve('m')).model)).toEqual({ apiKey: '' })
  expect(loads.flatMap((load) => load.mock.calls)).toEqual([])
})

test.each([
  ['local/m:high', 'local/m', 'high'],
  [' Local/M:HIGH ', 'local/m', 'high'],
  ['local/llama3:8b', 'local/llama3:8b', undefined],
  ['llama3:8b:low', 'local/llama3:8b', 'low'],
  ['local/big:max', 'local/big:max', undefined],
  ['org/name', 'local/org/name', undefined],
  ['m', 'local/m', undefined],
  ['haiku:off', haiku, 'off'],
  ['haiku-4-5', 'anthropic/claude-haiku-4-5', undefined],
  ['openrouter/anthropic/claude-haiku-4.5:nitro', 'openrouter/anthropic/claude-haiku-4.5:nitro', undefined],
  ['tour', 'tour', undefined],
])('resolves %j', async (reference, ref, thinking) => {
  const models = ['m', 'llama3:8b', 'big:max', 'org/name'].map((id) => ({ id }))
  const env = { ...ANTHROPIC, OPENROUTER_API_KEY: 'sk-made-up-router' }
  const { setup } = scratch({ env, config: { providers: { local: { ...LOCAL, models } } } })
  const choice = await setup.models.resolve(reference)
  expect([choice.model.ref, choice.thinking]).toEqual([ref, thinking])
})

test.each([
  ['m', /fits several models: a\/m, b\/m/],
  ['nope/x', /Unknown model "nope\/x".*a\/m/],
  ['', /Unknown model/],
  ['a/m:hihg', /not a thinking level/],
  ['openai/gpt-4o', /Set OPENAI_API_KEY/],
  ['haiku', /Set ANTHROPIC_API_KEY/],
  ['locked/m', /Set MY_KEY/],
  ['azure/gpt-4o', /Set providers.azure.baseUrl/],
])('refuses %j with the next step', async (reference, message) => {
  const providers = { a: LOCAL, b: LOCAL, locked: { ...LOCAL, apiKey: '{env:MY_KEY}' }, azure: { apiKey: 'k' } }
  const refusal = scratch({ config: { providers } }).setup.models.resolve(reference)
  await expect(refusal).rejects.toMatchObject({ name: 'Refusal', message: expect.stringMatching(message) })
})

test("a model that the catalogue lacks or does not price has no price, and its provider's API", async () => {
  const { models } = scratch({ env: { ...ANTHROPIC, OPENROUTER_API_KEY: 'k' } }).setup
  expect((await models.resolve('anthropic/next')).model).toMatchObject({
    id: 'next',
    api: 'anthropic-messages',
    price: null,
  })
  expect((await models.resolve('openrouter/a/next')).model).toMatchObject({ api: 'openai-completions', price: null })
  expect((await models.resolve('openrouter/auto')).model.price).toBeNull()
  expect((await models.resolve(haiku)).model.price.output).toBeGreaterThan(0)
})

test.each([
  ['anthropic/claude-sonnet-4-5', 200_000],
  ['anthropic/claude-3-7-sonnet-20250219', 200_000],
  ['anthropic/claude-opus-9', 1_000_000],
  ['openai/gpt-5', 400_000],
  ['openai/unheard-of', 128_000],
])(
  '%s gets the window of its nearest relative, but no price and no thinking by default',
  async (ref, contextWindow) => {
    const { models } = scratch({ env: { ...ANTHROPIC, OPENAI_API_KEY: 'k' } }).setup
    expect((await models.resolve(ref)).model).toMatchObject({ contextWindow, price: null, reasoning: false })
  },
)

test("a long prompt is charged at the catalogue's higher rates, cached tokens counting towards its length", async () => {
  const { price } = (await scratch({ env: { GEMINI_API_KEY: 'k' } }).setup.models.resolve('gemini-pro-latest')).model
  const [tier] = price.tiers
  const usage = { input: 0, output: 1000, cacheRead: tier.inputTokensAbove, cacheWrite: 0 }
  const base = (rates) => usage.output * rates.output + usage.cacheRead * rates.cacheRead
  expect(tier.output).toBeGreaterThan(price.output)
  expect(spendOf(usage, price).costUsd).toBeCloseTo(base(price) / 1e6, 9)
  expect(spendOf({ ...usage, input: 1 }, price).costUsd).toBeCloseTo((base(tier) + tier.input) / 1e6, 9)
})

test('an entry for a built-in provider changes just what it gives, and beats the variables', async () => {
  const { model: listed } = await scratch({ env: ANTHROPIC }).setup.models.resolve(sonnet)
  const anthropic = { baseUrl: 'http://127.0.0.1:9', models: [{ id: listed.id, maxTokens: 5 }] }
  const env = { ...ANTHROPIC, ANTHROPIC_BASE_URL: 'http://127.0.0.1:10' }
  const { setup } = scratch({ env, config: { providers: { anthropic } } })
  expect((await setup.models.resolve(sonnet)).model).toEqual({ ...listed, baseUrl: anthropic.baseUrl, maxTokens: 5 })
})

test.each([
  ['anthropic', 'ANTHROPIC_BASE_URL', '/', ''],
  ['openai', 'OPENAI_BASE_URL', '/v1', '/v1'],
  ['google', 'GOOGLE_GEMINI_BASE_URL', '/proxy/', '/proxy/v1beta'],
  ['google', 'GOOGLE_GEMINI_BASE_URL', '/v1alpha', '/v1alpha'],
])('%s follows %s at %s', async (id, variable, given, expected) => {
  const { setup } = scratch({
    env: { [variable]: LOCAL.baseUrl + given },
    config: { providers: { [id]: { apiKey: 'k' } } },
  })
  expect((await setup.models.resolve(await setup.models.default())).model.baseUrl).toBe(LOCAL.baseUrl + expected)
})

test('the default is the configured model, else one with a key, and never the tour', async () => {
  expect(await scratch().setup.endpoints.models({})).toMatchObject({ default: null, models: [{ ref: 'tour' }] })
  expect(await scratch({ env: { OPENAI_API_KEY: 'k', ...ANTHROPIC } }).setup.models.default()).toBe(sonnet)
  const { setup } = scratch({ env: ANTHROPIC, config: { model: 'haiku:low' } })
  expect((await setup.endpoints.models({})).default).toBe(`${haiku}:low`)
})

test('offers at most 30 models, with room for every provider', async () => {
  const models = Array.from({ length: 50 }, (_, index) => ({ id: `m${index}` }))
  const { setup } = scratch({ env: ANTHROPIC, config: { providers: { local: { ...LOCAL, models } } } })
  const offered = await setup.models.offered()
  expect(offered).toHaveLength(30)
  expect(offered.slice(0, 4)).toEqual(['local/m0', sonnet, 'local/m1', haiku])
})

test('agents may pick only the listed models', async () => {
  const { models } = scratch({ env: ANTHROPIC, config: { subagents: { models: ['haiku', 'openai/x', 'tour'] } } }).setup
  expect(await models.offered()).toEqual([haiku])
  expect(await models.pick(`${haiku}:low`)).toMatchObject({ model: { ref: haiku }, thinking: 'low' })
  for (const other of ['sonnet', 'tour']) await expect(models.pick(other)).rejects.toThrow(`pick one of ${haiku}`)
})

test('small jobs go to a cheap model of the same provider, and at a reseller of the same maker', async () => {
  const cost = (output) => ({ input: 1, output })
  const providers = {
    free: LOCAL,
    dear: { ...LOCAL, models: [{ id: 'm', cost: cost(15) }] },
    modest: { ...LOCAL, models: [{ id: 'm', cost: cost(2) }] },
  }
  const env = { ...ANTHROPIC, OPENROUTER_API_KEY: 'sk-made-up-router' }
  const { models } = scratch({ config: { providers }, env }).setup
  const cheapBeside = async (reference) => (await models.cheapBeside(reference))?.ref
  expect(await Promise.all([sonnet, haiku, 'modest/m'].map(cheapBeside))).toEqual([haiku, haiku, 'modest/m'])
  expect(await cheapBeside('openrouter/anthropic/claude-opus-5.6')).toBe('openrouter/anthropic/claude-haiku-5.5')
  for (const reference of ['free/m', 'dear/m', 'tour']) expect(await cheapBeside(reference), reference).toBeUndefined()
})
