import * as fc from 'fast-check'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { hasStrayCall } from '../../src/host/model/reply'
import { callsOf, textOf } from '../../src/protocol/messages'
import { promptTokens } from '../../src/protocol/models'
import { APIS, call } from '../support/model-server'
import { readCalls, startRun } from './model-run'

const LONG = 'a long document '.repeat(4000)
const images = [{ mediaType: 'image/png', data: 'UElDVFVSRQ==' }]

describe.each(APIS)('%s', (api) => {
  test('streams thinking, text and calls that are cut at any byte', async () => {
    const run = await startRun(api)
    const usage = { input: 11, output: 7, cacheRead: 5, cacheWrite: 0 }
    const reply = await run.step({
      thinking: '考え',
      text: ['漢字', '🙂'],
      ...call('read', { path: '名前' }),
      usage,
      split: 5,
    })
    expect(run.deltas.slice(0, 4)).toEqual([{}, { thinking: '考え' }, { text: '漢字' }, { text: '🙂' }])
    expect(run.deltas.slice(4).reduce((sum, { unseenBytes }) => sum + unseenBytes, 0)).toBe(17)
    expect(reply).toMatchObject({ stop: 'end', usage })
    expect(reply.blocks).toMatchObject([
      { text: '考え' },
      { text: '漢字🙂' },
      { name: 'read', input: { path: '名前' } },
    ])
    expect(run.sent).toMatchObject({ system: 'Be brief.', tools: ['read'], first: 'hello' })
    expect(run.sent.headers['user-agent']).toContain('Offshoot')
  })

  test('replays thinking, and puts results in call order before any text', async () => {
    const run = await startRun(api)
    await run.step({ thinking: 'first thought', redactedThinking: true, calls: readCalls(3) })
    run.say('a steer')
    run.answer()
    await run.step({ thinking: '', calls: readCalls(1) })
    expect(run.sent.last).toBe('saw file0\nsaw file1\nsaw file2\na steer')
    run.answer()
    expect((await run.step()).failure).toBeUndefined()
    expect(run.sent.raw).toContain('first thought')
    expect(run.sent.raw).not.toContain('skip_thought_signature_validator')
  })

  test('a new epoch drops thinking where it is bound to the prefix, and a recovery drops it everywhere', async () => {
    const run = await startRun(api)
    await run.step({ thinking: 'old thought', text: 'x' })
    run.prompt = { ...run.prompt, system: 'New rules.' }
    run.openEpoch()
    run.say('more')
    await run.step()
    expect(run.sent.raw.includes('old thought')).toBe(api === 'openai-completions' || api === 'google-generative-ai')
    run.openEpoch({ reason: 'recovery' })
    await run.step()
    expect(run.sent.raw).not.toContain('old thought')
  })

  test('a wide turn and its forks read the cache', async () => {
    const run = await startRun(api)
    run.say(LONG)
    const parent = await run.step({ thinking: 'hm', calls: readCalls(25) })
    run.answer({ text: 'a result '.repeat(200) })
    const inherited = run.messages
    const fork = (task: string) => {
      run.messages = [...inherited]
      run.say(task)
      return run.step()
    }
    expect((await fork('one')).usage.cacheRead / promptTokens(parent.usage)).toBeGreaterThan(0.98)
    const { usage } = await fork('two')
    expect(usage.cacheRead / promptTokens(usage)).toBeGreaterThan(0.98)
    if (api.startsWith('openai')) expect(run.sent.body.prompt_cache_key).toBe('tree-1')
  })

  test('gives missing, reused and malformed calls ids and names that every API takes', async () => {
    const run = await startRun(api)
    const ids = []
    for (const given of [[null, null, 'same', 'functions.read:0'], ['same']]) {
      const reply = await run.step({ calls: given.map((id) => ({ id, name: 'no.such tool' })) })
      ids.push(...callsOf(reply).map((call) => call.id))
      run.answer()
    }
    expect(new Set(ids).size).toBe(5)
    expect(ids[2]).toBe('same')
    expect((await run.step()).failure).toBeUndefined()
  })

  test.each(['length', 'refusal'])('a %s stop keeps its text and usage, and no calls', async (stop) => {
    const run = await startRun(api)
    const reply = await run.step({ text: 'so far', calls: readCalls(1), stop })
    expect(reply).toEqual({ stop, blocks: [expect.objectContaining({ text: 'so far' })], usage: run.sent.usage })
  })

  test('usage that the server leaves out is unknown', async () => {
    const run = await startRun(api)
    expect(await run.step({ text: 'x', usage: null })).toMatchObject({ stop: 'end', usage: null })
  })

  test('sends no blank text and no half of an emoji', async () => {
    const run = await startRun(api)
    run.prompt = { system: ' ', tools: [{ ...run.prompt.tools[0], description: 'cut \ud83d' }] }
    await run.step({ thinking: 'hm', text: '\n\n' })
    run.say(' ')
    await run.step({ thinking: 'hm', text: '\n', calls: readCalls(1) })
    expect(run.sent.messages).toEqual([{ role: 'user', text: 'hello' }])
    run.answer({ text: '', isError: true })
    run.say('literal \\ud83d, half \ud83d')
    await run.step()
    expect(run.sent.last).toBe('(no output)\nliteral \\ud83d, half ')
  })

  test.each([true, false])('with vision %s, sends images or a note', async (vision) => {
    const run = await startRun(api)
    run.model.vision = vision
    run.say('', { images })
    await run.step({ calls: readCalls(1) })
    run.answer({ images })
    await run.step()
    expect(run.sent.raw.split(images[0].data).length - 1).toBe(vision ? 2 : 0)
    expect(run.sent.raw.split('image omitted').length - 1).toBe(vision ? 0 : 2)
  })

  test('sends the thinking level, or else the sampling settings', async () => {
    const run = await startRun(api)
    const settings = async (epoch: object) => {
      run.openEpoch(epoch)
      await run.step()
      return run.sent.body.generationConfig ?? run.sent.body
    }
    const high = {
      'anthropic-messages': { thinking: { type: 'enabled', budget_tokens: 16384 } },
      'openai-completions': { reasoning_effort: 'high' },
      'openai-responses': { reasoning: { effort: 'high' } },
      'google-generative-ai': { thinkingConfig: { includeThoughts: true } },
    }
    expect(await settings({ thinking: 'max', temperature: 0.2, topP: 0.5 })).toMatchObject(high[api])
    expect(await settings({ thinking: 'off', temperature: 0 })).toMatchObject({ temperature: 0 })
    const { top_p, topP } = await settings({ thinking: 'off', topP: 0.5 })
    expect(top_p ?? topP).toBe(0.5)
  })

  test('takes the base URL as people type it', async () => {
    const run = await startRun(api)
    for (const suffix of ['', '/', '/v1', '/v1/']) {
      run.model.baseUrl = run.server.url + suffix
      expect(textOf(await run.step(suffix || 'bare'))).toBe(suffix || 'bare')
    }
  })

  test('a keyless server works, and gets nothing from the environment', async () => {
    onTestFinished(() => void vi.unstubAllEnvs())
    for (const name of [
      'ANTHROPIC_API_KEY',
      'ANTHROPIC_AUTH_TOKEN',
      'OPENAI_API_KEY',
      'OPENAI_ORG_ID',
      'GEMINI_API_KEY',
    ]) {
      vi.stubEnv(name, 'made-up-secret')
    }
    for (const vendor of ['ANTHROPIC', 'OPENAI']) vi.stubEnv(`${vendor}_CUSTOM_HEADERS`, 'x-token: made-up-secret')
    const run = await startRun(api, { keyless: true })
    run.apiKey = ''
    expect(textOf(await run.step())).toBe('ok')
    expect(JSON.stringify(run.sent.headers)).not.toContain('made-up-secret')
  })
})

test.each(APIS.slice(0, 3))('%s marks arguments that are not a JSON object', async (api) => {
  const run = await startRun(api)
  const reply = await run.step({ calls: ['{"path": "a', '[1]', ''].map((rawInput) => ({ name: 'read', rawInput })) })
  const invalid = expect.stringContaining('not a valid JSON object')
  expect(callsOf(reply).map((call) => [call.input, call.invalid])).toEqual([
    [{}, invalid],
    [{}, invalid],
    [{}, undefined],
  ])
})

test.each([
  ['mistral-conversations', 'openai-completions'],
  ['azure-openai-responses', 'openai-responses'],
])('%s completes a round of calls', async (api, wire) => {
  const run = await startRun(wire, { keyless: true })
  run.model.api = api
  run.openEpoch({ thinking: 'off', topP: 0.5 })
  await run.step({ calls: readCalls(2) })
  run.answer()
  expect(textOf(await run.step())).toBe('ok')
  expect(run.sent).toMatchObject({ last: 'saw file0\nsaw file1', body: { top_p: 0.5 } })
})

test('any mix of replies, faults and provider switches leaves a history that the next API takes', async () => {
  const reply = fc.record(
    {
      thinking: fc.constantFrom('', 'hm'),
      text: fc.constantFrom('words', '\n', ''),
      calls: fc.integer({ min: 0, max: 2 }).map(readCalls),
    },
    { requiredKeys: [] },
  )
  const ending = fc.constantFrom(
    {},
    {},
    {},
    { stop: 'length' },
    { stop: 'refusal' },
    { stop: 'pause' },
    { fault: 'cut' },
  )
  const turn = fc.record({ reply, ending, speak: fc.boolean(), next: fc.option(fc.constantFrom(...APIS), { freq: 2 }) })
  const property = fc.asyncProperty(fc.array(turn, { minLength: 8, maxLength: 8 }), async (turns) => {
    const run = await startRun('anthropic-messages')
    for (const { reply, ending, speak, next } of turns) {
      if (next) run.switchTo(next)
      await run.step({ ...reply, ...ending })
      if (speak) run.say('more')
      run.answer()
    }
    expect(run.server.violations.splice(0)).toEqual([])
    expect(run.server.requests).toHaveLength(turns.length)
  })
  await fc.assert(property, { seed: 1, numRuns: 30 })
})

test("a catalogue model gets its own kind of thinking, and nothing that changes the request's prefix or model", async () => {
  const run = await startRun('anthropic-messages', { adaptiveThinking: ['m'] })
  run.model.native = {
    thinkingLevelMap: { off: null, minimal: null },
    compat: {
      forceAdaptiveThinking: true,
      supportsTemperature: false,
      supportsMidConvoEffort: true,
      supportsMidConvoSystemMessages: true,
      supportsMidConvoToolChanges: true,
      supportsMessageThreads: true,
      allowedFallbackModels: [{ model: 'dearer' }],
    },
  }
  run.openEpoch({ thinking: 'off', topP: 0.5 })
  await run.step({ thinking: 'hm', text: 'x' })
  await run.step()
  const { model, messages, system, tools, stream, max_tokens, ...rest } = run.sent.body
  expect(rest).toEqual({ thinking: { type: 'adaptive', display: 'summarized' }, output_config: { effort: 'low' } })
  expect(messages.map((message) => message.role)).toEqual(['user', 'assistant', 'user'])
  expect(tools).toHaveLength(1)
})

test('the output limit fits the window, and leaves a small window room to answer', async () => {
  const run = await startRun('anthropic-messages')
  run.model.contextWindow = 30_000
  run.say(LONG)
  const { usage } = await run.step()
  expect(run.sent.body.max_tokens + promptTokens(usage)).toBeLessThan(30_000)
  run.model.contextWindow = 18_000
  await run.step()
  expect(run.sent.body.max_tokens).toBe(2048)
})

describe('a call written as text', () => {
  const json = '{"name": "read", "arguments": {"path": "a"}}'

  test.each([
    [true, `<tool_call>\n${json}\n</tool_call>`],
    [true, 'Let me look.\n<function=read><parameter=path>a</parameter></function>'],
    [true, '<invoke name="read"><parameter name="path">a</parameter></invoke>'],
    [true, '<read>\n<path>a</path>\n</read>'],
    [true, `Reading it: ${json}`],
    [true, `\`\`\`\ncode\n\`\`\`\n${json}`],
    [false, `For example:\n\`\`\`json\n${json}\n\`\`\``],
    [false, `~~~~\r\n~~~\r\n<tool_call>${json}</tool_call>\r\n~~~~\r\n`],
    [false, `1. Like so:\n   \`\`\`\n   ${json}`],
    [false, `Write \`${json}\` to read.`],
    [false, 'The template wraps calls in <tool_call> tags.'],
    [false, '{"name": "my-package", "arguments": {"a": 1}}'],
  ])('is %s of %j', (expected, text) => {
    expect(hasStrayCall(text, [{ name: 'read' }])).toBe(expected)
  })

  test('is flagged only in a reply with no real call', async () => {
    const run = await startRun('openai-completions')
    expect((await run.step(json)).strayCall).toBe(true)
    expect((await run.step({ text: json, calls: readCalls(1) })).strayCall).toBeUndefined()
  })
})
