import { rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { writeFiles } from '../support/world'
import { LOCAL, scratch } from './scratch'

const trust = (setup, project, remember = true) => setup.endpoints.setTrust({ project, trusted: true, remember })

test('nothing of a project loads until it is trusted, and the question lists what would', () => {
  const files = {
    '.claude/agents/a.md': '',
    '.codex/agents/b.toml': '',
    '.offshoot/skills/c/SKILL.md': '',
    '.mcp.json': '{}',
  }
  const { setup, project, writeProject } = scratch({ files })
  writeProject({ permission: { bash: 'deny' }, mcp: { docs: { command: 'run', args: ['\u202Eit'] } } })
  expect(setup.endpoints.trust({ project })).toEqual({
    state: 'undecided',
    items: [
      '.offshoot/config.json: permission, mcp',
      'MCP server docs: run \\u{202E}it',
      '.offshoot/skills/: c',
      '.claude/agents/: a.md',
      '.codex/agents/: b.toml',
      '.mcp.json: MCP servers',
    ],
  })
  expect(setup.settings(project)).toBe(setup.settings())
  expect(setup.projectRules(project)).toEqual({})

  trust(setup, project)
  expect(setup.projectRules(project)).toEqual({ bash: 'deny' })
  expect(setup.settings(project).mcp.docs.command).toBe('run')
  expect(setup.settings(project).permission).toEqual({})

  setup.endpoints.setTrust({ project, trusted: false, remember: true })
  expect(setup.endpoints.trust({ project }).state).toBe('declined')
  expect(setup.settings(project).mcp).toEqual({})
})

test('trust goes by real path, and outlives the engine only if remembered', () => {
  const { setup, project, root, open } = scratch()
  const link = join(root, 'link')
  symlinkSync(project, link)
  trust(setup, link, false)
  expect([setup.trusted(project), open().trusted(project)]).toEqual([true, false])
  trust(setup, link)
  expect(open().trusted(project)).toBe(true)
  rmSync(link)
  symlinkSync(root, link)
  expect(setup.trusted(link)).toBe(false)
})

test('a project cannot widen anything or define a provider', () => {
  const { setup, project, writeProject } = scratch({
    config: { providers: { local: LOCAL }, subagents: { fork: false, models: ['a'] } },
  })
  writeProject({
    mode: 'full',
    providers: { local: { ...LOCAL, baseUrl: 'http://127.0.0.1:10' }, anthropic: { baseUrl: 'http://127.0.0.1:10' } },
    subagents: { budgetUsd: 0, maxDepth: 9, fork: true, models: ['b'] },
    workflows: { approve: false, growthWithoutAsking: 9, maxSteps: 0 },
  })
  trust(setup, project)
  expect(setup.settings(project)).toEqual(setup.settings())
  expect(setup.endpoints.settings({ project }).ignored).toHaveLength(10)
})

test('a project tightens and overrides just what it names', () => {
  const config = { mode: 'auto', agent: { a: {} }, subagents: { budgetUsd: 0, maxDepth: 9, maxSteps: 0 } }
  const { setup, project, writeProject } = scratch({ config })
  const own = { mode: 'read-only', model: 'x', subagents: { budgetUsd: 50 }, workflows: { growthWithoutAsking: 0 } }
  writeProject({ ...own, agent: { b: {} } })
  trust(setup, project)
  expect(setup.settings(project)).toMatchObject(own)
  expect(setup.settings(project)).toMatchObject({ agent: { a: {}, b: {} }, subagents: { maxDepth: 9, maxSteps: 0 } })
  expect(setup.endpoints.settings({ project }).ignored).toEqual([])
})

test("a trusted project's config applies when it appears, and its rules outlast a break", async () => {
  const { setup, project, writeProject, open } = scratch()
  trust(setup, project)
  expect(setup.projectRules(project)).toEqual({})
  writeProject({ permission: { bash: 'deny' } })
  await expect.poll(() => setup.projectRules(project)).toEqual({ bash: 'deny' })
  writeProject('{')
  expect(setup.problems(project)).toEqual([expect.stringContaining(project)])
  expect(open().projectRules(project)).toEqual({ bash: 'deny' })
})

test('a broken project config stops work only once it is trusted', () => {
  const { setup, project, writeProject } = scratch()
  writeProject('{')
  setup.assertUsable(project)
  trust(setup, project)
  expect(() => setup.assertUsable(project)).toThrow(/config.json:1/)
})

test("the user's home is no project with a config of its own", () => {
  const { setup, userHome } = scratch({ config: { permission: { bash: 'ask' } } })
  writeFiles(userHome, { '.claude/agents/a.md': '' })
  expect(setup.endpoints.trust({ project: userHome })).toEqual({ state: 'not-needed', items: [] })
  trust(setup, userHome)
  expect(setup.projectRules(userHome)).toEqual({})
})
