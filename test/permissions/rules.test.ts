import { describe, expect, test } from 'vitest'

import { actionOn, bash, read, verdictOn, write } from './scene'

const fetching = (url) => ({ tool: 'fetch', kind: 'fetch', url })
const mcp = (readOnly) => ({ tool: 'mcp__docs__search', kind: 'foreign', subject: 'search', readOnly })
const launch = { tool: 'subagent', kind: 'plain', subject: 'general' }

describe('with no rules', () => {
  test.each([
    ['a read in the project', read('src/a.ts'), 'allow allow allow allow'],
    ['an edit', write('src/new.ts'), 'deny ask allow allow'],
    ['a command', bash('npm test'), 'allow ask allow allow'],
    ['a read outside', read('../outside/a.txt'), 'ask ask ask allow'],
    ['an edit outside', write('../outside/a.txt'), 'deny ask ask allow'],
    ['a child outside', { ...read('../outside', 'subagent'), kind: 'directory' }, 'ask ask ask allow'],
    ['a .env file', read('.env'), 'ask ask ask allow'],
    ['a fetch', fetching('https://example.com/a'), 'ask ask ask allow'],
    ['an MCP tool that only reads', mcp(true), 'ask ask ask allow'],
    ['any other MCP tool', mcp(false), 'deny ask ask allow'],
    ['delegating', launch, 'allow allow allow allow'],
  ])('the mode decides %s', async (_, access, expected) => {
    const actions = await Promise.all(['read-only', 'ask', 'auto', 'full'].map((mode) => actionOn(access, { mode })))
    expect(actions.join(' ')).toBe(expected)
  })
})

describe('rule sets', () => {
  test('the last match in a set wins, across names too', async () => {
    expect(await actionOn(write('a'), { rules: { '*': 'deny', edit: 'allow' } })).toBe('allow')
    expect(await actionOn(write('a'), { rules: { edit: 'allow', '*': 'deny' } })).toBe('deny')
    expect(await actionOn(write('a.md'), { rules: { edit: { '*': 'deny', '*.md': 'allow' } } })).toBe('allow')
  })

  test('the strictest set wins, and one with no match abstains', async () => {
    expect(await actionOn(write('a'), { rules: { edit: 'allow' }, child: { edit: 'ask' } })).toBe('ask')
    expect(await actionOn(write('a'), { rules: { edit: 'allow' }, child: { edit: { b: 'deny' } } })).toBe('allow')
  })

  test('a set that may not allow can only make exceptions to its own rules', async () => {
    const child = { '*': 'deny', edit: 'allow' }
    expect(await actionOn(write('a'), { child })).toBe('ask')
    expect(await actionOn(write('a'), { child, mode: 'auto' })).toBe('allow')
  })

  test('a grant overrides ask, and never deny', async () => {
    const grants = [{ tool: 'edit', pattern: '*' }]
    expect(await actionOn(write('a'), { grants, child: { edit: 'ask' } })).toBe('allow')
    expect(await actionOn(write('a'), { grants, child: { edit: 'deny' } })).toBe('deny')
  })

  test('a deny holds in full, and the refusal names the rule and its set', async () => {
    const { reason } = await verdictOn(bash('rm -r src'), { mode: 'full', child: { bash: { 'rm *': 'deny' } } })
    expect(reason).toBe('`rm -r src` is denied by the rule "bash": {"rm *": "deny"} in agent scout.')
  })

  test('a read-only command writes nothing of the project, whatever is allowed', async () => {
    const { confinement } = await verdictOn(bash('echo x > a'), {
      mode: 'full',
      readOnly: true,
      rules: { '*': 'allow' },
    })
    expect(confinement).toMatchObject({ writable: [], readOnlySession: true, inspects: false })
  })

  test.each([write('a'), mcp(false)])('read-only beats full and every allow: $tool', async (access) => {
    const options = { mode: 'full', readOnly: true, rules: { '*': 'allow' }, grants: [{ tool: '*', pattern: '*' }] }
    expect((await verdictOn(access, options)).reason).toContain('This session is read-only')
  })

  test.each([
    ['task', launch],
    ['edit', write('a')],
    ['edit', write('a', 'subagents')],
    ['apply_patch', write('a', 'edit')],
    ['Bash', bash('ls')],
    ['bash', bash('x=1')],
    ['WebFetch', fetching('https://example.com')],
    ['mcp__docs__*', mcp(true)],
    ['read', read('src', 'grep')],
    ['ls', read('src', 'ls')],
  ])('a deny under %s binds its tools', async (name, access) => {
    expect(await actionOn(access, { mode: 'full', rules: { [name]: 'deny' } })).toBe('deny')
  })

  test('allowing a tool that edits on the side does not allow the edit', async () => {
    expect(await actionOn(write('a', 'subagents'), { rules: { subagents: 'allow' } })).toBe('ask')
  })
})

describe('fetch', () => {
  test.each([
    ['https://docs.example.com/a', 'allow'],
    ['https://DOCS.example.com.:443/a', 'allow'],
    ['https://other.test/.example.com/', 'ask'],
    ['https://docs.example.com@other.test/', 'ask'],
    ['http://docs.example.com/a', 'ask'],
    ['https://docs.example.com/%61dmin/x', 'deny'],
    ['http://blocked.test:8080/x', 'deny'],
    ['file:///etc/passwd', 'deny'],
  ])('%s: %s', async (url, action) => {
    const fetch = { 'https://*.example.com/*': 'allow', '*.example.com/admin/*': 'deny', 'blocked.test': 'deny' }
    expect(await actionOn(fetching(url), { rules: { fetch } })).toBe(action)
  })

  test('offers one origin', async () => {
    const { grants } = await verdictOn(fetching('http://127.0.0.1:81/a'), { readOnly: true })
    expect(grants).toEqual([{ tool: 'fetch', pattern: 'http://127.0.0.1:81/*' }])
    expect(await actionOn(fetching('http://127.0.0.1:82/a'), { grants })).toBe('ask')
  })
})
