import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { callsOf, textOf } from '../../src/protocol/messages'
import { APIS, gate } from '../support/model-server'
import { events, readCalls, startRawRun, startRun } from './model-run'

/** Puts the idle limit on a clock that the test moves. Sockets and the server's pings keep real time. */
function fakeIdleClock() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => void vi.useRealTimers())
}

describe.each(APIS)('%s', (api) => {
  test('classifies each HTTP error after a single request', async () => {
    const run = await startRun(api)
    const cases = [
      [{ status: 429, headers: { 'retry-after': '3' } }, 'rate-limit', 'rate', 3000],
      [{ status: 429, headers: { 'retry-after': 'Thu, 01 Jan 1970 00:00:00 GMT' } }, 'rate-limit', 'rate', 0],
      [{ status: 429, message: 'Too many tokens per minute' }, 'rate-limit', 'Too many tokens'],
      [{ status: 429, code: 'enforced_spend_limit_reached' }, 'usage-limit', 'spending limit'],
      [{ status: 429, code: 'insufficient_quota' }, 'usage-limit', 'credit'],
      [{ status: 402 }, 'usage-limit', 'credit'],
      [{ status: 500 }, 'transient', '500'],
      [{ status: 529, headers: { 'retry-after-ms': '250' } }, 'overloaded', '529', 250],
      [{ status: 403 }, 'fatal', 'denied'],
      [{ status: 404 }, 'fatal', 'model id'],
      [{ status: 413 }, 'overflow', 'too long'],
      [{ status: 400, message: 'Unknown field' }, 'fatal', 'Unknown field'],
      [{ status: 400, message: 'Invalid `signature` in `thinking` block' }, 'signature', 'thinking'],
      [{ status: 307, headers: { location: `${run.server.url}/elsewhere` } }, 'fatal', 'base URL'],
    ]
    for (const [error, kind, words, retryAfterMs] of cases) {
      expect((await run.step(error)).failure).toEqual({ kind, message: expect.stringContaining(words), retryAfterMs })
    }
    expect(run.server.requests).toHaveLength(cases.length)
  })

  test("recognises the API's overflow error", async () => {
    const run = await startRun(api, { contextWindow: 10 })
    expect((await run.step()).failure.kind).toBe('overflow')
  })

  test('never repeats a key that the server echoes', async () => {
    const run = await startRun(api)
    for (const key of ['made-up-wrong-key', 'made-up\nbroken-key']) {
      run.apiKey = key
      const { failure } = await run.step()
      expect(failure).toEqual({ kind: 'fatal', message: expect.stringContaining('Settings') })
      expect(failure.message).not.toContain('made-up')
    }
  })

  test('names a server that is not running', async () => {
    const run = await startRun(api)
    await run.server.close()
    expect((await run.step()).failure).toEqual({
      kind: 'unreachable',
      message: expect.stringContaining(run.server.url),
    })
  })

  test.each([
    { fault: 'cut' },
    { fault: 'cut-arguments' },
    { fault: 'reset' },
    { fault: 'error-event' },
    { stop: 'malformed' },
  ])('after %j keeps the text and the reported usage, and no calls', async (fault) => {
    const run = await startRun(api)
    async function* text() {
      yield 'so far'
      await expect.poll(() => run.deltas.length, { interval: 1 }).toBe(2)
    }
    const reply = await run.step({ text: text(), calls: readCalls(2), ...fault })
    const kind = fault.fault === 'error-event' ? expect.stringMatching(/transient|overloaded/) : 'transient'
    expect(reply).toMatchObject({ stop: 'interrupted', failure: { kind }, usage: run.sent.usage })
    expect([textOf(reply), callsOf(reply)]).toEqual(['so far', []])
  })

  test.each(['hang', 'silence', 'pings', 'blank-deltas'])('gives up on %s and hangs up', async (fault) => {
    const run = await startRun(api)
    run.idleMs = 60
    const { failure } = await run.step({ text: 'so far', fault })
    expect(failure).toEqual({ kind: 'transient', message: expect.stringContaining('no progress') })
    await run.sent?.closed
  })

  test('lets a slow reply run far past the idle limit', async () => {
    const run = await startRun(api)
    fakeIdleClock()
    async function* text() {
      for (let count = 1; count <= 4; count++) {
        yield 'x'
        while (run.deltas.length <= count) await new Promise(setImmediate)
        vi.advanceTimersByTime(run.idleMs - 1)
      }
    }
    expect(await run.step({ text: text() })).toMatchObject({ stop: 'end', blocks: [{ text: 'xxxx' }] })
  })

  test('stopping returns what had arrived and hangs up', async () => {
    const run = await startRun(api)
    const controller = new AbortController()
    async function* text() {
      yield 'so far'
      await expect.poll(() => run.deltas.length, { interval: 1 }).toBe(2)
      controller.abort()
      await gate().wait
    }
    const reply = await run.step({ text: text() }, controller.signal)
    expect(reply).toMatchObject({ blocks: [{ text: 'so far' }], failure: { kind: 'aborted' }, usage: run.sent.usage })
    await run.sent.closed
    expect((await run.step('unsent', controller.signal)).failure.kind).toBe('aborted')
    expect(run.server.requests).toHaveLength(1)
  })

  test('says that a web page is not a model API', async () => {
    const run = await startRawRun(api, 200, { 'content-type': 'text/html' }, '<html>Sign in</html>')
    expect((await run.step()).failure).toEqual({ kind: 'fatal', message: expect.stringContaining('base URL') })
  })
})

const anthropicStart = { type: 'message_start', message: { usage: { input_tokens: 9 } } }
const anthropicEnd = (stop_reason: string) => [
  { type: 'message_delta', delta: { stop_reason } },
  { type: 'message_stop' },
]
const openCall = { type: 'content_block_start', index: 0, content_block: { type: 'tool_use', id: 'a', name: 'read' } }
const chatCall = { tool_calls: [{ index: 0, function: { name: 'read', arguments: '{}' } }] }

test.each([
  [
    'no credit in an event',
    'openai-completions',
    [{ error: { code: 402, message: 'x' } }],
    { failure: { kind: 'usage-limit' } },
  ],
  [
    'credit that is only held for requests in flight',
    'openai-completions',
    [{ error: { code: 402, message: 'x', metadata: { limit_source: 'openrouter_in_flight_budget' } } }],
    { failure: { kind: 'rate-limit' } },
  ],
  [
    'a rate limit in an event',
    'anthropic-messages',
    [{ type: 'error', error: { type: 'rate_limit_error' } }],
    { failure: { kind: 'rate-limit' } },
  ],
  [
    'an overflow in an event',
    'openai-responses',
    [{ type: 'response.failed', response: { error: { code: 'context_length_exceeded' } } }],
    { failure: { kind: 'overflow' } },
  ],
  [
    "Gemini's retry delay",
    'google-generative-ai',
    [{ error: { code: 429, details: [{ retryDelay: '7s' }] } }],
    { failure: { kind: 'rate-limit', retryAfterMs: 7000 } },
  ],
  ['a blocked prompt', 'google-generative-ai', [{ promptFeedback: { blockReason: 'SAFETY' } }], { stop: 'refusal' }],
  ['a paused turn', 'anthropic-messages', [anthropicStart, ...anthropicEnd('pause_turn')], { stop: 'pause' }],
  [
    'a full window',
    'anthropic-messages',
    [anthropicStart, ...anthropicEnd('model_context_window_exceeded')],
    { stop: 'length' },
  ],
  [
    'a call that is never closed',
    'anthropic-messages',
    [anthropicStart, openCall, ...anthropicEnd('tool_use')],
    { blocks: [{ invalid: expect.stringContaining('cut off') }] },
  ],
  [
    "llama.cpp's finish reason",
    'openai-completions',
    [{ choices: [{ delta: chatCall, finish_reason: 'tool' }] }],
    { stop: 'end', blocks: [{ name: 'read' }] },
  ],
])('understands %s', async (_name, api, sent, expected) => {
  const run = await startRawRun(api, 200, { 'content-type': 'text/event-stream' }, events(...sent))
  expect(await run.step()).toMatchObject(expected)
})

test.each([1, 3, 100])('takes thinking in tags and a call that [DONE] alone ends, in pieces of %i', async (size) => {
  const pieces = '\n<think>a < b</think>\n\nSee <think>.'.match(new RegExp(`.{1,${size}}`, 'gs'))
  const chunks = [...pieces.map((content) => ({ content })), chatCall].map((delta) => ({ choices: [{ delta }] }))
  const body = `${events(...chunks)}data: [DONE]\n\n`
  const run = await startRawRun('openai-completions', 200, { 'content-type': 'text/event-stream' }, body)
  expect(await run.step()).toMatchObject({
    stop: 'end',
    blocks: [{ type: 'thinking', text: 'a < b' }, { type: 'text', text: 'See <think>.' }, { name: 'read' }],
  })
})

test.each([
  ['a subscription token', { apiKey: 'sk-ant-oat01-made-up' }, {}, 'API key'],
  ['an API that needs a login', {}, { api: 'openai-codex-responses' }, 'another provider'],
  ['an address that is none', {}, { baseUrl: 'nowhere' }, 'address'],
])('refuses %s without sending anything', async (_name, request, model, words) => {
  const run = await startRun('anthropic-messages')
  Object.assign(run, request, { model: { ...run.model, ...model } })
  expect((await run.step()).failure).toEqual({ kind: 'fatal', message: expect.stringContaining(words) })
  expect(run.server.requests).toEqual([])
})
