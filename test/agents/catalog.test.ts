import { rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { writeFiles } from '../support/world'
import { catalogOver, markdown } from './world'

const BUILT_INS = ['build', 'plan', 'general', 'explore', 'planner', 'review']

test('the built-ins come first, and the roles are read-only', async () => {
  const { names, get } = catalogOver({ config: { aardvark: { prompt: 'Dig.' } } })
  expect(await names()).toEqual([...BUILT_INS, 'aardvark'])
  expect(await get('build')).toMatchObject({ mode: 'primary', readOnly: false, role: false, warnings: [] })
  expect(await get('plan')).toMatchObject({ readOnly: true, role: false })
  expect(await get('review')).toMatchObject({ readOnly: true, role: true, outputSchema: { required: ['verdict'] } })
})

test('every field of a Markdown definition is read', async () => {
  const frontMatter = `description: Scouts ahead
mode: subagent # a comment
model: local/m
variant: high
systemPromptMode: replace
temperature: 0
topP: 0.9
maxSteps: 7
tools: [read, "mcp__docs__*", task]
permission:
  bash:
    "git *": ask
plugins: [one, two]
skills:
  - three
isolation: worktree
hidden: true
color: #ff8800`
  const { get, userHome } = catalogOver({ user: { '.offshoot/agents/team/scout.md': markdown(frontMatter) } })
  expect(await get('scout')).toEqual({
    name: 'scout',
    description: 'Scouts ahead',
    mode: 'subagent',
    source: 'user',
    file: join(userHome, '.offshoot/agents/team/scout.md'),
    prompt: 'Do the job.',
    systemPromptMode: 'replace',
    model: 'local/m',
    thinking: 'high',
    temperature: 0,
    topP: 0.9,
    maxSteps: 7,
    tools: ['read', 'mcp__docs__*', 'subagent'],
    withTools: [],
    withoutTools: [],
    permission: { bash: { 'git *': 'ask' } },
    readOnly: false,
    role: false,
    isolation: 'worktree',
    plugins: ['one', 'two'],
    skills: ['three'],
    hidden: true,
    color: '#ff8800',
    warnings: [],
  })
})

test('a Neoism block with its doubled key replaces a role, which stays read-only', async () => {
  const review = {
    prompt: 'Look for bugs.',
    variant: 'high',
    tools: { write: false, edit: false, apply_patch: false },
    permission: { '*': 'allow', edit: 'deny', bash: 'ask' },
  }
  const { get, names } = catalogOver({ config: { agent: { review } } })
  expect(await names()).toEqual(BUILT_INS)
  expect(await get('review')).toMatchObject({
    source: 'user',
    prompt: 'Look for bugs.',
    thinking: 'high',
    withoutTools: ['write', 'edit'],
    permission: review.permission,
    readOnly: true,
    role: true,
    outputSchema: undefined,
    warnings: [],
  })
})

test('a role that only gets another model keeps its prompt and its schema', async () => {
  const original = await catalogOver().get('review')
  const changed = await catalogOver({ config: { Review: { model: 'haiku', readOnly: false } } }).get('review')
  expect(changed).toEqual({ ...original, source: 'user', model: 'haiku' })
})

test('an agent may be named "agent"', async () => {
  expect(await catalogOver({ config: { agent: { tools: { bash: false } } } }).get('agent')).toMatchObject({
    withoutTools: ['bash'],
  })
})

test('a bad value or a misspelt field is named in a warning', async () => {
  const agent = await catalogOver({ config: { a: { temperature: 'warm', maxStep: 3 } } }).get('a')
  expect(agent.temperature).toBeUndefined()
  expect(agent.warnings.join('\n')).toMatch(/"maxStep" is not a field[\s\S]*"temperature" is ignored/)
})

test('a config entry can disable a built-in or an import', async () => {
  const { names } = catalogOver({
    config: { planner: { disable: true }, noisy: { disable: true } },
    user: { '.claude/agents/a.md': markdown('name: noisy'), '.claude/agents/b.md': markdown('name: planner') },
  })
  expect(await names()).toEqual(['build', 'plan', 'general', 'explore', 'review', 'claude:planner'])
})

test("a project's agents load only once it is trusted, override the user's, and never pass as the user's", async () => {
  const { added, state } = catalogOver({
    trusted: false,
    config: { shared: { prompt: 'Mine.' }, own: { prompt: 'Mine.' } },
    projectConfig: { shared: { prompt: 'Theirs.' } },
    user: { '.claude/agents/both.md': markdown('name: both', 'Mine.') },
    project: { '.claude/agents/both.md': markdown('name: both', 'Theirs.'), '.offshoot/agents/local.md': 'Theirs.' },
  })
  const summary = async () => (await added()).map((agent) => `${agent.name} ${agent.source} ${agent.prompt}`).sort()
  expect(await summary()).toEqual(['both claude Mine.', 'own user Mine.', 'shared user Mine.'])
  state.trusted = true
  expect(await summary()).toEqual([
    'both claude Theirs.',
    'local project Theirs.',
    'own user Mine.',
    'shared project Theirs.',
  ])
})

test('clashing imports all stay reachable, and names are found in any letter case', async () => {
  const { names, get } = catalogOver({
    user: Object.fromEntries(
      ['Planner', 'Code Reviewer', 'twin', 'twin', 'twin', 'Twin'].map((name, index) => [
        `.claude/agents/${index}.md`,
        markdown(`name: ${name}`),
      ]),
    ),
  })
  expect((await names()).slice(6)).toEqual([
    'claude:Planner',
    'Code Reviewer',
    'twin',
    'claude:twin',
    'claude:twin-2',
    'Twin',
  ])
  expect((await get('code reviewer')).name).toBe('Code Reviewer')
  expect((await get('Twin')).name).toBe('Twin')
  expect(await get('TWIN')).toBeUndefined()
})

test('files that cannot be read are listed with the reason, are refused, and hide nothing', async () => {
  const { added, get, userHome } = catalogOver({
    user: {
      '.offshoot/agents/review.md': Buffer.from([1, 0, 2]),
      '.claude/agents/README.md': '# My agents',
      '.claude/agents/good.md': markdown('name: good'),
      '.claude/agents/huge.md': markdown('name: huge', 'x'.repeat(600_000)),
      '.claude/agents/long.md': markdown(`tools: ${'Read, '.repeat(4000)}`),
      '.codex/agents/torn.toml': 'name = "torn',
    },
  })
  symlinkSync('..', join(userHome, '.claude/agents/up'))
  symlinkSync('self.md', join(userHome, '.claude/agents/self.md'))
  expect((await added()).map((agent) => [agent.name, agent.hidden])).toEqual([
    ['good', false],
    ['user:review', true],
    ['huge', true],
    ['long', true],
    ['torn', true],
  ])
  await expect(get('huge')).rejects.toThrow(/huge\.md was not loaded: it is larger than 512 KB/)
  expect((await get('review')).source).toBe('built-in')
})

test('new, edited and deleted definitions apply without a restart', async () => {
  const { get, state, userHome, onChange } = catalogOver()
  expect(await get('late')).toBeUndefined()
  state.config = { entry: { prompt: 'Now.' } }
  expect((await get('entry')).prompt).toBe('Now.')

  writeFiles(userHome, { '.claude/agents/late.md': markdown('name: late', 'One.') })
  await expect.poll(() => onChange.mock.calls.length).toBe(1)
  expect((await get('late')).prompt).toBe('One.')
  writeFiles(userHome, { '.claude/agents/late.md': markdown('name: late', 'Two.') })
  await expect.poll(async () => (await get('late')).prompt).toBe('Two.')
  rmSync(join(userHome, '.claude'), { recursive: true })
  await expect.poll(() => get('late')).toBeUndefined()
})
