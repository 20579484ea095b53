import { expect, test } from 'vitest'
import { scratch } from '../setup/scratch'
import { startRun } from './model-run'

/** The request that goes out for a model that the config does not list. */
async function bodyFor(api, reference, thinking) {
  const run = await startRun(api)
  const { baseUrl } = run.model
  const providers = { anthropic: { baseUrl, apiKey: 'k' }, openai: { baseUrl, apiKey: 'k' }, own: { api, baseUrl } }
  run.model = (await scratch({ config: { providers } }).setup.models.resolve(reference)).model
  run.openEpoch({ thinking, temperature: 0.2 })
  run.say('again')
  expect((await run.step()).failure).toBeUndefined()
  return run.sent.body
}

const adaptive = { thinking: { type: 'adaptive' }, output_config: { effort: 'high' } }

test.each([
  ['anthropic/claude-sonnet-4-5', 'anthropic-messages', { thinking: { type: 'enabled', budget_tokens: 16_384 } }],
  ['anthropic/claude-sonnet-4-20250514', 'anthropic-messages', { thinking: { type: 'enabled' } }],
  ['anthropic/claude-sonnet-4-7', 'anthropic-messages', adaptive],
  ['anthropic/claude-next', 'anthropic-messages', adaptive],
  ['own/claude-opus-4-7', 'anthropic-messages', adaptive],
  ['openai/gpt-5', 'openai-responses', { reasoning: { effort: 'high' } }],
])('%s, which the catalogue lacks, thinks in its own form and only when asked', async (reference, api, expected) => {
  expect(await bodyFor(api, reference, 'high')).toMatchObject(expected)
  const { thinking, reasoning } = await bodyFor(api, reference, 'off')
  expect(thinking ?? reasoning).toBeUndefined()
})

test.each(['own/m', 'openai/gpt-5'])('optional fields stay optional for %s on the Responses API', async (reference) => {
  expect((await bodyFor('openai-responses', reference, 'off')).tools).toMatchObject([{ name: 'read', strict: false }])
})

test.each([
  ['openai-responses', 128],
  ['openai-completions', 128],
  ['anthropic-messages', 130],
])('of 130 tools %s is sent %i, and told which MCP tools are left out', async (api, count) => {
  const run = await startRun(api)
  const [read] = run.prompt.tools
  const names = ['read', ...Array.from({ length: 128 }, (_, index) => `mcp__a__t${index}`), 'submit']
  run.prompt.tools = names.map((name) => ({ ...read, name }))
  await run.step()
  expect(run.sent.tools).toEqual([...names.slice(0, count - 1), 'submit'])
  expect(run.sent.system.includes('left out: mcp__a__t126, mcp__a__t127.')).toBe(count === 128)
})
