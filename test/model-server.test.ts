import { describe, expect, onTestFinished, test } from 'vitest'
import { gate, type ModelServer, type Reply, startModelServer } from './support/model-server'

async function start(reply: Reply = 'ok', options = {}) {
  const server = await startModelServer(() => reply, options)
  onTestFinished(() => server.close())
  return server
}

const ROUTES = {
  anthropic: (key) => ['/v1/messages', { 'x-api-key': key }, { model: 'm', stream: true, max_tokens: 4000 }],
  chat: (key) => ['/v1/chat/completions', { authorization: `Bearer ${key}` }, { model: 'm', stream: true }],
  responses: (key) => ['/v1/responses', { authorization: `Bearer ${key}` }, { model: 'm', stream: true }],
  gemini: (key) => ['/v1beta/models/m:streamGenerateContent?alt=sse', { 'x-goog-api-key': key }, {}],
}

async function post(server: ModelServer, api: string, body: object, otherHeaders?: object) {
  const [path, headers, defaults] = ROUTES[api](server.key)
  const init = { method: 'POST', headers: otherHeaders ?? headers, body: JSON.stringify({ ...defaults, ...body }) }
  const response = await fetch(server.url + path, init)
  const text = await response.text()
  const events = [...text.matchAll(/^data: (\{.*)$/gm)].map((match) => JSON.parse(match[1]))
  return { status: response.status, text, events }
}

async function expectRefusal(server: ModelServer, api: string, body: object, reason: string) {
  const { status, text } = await post(server, api, body)
  expect(text).toContain(reason)
  expect(status).toBe(400)
  expect(server.violations.splice(0)).toHaveLength(1)
}

const MARK = { cache_control: { type: 'ephemeral' } }
const LONG = 'word '.repeat(1000)
const text = (text: string, more = {}) => ({ type: 'text', text, ...more })
const user = (...content) => ({ role: 'user', content })
const assistant = (...content) => ({ role: 'assistant', content })
const use = (id: string) => ({ type: 'tool_use', id, name: 't', input: {} })
const result = (id: string) => ({ type: 'tool_result', tool_use_id: id, content: 'r' })
const tool = (name: string, input_schema: object = { type: 'object' }) => ({ name, input_schema })
const hi = user(text('hi'))
const after = (...messages) => ({ messages: [hi, ...messages] })
const chatCall = { role: 'assistant', tool_calls: [{ id: 'a', function: { name: 't', arguments: '{}' } }] }
const ask = { role: 'user', parts: [{ text: 'hi' }] }
const geminiCall = (thoughtSignature?: string) => ({ functionCall: { name: 't', args: {} }, thoughtSignature })
const geminiResult = { role: 'user', parts: [{ functionResponse: { name: 't', response: { output: 'r' } } }] }
const geminiTurn = (...parts) => ({ contents: [ask, { role: 'model', parts }, geminiResult] })

test.each([
  ['anthropic', 'a call without a result', after(assistant(use('a')), hi), 'without results'],
  ['anthropic', 'a result without a call', after(assistant(text('x')), user(result('a'))), 'has no call'],
  ['anthropic', 'text before a result', after(assistant(use('a')), user(text('x'), result('a'))), 'without results'],
  ['anthropic', 'an id with a colon', after(assistant(use('a:1')), user(result('a:1'))), 'should match'],
  ['anthropic', 'a reused id', after(assistant(use('a'), use('a')), user(result('a'))), 'unique'],
  ['anthropic', 'blank text', { messages: [user(text(' \n'))] }, 'non-whitespace'],
  ['anthropic', 'an empty turn', after(assistant(), hi), 'non-empty'],
  ['anthropic', 'half an emoji', { messages: [user(text('a\ud83d'))] }, 'surrogate'],
  ['anthropic', 'two user messages in a row', after(hi), 'alternate'],
  ['anthropic', 'a trailing assistant message', after(assistant(text('x'))), 'end with a user'],
  ['anthropic', 'a leading system message', { messages: [{ role: 'system', content: 'x' }, hi] }, 'must follow'],
  ['anthropic', 'five breakpoints', { messages: [user(...Array(5).fill(text('x', MARK)))] }, 'maximum of 4'],
  [
    'anthropic',
    'a long-lived entry after a short one',
    { messages: [user(text('x', MARK), text('y', { cache_control: { ttl: '1h' } }))] },
    '1h entry',
  ],
  ['anthropic', 'a dotted tool name', { ...after(), tools: [tool('a.b')] }, 'should match'],
  ['anthropic', 'a long tool name', { ...after(), tools: [tool('a'.repeat(65))] }, 'should match'],
  ['anthropic', 'clashing tools', { ...after(), tools: [tool('a'), tool('a')] }, 'unique'],
  ['anthropic', 'a broken schema', { ...after(), tools: [tool('a', { type: 'object', required: 1 })] }, 'invalid'],
  [
    'anthropic',
    'too big a budget',
    { ...after(), thinking: { type: 'enabled', budget_tokens: 4000 } },
    'budget_tokens',
  ],
  [
    'anthropic',
    'a budget for a newer model',
    { ...after(), model: 'new', thinking: { type: 'enabled' } },
    'not supported',
  ],
  [
    'anthropic',
    'a temperature with thinking',
    { ...after(), thinking: { type: 'adaptive' }, temperature: 0 },
    'Sampling',
  ],
  ['chat', 'a call without a result', after(chatCall, hi), 'without results'],
  ['chat', 'an orphan result', after({ role: 'tool', tool_call_id: 'a', content: 'r' }), 'has no call'],
  ['chat', 'an empty turn', after({ role: 'assistant', content: '' }, hi), 'Blank'],
  ['responses', 'an orphan result', { input: [hi, { type: 'function_call_output', call_id: 'a' }] }, 'has no call'],
  ['gemini', 'an unsigned call', geminiTurn(geminiCall()), 'missing a thought_signature'],
  ['gemini', 'a forged signature', geminiTurn(geminiCall('AAAA')), 'Corrupted'],
  ['gemini', 'too few responses', geminiTurn(geminiCall(), geminiCall()), 'must equal'],
])('%s refuses %s', async (api, _name, body, reason) => {
  await expectRefusal(await start('ok', { adaptiveThinking: ['new'] }), api, body, reason)
})

test("a key in another API's header is not accepted", async () => {
  const server = await start()
  expect((await post(server, 'anthropic', after(), { authorization: `Bearer ${server.key}` })).status).toBe(401)
})

test('closing reports what a script threw', async () => {
  const server = await startModelServer(() => {
    throw new Error('unexpected turn')
  })
  await post(server, 'chat', after())
  await expect(server.close()).rejects.toThrow('unexpected turn')
})

test('thinking is bound to its text and prefix, but not to the order of tools and keys or to cache marks', async () => {
  const server = await start({ thinking: 'hm', text: 'x' })
  const front = { system: 'rules', tools: [tool('a'), tool('b')] }
  const { events } = await post(server, 'anthropic', { ...front, ...after() })
  const { signature } = events.find((event) => event.delta?.signature).delta
  const replay = (first = hi, thinking = 'hm') => ({
    ...front,
    messages: [first, assistant({ type: 'thinking', thinking, signature }, text('x')), hi],
  })

  const reordered = { ...replay(user({ text: 'hi', ...MARK, type: 'text' })), tools: front.tools.toReversed() }
  expect((await post(server, 'anthropic', reordered)).status).toBe(200)
  const edits = [
    replay(hi, 'other'),
    replay(user(text('ho'))),
    { ...replay(), system: 'new' },
    { ...replay(), tools: [] },
  ]
  for (const body of edits) await expectRefusal(server, 'anthropic', body, 'Invalid `signature`')
})

test('a reasoning item and the item after it must come back together', async () => {
  const server = await start({ thinking: 'hm', text: 'x' })
  const [reasoning, message] = (await post(server, 'responses', { input: [hi] })).events.at(-1).response.output
  const replay = (...items) => ({ input: [hi, ...items, hi] })
  expect((await post(server, 'responses', replay(reasoning, message))).status).toBe(200)
  await expectRefusal(server, 'responses', replay(reasoning), 'following item')
  await expectRefusal(server, 'responses', replay(message), "'reasoning' item")
  await expectRefusal(server, 'responses', replay({ ...reasoning, encrypted_content: null }, message), 'encrypted')
})

test('the reasoning behind a chat call must come back, and usage is sent only on request', async () => {
  const server = await start({ thinking: 'hm', calls: [{ name: 't', id: 'a' }] })
  await post(server, 'chat', after())
  expect(server.ledger()).toEqual({})
  await expectRefusal(server, 'chat', after(chatCall, { role: 'tool', tool_call_id: 'a' }), 'reasoning_content')
})

describe('the prompt cache', () => {
  const read = async (server: ModelServer, body: object, api = 'anthropic') => {
    await post(server, api, body)
    return server.requests.at(-1).usage.cacheRead
  }
  const padded = (blocks: number) => ({
    messages: [user(text(LONG), ...Array(blocks - 1).fill(text('x')), text('y', MARK))],
  })
  const marked = { messages: [user(text(LONG, MARK))] }

  test('looks back 20 blocks, for the same model and thinking settings', async () => {
    const server = await start()
    expect(await read(server, marked)).toBe(0)
    expect(await read(server, padded(20))).toBe(0)
    expect(await read(server, padded(19))).toBe(server.requests[0].usage.cacheWrite)
    expect(await read(server, { ...marked, model: 'cheap' })).toBe(0)
    expect(await read(server, { ...marked, thinking: { type: 'adaptive' } })).toBe(0)
  })

  test('ignores a short prompt', async () => {
    const server = await start()
    await read(server, { messages: [user(text('short', MARK))] })
    expect(await read(server, { messages: [user(text('short', MARK))] })).toBe(0)
  })

  test('is readable only once the writer has begun to stream', async () => {
    const server = await start()
    const held = gate()
    server.script = () => held.wait.then(() => 'ok')
    const both = Promise.all([post(server, 'anthropic', marked), post(server, 'anthropic', marked)])
    await server.until(() => server.requests.length === 2)
    held.open()
    await both
    expect(server.peakInFlight).toBe(2)
    expect(server.ledger().m.cacheRead).toBe(0)
    expect(await read(server, marked)).toBeGreaterThan(1024)
  })

  test('at OpenAI needs the same key', async () => {
    const server = await start()
    const keyed = (prompt_cache_key: string) => read(server, { input: LONG, prompt_cache_key }, 'responses')
    expect([await keyed('a'), await keyed('b'), await keyed('a')]).toEqual([0, 0, 1152])
  })
})
