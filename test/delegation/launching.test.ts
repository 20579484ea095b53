import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { stage, taskOf, tasks } from './stage'

const scout = { description: 'Finds things', mode: 'subagent', prompt: 'SCOUT-PROMPT' }
const sent = (app, task) => app.server.requests.find((request) => taskOf(request) === task)

test('top-level fields are defaults for each entry, and ids follow launch order', async () => {
  const app = await stage({ config: { agent: { scout: { ...scout, temperature: 0.25 } } } })
  await app.lead.use('subagent', {
    instructions: 'SHARED',
    model: 'cheap',
    tools: ['read'],
    cwd: null,
    tasks: [
      { task: 'say a', label: 'first' },
      { task: 'say b', label: 'second', agent: 'scout', instructions: 'OWN', model: 'local/m', tools: ['ls'] },
    ],
  })

  expect(sent(app, 'say a')).toMatchObject({
    model: 'cheap',
    tools: ['read'],
    system: expect.stringContaining('SHARED'),
  })
  expect(sent(app, 'say b')).toMatchObject({ model: 'm', tools: ['ls'], body: { temperature: 0.25 } })
  expect(sent(app, 'say b').system.match(/SCOUT-PROMPT|OWN|SHARED/g)).toEqual(['SCOUT-PROMPT', 'OWN'])
  expect((await app.tree(app.root)).runs.slice(1)).toMatchObject([
    { id: 's1', label: 'first', depth: 1, parent: app.root },
    { id: 's2', label: 'second', depth: 1, badge: 'scout' },
  ])
  const { description } = sent(app, 'go').body.tools.find(({ name }) => name === 'subagent')
  expect(description).toMatch(/explore[\s\S]*scout: Finds things[\s\S]*You run on local\/m[\s\S]*local\/cheap/)
})

test('a bad call starts nothing, not even its good entries, and says why', async () => {
  const app = await stage({
    config: {
      agent: { off: { ...scout, disable: true }, banned: scout },
      permission: { task: { banned: 'deny' } },
      subagents: { maxPerMessage: 6, models: ['local/m'] },
    },
    parts: { broken: { status: 401 } },
  })
  await app.lead.use('subagent', { task: 'broken' })
  await app.lead.use('subagent', { tasks: tasks('busy', 'stopped'), mode: 'background' })
  await app.lead.use('subagents', { action: 'cancel', ids: ['s3'] })
  const second = (fields) => ({ tasks: tasks('say good', { task: 'say bad', ...fields }) })

  for (const [input, why] of [
    [second({ tools: ['raed'] }), /no tool "raed".*read/],
    [second({ agent: 'nobody' }), /no agent "nobody".*explore/],
    [second({ agent: 'off' }), /no agent "off"/],
    [second({ agent: 'build' }), /cannot be a subagent/],
    [second({ agent: 'banned' }), /den(y|ied)|rule/i],
    [second({ model: 'nowhere/x' }), /nowhere/],
    [second({ model: 'cheap' }), /local\/cheap.*local\/m/],
    [second({ cwd: 'missing' }), /missing is not a folder/],
    [second({ reports: ['s1'] }), /s1.*failed/],
    [second({ reports: ['s2'] }), /s2.*running/],
    [second({ reports: ['s3'] }), /s3.*cancelled/],
    [second({ reports: ['s99'] }), /no subagent "s99"/],
    [second({ outputSchema: { type: 'thing' } }), /not a valid JSON Schema/],
    [second({ fork: true, model: 'local/m' }), /fork.*takes no model/],
    [second({ task: '  ' }), /task/],
    [{ tasks: tasks('say 1', 'say 2', 'say 3', 'say 4') }, /limit is 6.*maxPerMessage/],
    [{ task: 'say a', tasks: tasks('say b') }, /not both/],
    [{ tasks: [] }, /tasks/],
    [{}, /Give task/],
    [{ task: 'say a', mode: 'later' }, /mode/],
    [{ task: 'say a', modle: 'm' }, /modle/],
  ]) {
    expect
      .soft(await app.lead.use('subagent', input))
      .toMatchObject({ isError: true, text: expect.stringMatching(why) })
  }

  expect(app.requestsOf('say')).toEqual([])
  const { text } = await app.lead.use('subagent', { tasks: tasks('say 1', 'say 2', 'say 3') })
  expect(text.match(/s\d+ completed/g)).toEqual(['s4 completed', 's5 completed', 's6 completed'])
})

test('a cwd outside the project starts its child only once the person allows it', async () => {
  const app = await stage({ prepare: ({ root }) => writeFiles(root, { 'other/AGENTS.md': 'OTHER-RULE' }) })
  const launch = async (kind) => {
    const result = app.lead.use('subagent', { task: 'say there', cwd: '../other' })
    const request = await app.request('approval')
    expect((await app.tree(app.root)).runs).toHaveLength(1)
    await app.answer(request, { kind })
    return result
  }

  expect((await launch('deny')).isError).toBe(true)
  expect((await launch('allow')).text).toContain('s1 completed')
  expect(sent(app, 'say there').system).toContain('OTHER-RULE')
})

test('passed-on reports arrive whole, marked as theirs, with a note of another cwd', async () => {
  const long = `START ${'finding '.repeat(9000)}END`
  const app = await stage({ files: { 'pkg/a': '' }, parts: { survey: long } })
  await app.lead.use('subagent', { task: 'survey', label: 'surveyor', cwd: 'pkg' })
  await app.lead.use('subagent', { task: 'say ok', reports: ['s1'] })

  const { first } = sent(app, 'say ok')
  expect(first).toContain(long)
  expect(first).toMatch(/\[surveyor\] s1 completed.*\n.*another directory.*pkg/)
})

test('a child has the tools that its list allows, and delegates only if subagent is named', async () => {
  const app = await stage({ config: { agent: { boss: { ...scout, tools: ['read', 'subagent'] } } } })
  const lists = { none: ['none'], star: ['*'], pattern: ['sub*', 'f*d'], named: ['read', 'subagent'] }
  await app.lead.use('subagent', {
    tasks: tasks(
      'say copy',
      { task: 'say general', agent: 'general' },
      { task: 'say boss', agent: 'boss' },
      ...Object.entries(lists).map(([name, tools]) => ({ task: `say ${name}`, tools })),
    ),
  })

  const toolsOf = (name) => sent(app, `say ${name}`).tools
  const usual = sent(app, 'go').tools.filter((tool) => !['subagent', 'subagents', 'workflow'].includes(tool))
  expect(usual).toEqual(expect.arrayContaining(['write', 'bash', 'fork', 'ask_user']))
  for (const name of ['copy', 'general', 'star']) expect(toolsOf(name)).toEqual(usual)
  expect(toolsOf('none')).toEqual([])
  expect(toolsOf('pattern')).toEqual(['find'])
  for (const name of ['named', 'boss'])
    expect(toolsOf(name)).toEqual(expect.arrayContaining(['read', 'subagent', 'subagents']))
})

test('a tool that a child was not given neither runs nor passes to its own children', async () => {
  const app = await stage({ config: { mode: 'full' } })
  await app.lead.reply(call('subagent', { task: 'middle', tools: ['read', 'subagent'] }))
  const middle = app.actor('middle')

  expect((await middle.use('write', { path: 'x', content: 'x' })).text).toContain('no tool "write"')
  expect((await middle.use('subagent', { task: 'say a', tools: ['write'] })).isError).toBe(true)
  await middle.reply(call('subagent', { task: 'leaf', agent: 'general' }))
  expect((await app.actor('leaf').asked()).tools).toEqual(['read'])
  expect((await app.actor('leaf').use('subagent', { task: 'say b' })).isError).toBe(true)
  expect(() => app.world.read('x')).toThrow()
  expect((await app.tree(app.root)).runs.map(({ depth }) => depth)).toEqual([0, 1, 2])
})

test('model and thinking come from the call, the agent, the settings and the caller, in that order', async () => {
  const thinks = { reasoning: true }
  const app = await stage({
    providers: (server) => ({
      local: server.provider('anthropic-messages', thinks),
      one: server.provider('openai-responses', thinks),
      two: server.provider('openai-completions', thinks),
    }),
    config: {
      agent: {
        pinned: { ...scout, model: 'one/cheap', thinking: 'low' },
        keyless: { ...scout, model: 'openai/gpt-5' },
      },
    },
    start: { model: 'one/m:high' },
  })
  const chosen = async (fields) => {
    await app.lead.use('subagent', { task: 'say ok', ...fields })
    const { api, model, body } = app.requestsOf('say').at(-1)
    const { profile } = (await app.tree(app.root)).runs.at(-1)
    expect(profile.model.split('/')[1]).toBe(model)
    return `${api} ${model} ${body.reasoning?.effort ?? body.reasoning_effort ?? body.thinking.type}`
  }

  expect(await chosen({})).toBe('openai-responses m high')
  expect(await chosen({ agent: 'keyless' })).toBe('openai-responses m high')
  expect(await chosen({ model: 'local/cheap' })).toBe('anthropic-messages cheap enabled')
  await app.limit('model', 'two/m')
  expect(await chosen({})).toBe('openai-completions m high')
  await app.limit('thinking', 'medium')
  expect(await chosen({})).toBe('openai-completions m medium')
  expect(await chosen({ agent: 'pinned' })).toBe('openai-responses cheap low')
  expect(await chosen({ agent: 'pinned', model: 'two/cheap' })).toBe('openai-completions cheap low')
  expect(await chosen({ agent: 'pinned', model: 'two/cheap:high' })).toBe('openai-completions cheap high')
})

test('with systemPromptMode replace, instructions stand in place of the base prompt', async () => {
  const app = await stage({ config: { subagents: { systemPromptMode: 'replace' } } })
  await app.lead.use('subagent', { tasks: tasks('say plain', { task: 'say own', instructions: 'ONLY-THIS' }) })

  const [opening] = sent(app, 'go').system.split('\n')
  expect(sent(app, 'say plain').system).toContain(opening)
  expect(sent(app, 'say own').system).not.toContain(opening)
  expect(sent(app, 'say own').system).toContain('ONLY-THIS')
})

test("a call or a step can only narrow a definition's tools, which the list of agents states", async () => {
  const app = await stage({ config: { mode: 'full', agent: { scout: { ...scout, tools: 'read, grep' } } } })
  const job = (task, tools) => ({ task, tools, agent: 'scout' })
  for (const tool of ['write', 'subagent']) {
    const wide = job('say no', ['read', tool])
    const refusal = `cannot be given "${tool}"`
    expect((await app.lead.use('subagent', wide)).text).toContain(refusal)
    expect((await app.lead.use('workflow', { name: 'w', steps: [{ id: 'a', ...wide }] })).text).toContain(refusal)
  }
  await app.lead.use('subagent', { tasks: [job('say all', ['*']), job('say one', ['read'])] })

  expect([sent(app, 'say all').tools, sent(app, 'say one').tools]).toEqual([['read', 'grep'], ['read']])
  const { description } = sent(app, 'go').body.tools.find(({ name }) => name === 'subagent')
  expect(description).toContain('- scout: Finds things (tools: read, grep)')
  expect(description).toMatch(/- explore: .*\(read-only;/)
})

test('an agent that is left nothing but delegation passes on only its own tools', async () => {
  const app = await stage({ config: { agent: { boss: { ...scout, tools: ['read', 'subagent'] } } } })
  await app.lead.reply(call('subagent', { task: 'middle', agent: 'boss', tools: ['subagent'] }))
  await app.actor('middle').use('subagent', { task: 'say leaf', agent: 'general' })
  expect(sent(app, 'say leaf').tools).toEqual(['read'])
})
