import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { parse } from 'jsonc-parser'
import { expect, test } from 'vitest'
import { deadRules } from '../../src/engine/config/rules/dead-rules'
import { covers } from '../../src/engine/config/rules/tool-names'
import { applyEdit, editsToAdd } from '../../src/engine/config/settings/config-edit'
import { evaluate } from '../../src/engine/policy/rules'
import { listRules, STRICTNESS } from '../../src/protocol/permissions'
import { wildcard } from '../../src/system/wildcard'
import { bash, stage } from '../requests/playbook'
import { cli, cliJson, testWorld } from '../support/cli'
import { writeFiles } from '../support/world'

const dead = (rules, options?) => deadRules(listRules(rules), options).map(({ tool, pattern }) => pattern ?? tool)

test.each([
  [{ bash: { 'rm *': 'deny' }, '*': 'allow' }, ['rm *']],
  [{ bash: { 'git push': 'deny', 'git push -f*': 'deny', 'git:*': 'allow' } }, ['git push', 'git push -f*']],
  [{ write: 'deny', Edit: 'allow', read: { 'docs/x/*': 'deny', docs: 'allow' } }, ['write', 'docs/x/*']],
  [{ mcp__a__drop: 'deny', mcp__a: 'allow' }, ['mcp__a__drop']],
  [{ 'git push': 'deny', rm: 'deny', 'npm*': 'ask', acp__x: 'deny' }, ['git push', 'rm', 'npm*', 'acp__x']],
  [{ '*': 'ask', bash: { 'git *': 'allow', 'git push *': 'deny' }, WebFetch: 'deny', external_directory: 'ask' }, []],
  [{ unsandboxed: 'deny', bash: 'allow', '*': 'allow', 'mcp__my server__x': 'ask', '*__delete': 'deny' }, []],
  [{ edit: 'deny', write: 'allow', fetch: { 'a*': 'deny', 'a?': 'allow' } }, []],
])('the rules that can never decide in %j are %j', (rules, expected) => {
  expect(dead(rules)).toEqual(expected)
})

test("a project's allow is dead unless it is an exception to the project's own rules", () => {
  expect(dead({ read: 'allow', bash: { '*': 'ask', 'ls *': 'allow' } }, { onlyTightens: true })).toEqual(['read'])
})

test('an added rule takes effect, and nothing else becomes more allowed', () => {
  const action = fc.constantFrom('allow', 'ask', 'deny')
  const pattern = fc.constantFrom('a*', 'ab*', 'b*', '*c')
  const tool = fc.constantFrom('*', 'bash', 'edit', 'write', 'mcp__*', 'mcp__a__*', 'mcp__a__x')
  const plain = { noNullPrototype: true }
  const entry = fc.oneof(action, fc.dictionary(fc.oneof(pattern, fc.constant('*')), action, { minKeys: 1, ...plain }))
  const verdict = (rules, name, text) =>
    STRICTNESS[evaluate([{ name: '', rules, mayAllow: true }], name, (one) => wildcard(one, text))?.action]
  fc.assert(
    fc.property(fc.dictionary(tool, entry, plain), fc.record({ tool, pattern, action }), (before, rule) => {
      const text = editsToAdd(before, rule).reduce(applyEdit, JSON.stringify({ permission: before }))
      const after = parse(text).permission
      for (const name of ['bash', 'edit', 'write', 'mcp__a__x', 'mcp__b__y']) {
        for (const subject of ['a', 'abc', 'b', 'c', 'z']) {
          const [was, now] = [verdict(before, name, subject), verdict(after, name, subject)]
          const isMet = covers(rule.tool, name) && wildcard(rule.pattern, subject)
          if (isMet && (rule.tool === name || rule.action !== 'allow')) expect(now).toBe(STRICTNESS[rule.action])
          else if (!isMet && was === undefined) expect(now).toBeUndefined()
          else if (!isMet) expect(now).toBeGreaterThanOrEqual(was)
        }
      }
    }),
    { seed: 7, numRuns: 1500 },
  )
})

test('a deny that is added after a catch-all stops the command, and comments stay', async () => {
  const app = await stage({ go: [bash('mkdir made')] })
  const file = join(app.world.home, 'config.json')
  const rules = '"permission": {\n"bash": {\n// no litter\n"touch *": "deny"\n},\n"*": "allow"\n},'
  writeFileSync(file, readFileSync(file, 'utf8').replace('{', `{${rules}`))
  await app.call('addRule', { tool: 'bash', pattern: 'mkdir *', action: 'deny' })
  await expect(app.call('addRule', { tool: 'git push', pattern: null, action: 'deny' })).rejects.toThrow('not a tool')
  await app.play('go')
  expect(app.results('go')[0].text).toContain('denied by the rule')
  expect(readFileSync(file, 'utf8')).toContain('// no litter')
  expect((await app.call('settings', {})).deadRules).toEqual([])
})

test('dead rules in the config, the project and an agent are named, and work still starts', async () => {
  const world = await testWorld({
    script: () => 'Done.',
    config: { permission: { 'git push': 'deny' } },
    files: { '.offshoot/config.json': JSON.stringify({ permission: { bash: { 'rm *': 'deny', '*': 'ask' } } }) },
  })
  writeFiles(world.home, { 'agents/mine.md': '---\npermission:\n  edit: deny\n  "*": allow\n---\nWork.' })
  const { checks } = JSON.parse((await cli(world, ['doctor', '--trust', '--json'])).stdout)
  expect(checks.find(({ name }) => name === 'config')).toMatchObject({
    status: 'warning',
    detail: expect.stringMatching(/config.json.*"git push".*\n.offshoot.*"rm \*".*shadowed.*\n.*mine.md.*"edit"/),
  })
  expect((await cliJson(world, 'agents')).find(({ name }) => name === 'mine').warnings).toHaveLength(1)
  expect(await cli(world, ['run', '--trust', 'go'])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/"git push".*no effect.*\n.*"rm \*"/),
  })
})
