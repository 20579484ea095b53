import { expect, test } from 'vitest'
import { readable, withApprovedSearch } from '../../src/engine/policy/judge'
import { skipWithout } from '../support/skip'
import { actionOn, at, policy, project, read, root, userHome, verdictOn, write } from './scene'

skipWithout('unixPaths')

test.each([
  ['to-outside/b.txt', 'outside/deep/b.txt'],
  ['to-outside/new/file', 'outside/deep/new/file'],
  ['to-outside/../a.txt', 'outside/a.txt'],
  ['missing/../to-outside/c', 'outside/deep/c'],
  ['dangling', 'outside/new.txt'],
  ['../project-2/a', 'project-2/a'],
])('%s is judged where it leads', async (path, real) => {
  expect(await verdictOn(write(path), { mode: 'auto' })).toMatchObject({ action: 'ask', path: `${root}/${real}` })
})

test.each(['loop', 'a\0b', 'a/'.repeat(50_000)])('a path that leads nowhere is refused (%#)', async (path) => {
  expect(await actionOn(read(path), { mode: 'full' })).toBe('deny')
})

test.each([
  'private',
  'private/',
  './private/**',
  '**/notes.txt',
  'notes.txt',
  '*.TXT',
  'to-private/*',
  `${project}/private/*`,
  '~/../project/private',
])('a deny on %s holds through a link', async (pattern) => {
  const rules = { read: { [pattern]: 'deny' } }
  expect(await actionOn(read('to-private/notes.txt'), { rules })).toBe('deny')
  expect(await actionOn(read('src/a.ts'), { rules })).toBe('allow')
})

test('an allow counts only for where the path leads', async () => {
  expect(await actionOn(write('to-private/notes.txt'), { rules: { edit: { 'to-private/*': 'allow' } } })).toBe('ask')
})

test('outside the project, allowing the tool is not enough', async () => {
  const access = read('../outside/a.txt')
  expect(await actionOn(access, { rules: { read: 'allow' } })).toBe('ask')
  expect(await actionOn(access, { rules: { read: { [`${root}/outside/*`]: 'allow' } } })).toBe('allow')
  expect(await actionOn(access, { rules: { external_directory: { [`${root}/shortcut/*`]: 'allow' } } })).toBe('allow')
  expect(await actionOn(access, { rules: { external_directory: 'ask' }, mode: 'full' })).toBe('ask')
  expect(await actionOn(access, { rules: { external_directory: 'deny' }, mode: 'full' })).toBe('deny')
  expect(await actionOn(write('../outside/a.txt'), { rules: { external_directory: 'allow' } })).toBe('ask')
})

test('a grant to read a folder allows no edit there, and never takes in the whole home', async () => {
  const { grants } = await verdictOn(read('../outside/a.txt'))
  expect(await actionOn(read('../outside/deep', 'ls'), { grants })).toBe('allow')
  expect(await actionOn(write('../outside/a.txt'), { grants, mode: 'auto' })).toBe('ask')
  expect((await verdictOn(read('../user/notes.txt'))).grants).toEqual([
    { tool: 'read', pattern: `${userHome}/notes.txt` },
  ])
  expect((await verdictOn(read('../user', 'ls'))).grants).toEqual([])
})

test('an approved working directory counts as the project', async () => {
  expect(await actionOn(write('../outside/a.txt'), { mode: 'auto', cwd: `${root}/outside` })).toBe('allow')
})

test.each(['.env', 'to-env', '.env.local', '.ENV', '../user/.ssh/id'])(
  '%s asks even when all is allowed',
  async (path) => {
    expect(await actionOn(read(path), { rules: { '*': 'allow' } })).toBe('ask')
  },
)

test('a template is no secret, and a rule that names .env files opens them', async () => {
  expect(await actionOn(read('.env.example'))).toBe('allow')
  expect(await actionOn(read('.env'), { rules: { read: { '*.env': 'allow' } } })).toBe('allow')
})

test("Offshoot's home is closed short of full", async () => {
  const config = '../user/.offshoot/config.json'
  const open = { project: userHome, cwd: userHome, rules: { '*': 'allow' } }
  expect(await actionOn(read(config), open)).toBe('deny')
  expect(await actionOn(write(config, 'edit'), open)).toBe('deny')
  expect(await verdictOn(write(config), open)).toMatchObject({ action: 'ask', grants: [] })
  expect(await actionOn(read(config), { mode: 'full', readOnly: true })).toBe('deny')
  expect(await actionOn(read(config), { mode: 'full' })).toBe('allow')
})

test.each(['.git/hooks/pre-commit', 'to-git/config', '.offshoot/config.json', 'src/.Claude/agents/a.md', '.mcp.json'])(
  'writing %s asks every time, short of full',
  async (path) => {
    const options = { mode: 'auto', rules: { edit: 'allow' }, grants: [{ tool: 'edit', pattern: '*' }] }
    expect(await verdictOn(write(path), options)).toMatchObject({ action: 'ask', grants: [] })
    expect(await actionOn(write(path), { mode: 'full' })).toBe('allow')
  },
)

test('a project that itself lies in a folder such as .claude can be edited', async () => {
  const folder = `${root}/.claude/worktrees/a`
  expect(await actionOn(write(`${folder}/b.ts`), { mode: 'auto', project: folder, cwd: folder })).toBe('allow')
})

test('searches show only what read would show unasked', async () => {
  const paths = ['src/a.ts', '.env', 'private/notes.txt', 'to-outside/b.txt', '../outside/.env', 'loop'].map(at)
  const rules = policy({ child: { read: { 'private/*': 'deny' } } })
  expect(await readable(paths, rules)).toEqual([true, false, false, false, false, false])
  expect(await readable(paths, withApprovedSearch(rules, `${root}/outside`))).toEqual([
    true,
    false,
    false,
    true,
    false,
    false,
  ])
})
