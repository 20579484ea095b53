import { expect, test } from 'vitest'
import { callsOf } from '../../src/protocol/messages'
import { scratch } from '../setup/scratch'
import { cli, testWorld } from '../support/cli'
import { call } from '../support/model-server'
import { events, readCalls, startRawRun, startRun } from './model-run'

const CHAT = 'openai-completions'
const chunk = (delta, finish_reason = null) => ({ choices: [{ delta, finish_reason }] })
const wholeCall = (id, more) =>
  chunk({ tool_calls: [{ id, function: { name: 'read', arguments: `{"path":"${id}"}` }, ...more }] })
const streaming = (...values) => startRawRun(CHAT, 200, { 'content-type': 'text/event-stream' }, events(...values))
const signed = (thought_signature) => ({ google: { thought_signature } })

test("Gemini's signatures return to its OpenAI-compatible endpoint, and a stand-in once they are dropped", async () => {
  const run = await streaming(wholeCall('a', { extra_content: signed('c2ln') }), wholeCall('b'), chunk({}, 'stop'))
  run.model.id = 'gemini-flash-latest'
  const extras = () => run.received.at(-1).body.messages[2].tool_calls.map((call) => call.extra_content)
  await run.step()
  run.answer()
  await run.step()
  expect(extras()).toEqual([signed('c2ln'), undefined])
  run.answer()
  run.openEpoch({ reason: 'recovery' })
  await run.step()
  expect(extras()).toEqual([signed('skip_thought_signature_validator'), undefined])
})

test('parallel calls that all come under one index stay apart', async () => {
  const run = await streaming(wholeCall('a', { index: 0 }), wholeCall('b', { index: 0 }), chunk({}, 'tool_calls'))
  expect(callsOf(await run.step()).map(({ input }) => input)).toEqual([{ path: 'a' }, { path: 'b' }])
})

test.each([
  ['qwen3:8b', 'max_tokens'],
  ['gpt-oss:20b', 'max_tokens'],
  ['gpt-5', 'max_completion_tokens'],
])("on the user's own server %s is limited by %s, and OpenAI's store switch is left out", async (id, field) => {
  const run = await startRun(CHAT)
  run.model.id = id
  await run.step()
  expect(Object.keys(run.sent.body).filter((key) => /^max_|^store$/.test(key))).toEqual([field])
})

test.each([
  [2050, expect.objectContaining({ kind: 'fatal', message: expect.stringContaining('OLLAMA_CONTEXT_LENGTH') })],
  [6100, undefined],
])('a prompt of 6,000 words that Ollama counts as %i tokens', async (prompt_tokens, failure) => {
  const last = { choices: [], system_fingerprint: 'fp_ollama', usage: { prompt_tokens, completion_tokens: 5 } }
  const run = await streaming(wholeCall('a'), chunk({}, 'tool_calls'), last)
  run.say('word          '.repeat(6000))
  const reply = await run.step()
  expect([reply.failure, callsOf(reply).length]).toEqual([failure, failure ? 0 : 1])
})

test.each(['xai/grok-4.7', 'mistral/mistral-large-latest', 'openrouter/anthropic/claude-sonnet-5.6'])(
  '%s does not reserve its longest possible reply',
  async (reference) => {
    const providers = { [reference.split('/')[0]]: { apiKey: 'k' } }
    expect((await scratch({ config: { providers } }).setup.models.resolve(reference)).model.maxTokens).toBe(64_000)
  },
)

test('Mistral gets no user message straight after a result', async () => {
  const run = await startRun(CHAT)
  Object.assign(run.model, { api: 'mistral-conversations' })
  await run.step({ calls: readCalls(1) })
  run.answer()
  run.say('Also this.')
  await run.step()
  expect(run.sent.body.messages.map(({ role }) => role).slice(-3)).toEqual(['tool', 'assistant', 'user'])
})

const tooLarge = {
  message: 'Request too large for m on tokens per minute (TPM): Limit 8000, Requested 34041',
  code: 'rate_limit_exceeded',
}
const badCall = { message: 'Tool call validation failed', type: 'invalid_request_error', code: 'tool_use_failed' }

test.each([
  [413, tooLarge, 'fatal', 'maxTokens'],
  [429, tooLarge, 'fatal', 'maxTokens'],
  [429, { message: 'Quota exceeded for metric: free_tier_requests, limit: 0, model: m' }, 'fatal', 'plan'],
  [429, { message: 'Quota exceeded for metric: free_tier_requests, limit: 10, model: m' }, 'rate-limit', 'rate'],
  [400, badCall, 'transient', 'validation failed'],
  [200, badCall, 'transient', 'validation failed'],
  [400, { message: 'Provider returned error', metadata: { raw: 'Unknown field x' } }, 'fatal', 'Unknown field x'],
])('HTTP %i with %j is %s', async (status, error, kind, words) => {
  const run = await startRawRun(CHAT, status, {}, status === 200 ? events({ error }) : JSON.stringify({ error }))
  expect((await run.step()).failure).toEqual({ kind, message: expect.stringContaining(words) })
})

test('a choice of strings states its type, which Moonshot and Gemini demand', async () => {
  const choice = { enum: ['a', 'b'] }
  const schema = (one) => ({
    type: 'object',
    properties: { enum: one, list: { type: 'array', items: one }, mixed: { enum: ['a', 1] } },
    default: choice,
  })
  const script = ({ tools, turn }) => {
    if (tools.includes('submit')) return call('submit', { result: {} })
    return turn ? 'done' : call('subagent', { task: 'Choose', outputSchema: schema(choice) })
  }
  const world = await testWorld({ script })
  await cli(world, ['run', 'hi'])
  const { input_schema } = world.server.requests[1].body.tools.find(({ name }) => name === 'submit')
  expect(input_schema.properties.result).toMatchObject(schema({ ...choice, type: 'string' }))
  expect(JSON.stringify(input_schema).match(/"string"/g)).toHaveLength(2)
})
