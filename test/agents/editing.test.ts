import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { stage } from '../extensions/stage'
import { catalogOver, markdown } from './world'

const named = async (app, name) => (await app.call('agents', {})).find((agent) => agent.name === name)

test('an agent is created, checked, renamed and deleted, and a change made meanwhile is not overwritten', async () => {
  const app = await stage()
  const errors = async (text) => (await app.call('validateAgent', { text })).errors.join()
  expect(await errors(markdown('description: x'))).toContain('Give it a name')
  expect(await errors(markdown('name: a\ntemperature: 9\ntols: read'))).toMatch(/"tols".*"temperature"/)
  await expect(app.call('saveAgent', { text: ' ' })).rejects.toThrow('empty')

  const was = markdown('name: ../My scout')
  const { file, name } = await app.call('saveAgent', { text: was })
  expect(file).toBe(join(app.world.home, 'agents/My-scout.md'))
  expect(await errors(markdown('name: ../my SCOUT'))).toContain('already have')
  expect(await app.call('agentSource', { name })).toEqual({ text: was, editable: true, pluginsEditable: true })

  writeFileSync(file, markdown('name: ../My scout', 'Edited elsewhere.'))
  const text = markdown('name: scout')
  await expect(app.call('saveAgent', { name, text, was })).rejects.toThrow('changed meanwhile')
  expect(await app.call('saveAgent', { name, text })).toMatchObject({ name: 'scout', file })
  await expect(app.call('deleteAgent', { name: 'build' })).rejects.toThrow('Duplicate it')
  await app.call('deleteAgent', { name: 'scout' })
  expect([await named(app, 'scout'), readdirSync(join(app.world.home, 'agents'))]).toEqual([undefined, []])
})

test('a duplicate is the same agent, whatever its source, and gains no right', async () => {
  const user = {
    '.claude/agents/c.md': markdown(
      'description: Use when: "x"\\n# y\ntools: Read, Bash(git diff:*), mcp__s\nmodel: haiku\ncolor: #f80',
    ),
    '.codex/agents/x.toml':
      'name = "x"\ndescription = "d"\ndeveloper_instructions = "---\\nGo"\nsandbox_mode = "read-only"',
    '.opencode/agents/o.md': markdown('mode: subagent\ntools:\n  bash: false\n  task: true\nsteps: 4'),
    '.opencode/agents/bold.md': markdown('mode: primary\npermission:\n  bash: allow\n  edit: deny'),
  }
  const app = await stage({ user })
  for (const name of ['c', 'x', 'o', 'review', 'planner', 'general']) {
    const { source, file, role, warnings, ...original } = await named(app, name)
    expect(await app.call('duplicateAgent', { name, as: `${name}2` })).toMatchObject({
      ...original,
      withoutTools: role ? expect.arrayContaining(['subagent', 'fork', 'ask_user']) : original.withoutTools,
      name: `${name}2`,
      source: 'user',
    })
  }
  expect((await app.call('duplicateAgent', { name: 'bold', as: 'b2' })).permission).toEqual({
    bash: 'ask',
    edit: 'deny',
  })
})

test("setting an agent's plugins changes nothing else, and shows in its tools", async () => {
  const crlf = (text) => text.replaceAll('\n', '\r\n')
  const own = crlf(markdown('# Mine\nplugins:\n  - old\ndescription: Scouts\npermission:\n  bash:\n    "rm *": deny'))
  const user = {
    '.offshoot/agents/own.md': own,
    '.offshoot/agents/json.md': markdown('{ "mode": "all" }'),
    '.claude/agents/c.md': markdown('name: c'),
  }
  const app = await stage({ user, config: { mode: 'ask', permission: { bash: 'allow' } } })
  for (const name of ['own', 'json', 'plan']) {
    await app.call('setAgentPlugins', { name, plugins: [] })
    const { tools } = await app.call('agentAccess', { name })
    expect(tools.map((tool) => tool.name).filter((tool) => ['read', 'subagent'].includes(tool))).toEqual(['read'])
  }
  expect(readFileSync(join(app.world.home, 'agents/own.md'), 'utf8')).toBe(
    own.replace(crlf('# Mine\nplugins:\n  - old'), crlf('plugins: []\n# Mine')),
  )
  expect((await app.call('agentAccess', { name: 'plan' })).mode).toBe('read-only')
  expect((await app.call('agentAccess', { name: 'own' })).tools.find(({ name }) => name === 'bash')).toMatchObject({
    action: 'allow',
    rules: [{ set: 'your config' }, { set: 'agent own', pattern: 'rm *', action: 'deny' }],
  })
  await app.call('setAgentPlugins', { name: 'plan', plugins: null })
  expect(await named(app, 'plan')).toMatchObject({ source: 'built-in', plugins: undefined })
  await expect(app.call('setAgentPlugins', { name: 'c', plugins: [] })).rejects.toThrow('Duplicate it')
})

test('an output schema in YAML keeps its numbers and switches', async () => {
  const text = markdown('outputSchema:\n  type: array\n  minItems: 1\n  uniqueItems: true')
  const { get } = catalogOver({ user: { '.offshoot/agents/a.md': text } })
  expect((await get('a')).outputSchema).toEqual({ type: 'array', minItems: 1, uniqueItems: true })
})
