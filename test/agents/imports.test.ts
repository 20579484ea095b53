import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { stringify } from 'yaml'
import { toRuleSet } from '../../src/engine/config/agents/rights'
import { load, markdown } from './world'

const claude = (frontMatter) => load('.claude/agents/file.md', markdown(frontMatter))
const opencode = (frontMatter) => load('.config/opencode/agent/file.md', markdown(frontMatter))

describe('Claude Code', () => {
  test('fields, tool names and model aliases are mapped', async () => {
    const agent = await claude(`name: auditor
tools: Read, Glob, MultiEdit, Edit, Write, WebFetch, WebSearch, Task, mcp__docs__search, mcp__db
disallowedTools: Write, NotebookEdit
model: Sonnet[1m]
maxTurns: 12
effort: low
permissionMode: plan`)
    expect(agent).toMatchObject({
      name: 'auditor',
      source: 'claude',
      mode: 'subagent',
      tools: ['read', 'find', 'edit', 'fetch', 'subagent', 'mcp__docs__search', 'mcp__db__*'],
      model: 'sonnet',
      maxSteps: 12,
      thinking: 'low',
      readOnly: true,
      warnings: [expect.stringContaining('WebSearch')],
    })
    expect((await claude('model: inherit')).model).toBeUndefined()
  })

  test.each([
    ['tools: *', undefined],
    ['tools: All tools', undefined],
    ['tools: ["*"]', undefined],
    ['tools:', undefined],
    ['tools: []', []],
    ['tools: none', []],
    ['tools: docker, kubectl', []],
    ['tools: Read Grep', ['read', 'grep']],
    ['tools: \'Read\', "Grep" # few', ['read', 'grep']],
    ['tools:\n- Read # to look\n# not Bash\n- "Grep"', ['read', 'grep']],
    ['tools: [\n  Read,\n  Grep\n]', ['read', 'grep']],
    ['Allowed-Tools: Read,\n  Grep', ['read', 'grep']],
    ['tools: {required:[Read], optional:[Bash]}', ['read', 'bash']],
    ['tools:\n  core: Read, Grep\n  extra:\n    web:\n      - WebFetch', ['read', 'grep', 'fetch']],
    ['tools:\n  allow: [Read, Bash]\n  deny: [Bash]', ['read']],
    ['tools:\n  allowed: []', []],
    ['tools:\n  allowed: [Read]\n  grep: true\n  bash: false', ['read', 'grep']],
    ['tools:\n  Read: to look at files\n  Grep: to search them', ['read', 'grep']],
    ['tools:\n  - name: Read\n  - name: Bash\n    enabled: false\n  - write: false', ['read']],
    ['tools: Read\nskills: release', ['read', 'skill']],
    ['tools: Read\nskills: release\ndisallowedTools: Skill', ['read']],
  ])('%j gives the tools %j', async (line, tools) => {
    expect((await claude(line)).tools).toEqual(tools)
  })

  test.each(['tools:\n  denied: [Bash]', 'tools:\n  - bash: false', 'tools:\n  bash: flase', 'excludeTools: bash'])(
    '%j takes only that tool away',
    async (lines) => expect(await claude(lines)).toMatchObject({ tools: undefined, withoutTools: ['bash'] }),
  )

  test('a tool that is limited in brackets stays limited', async () => {
    const agent = await claude('tools: Bash(git diff:*), Agent(a, b), Read\ndisallowedTools: Read(./secrets/**)')
    expect(agent.tools).toEqual(['bash', 'subagent', 'read'])
    expect(agent.permission).toEqual({
      bash: { '*': 'deny', 'git diff': 'allow', 'git diff *': 'allow' },
      subagent: { '*': 'deny', a: 'allow', b: 'allow' },
      read: { 'secrets/**': 'deny' },
    })
  })
})

describe('untidy files', () => {
  test.each([
    ['Use when: tests fail, as in #12', 'Use when: tests fail, as in #12'],
    [
      'Helps.\nContext: a bug\nuser: "Fix it"\nassistant: "Yes"',
      'Helps. Context: a bug user: "Fix it" assistant: "Yes"',
    ],
    ['Helps.\n\n  <example>\n    user: Hi\n  </example>', 'Helps.\n<example> user: Hi </example>'],
    ['Helps.\\n\\nOften.', 'Helps.\n\nOften.'],
    ['"Says \\"hi\\""', 'Says "hi"'],
    ['"Says "hi" twice"', 'Says "hi" twice'],
    ["'It''s fine'", "It's fine"],
    ['|\n  One\n    two', 'One\n  two'],
    ['>-\n  One\n  two\nversion: 2', 'One two'],
    ['[Beta] *new* {thing}', '[Beta] *new* {thing}'],
  ])('the description %j is read, and so is what follows it', async (written, description) => {
    expect(await claude(`name: a\ndescription: ${written}\ntools: Read`)).toMatchObject({
      description,
      tools: ['read'],
    })
  })

  const clean = markdown('name: a\ntools:\n  - Read', 'One\n\n---\ntwo')
  test.each([
    ['CRLF and a BOM', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['a comment on top', `\n<!-- generated -->\n${clean}`],
  ])('a file with %s reads like a clean one', async (_, text) => {
    expect(await load('.claude/agents/x.MD', text)).toMatchObject({
      name: 'a',
      tools: ['read'],
      prompt: 'One\n\n---\ntwo',
    })
  })

  test('a file without front matter is named after itself and described by its first line', async () => {
    expect(await load('.claude/agents/plain.md', '# Plain\n\nYou tidy things.')).toMatchObject({
      name: 'plain',
      description: 'You tidy things.',
      warnings: [expect.stringContaining('no front matter')],
    })
  })

  const keys = 'name: a\ndescription: Looks\ntools:\n  - Read\n'
  test.each([
    ['below a heading', `# Scout\n\nNote: new\n\n---\n${keys}---\nGo.`, '# Scout\n\nNote: new\n\nGo.'],
    ['in a code fence', `\`\`\`yaml\n${keys}\`\`\`\nGo.`, 'Go.'],
    ['with its marks in a code fence', `# Scout\n\`\`\`yaml\n---\n${keys}---\n\`\`\`\n\nGo.`, '# Scout\n\nGo.'],
    ['with no opening mark', `${keys}---\nGo.`, 'Go.'],
    ['with no marks', `${keys}Go.\n\n---\nOn.`, 'Go.\n\n---\nOn.'],
    ['between long marks', `-----\nversion: 1\n${keys}-----\nGo.`, 'Go.'],
  ])('front matter %s counts, with a warning', async (_, text, prompt) => {
    expect(await load('.claude/agents/x.md', text)).toMatchObject({
      name: 'a',
      tools: ['read'],
      prompt,
      warnings: [expect.stringContaining('belongs at the top')],
    })
    expect(await load('.claude/agents/README.md', text)).toBeUndefined()
  })

  test.each([
    '# Ops\n---\nRole: writer\n\nSee:\n```json\n{\n  tools: [1]\n}\n```',
    '# Ops\n\n---\nName: Bob\nTools: Docker\n---\nGo.',
    'Write jobs:\n```yaml\nname: ci\non: push\n```',
  ])('the prompt %j is not taken for front matter', async (prompt) => {
    expect(await load('.claude/agents/x.md', prompt)).toMatchObject({ name: 'x', tools: undefined, prompt })
  })

  test('front matter that is never closed still limits the tools', async () => {
    expect(await load('.claude/agents/x.md', '---\ntools: Read\n\nGo.')).toMatchObject({
      tools: ['read'],
      prompt: 'Go.',
    })
  })
})

describe('OpenCode', () => {
  test('it is named by its file, and its switches and rules are mapped', async () => {
    const agent = await opencode(`name: ignored
model: acme/big#high
steps: 5
tools:
  edit: false
  task: true
  docs_*: false
permission:
  webfetch: deny
  bash:
    *: ask
    git log *: allow`)
    expect(agent).toMatchObject({
      name: 'file',
      model: 'acme/big',
      thinking: 'high',
      maxSteps: 5,
      tools: undefined,
      withTools: ['subagent'],
      withoutTools: ['edit', 'write', 'mcp__docs__*'],
      permission: { fetch: 'deny', bash: { '*': 'ask', 'git log *': 'allow' } },
      warnings: [],
    })
  })

  test('switching everything off leaves what is switched on', async () => {
    const agent = await opencode('tools: { "*": false, read: true, edit: true, write: false, patch: false }')
    expect(agent.tools).toEqual(['read', 'edit'])
  })

  test('a list of rules is read', async () => {
    const agent = await opencode(`permissions:
- action: shell
  resource: *
  effect: deny
- { action: shell, resource: "git *", effect: ask }`)
    expect(agent.permission).toEqual({ bash: { '*': 'deny', 'git *': 'ask' } })
  })

  test('rules read the same in every style that a YAML writer uses', async () => {
    const action = fc.constantFrom('ask', 'deny')
    const pattern = fc.constantFrom('git *', '*.env', 'a: b', 'x #y', "it's", 'say "hi"', 'C:\\dir', '{a,b}/**', '- x')
    const rules = fc.dictionary(
      fc.constantFrom('bash', 'read', 'mcp__*'),
      fc.oneof(action, fc.dictionary(pattern, action, { minKeys: 1 })),
    )
    const style = fc.record({
      indent: fc.constantFrom(2, 4),
      collectionStyle: fc.constantFrom('block', 'flow'),
      defaultStringType: fc.constantFrom('PLAIN', 'QUOTE_DOUBLE', 'QUOTE_SINGLE'),
    })
    const readsBack = fc.asyncProperty(rules, style, async (permission, options) => {
      expect((await opencode(stringify({ permission }, options))).permission).toEqual(permission)
    })
    await fc.assert(readsBack, { seed: 1, numRuns: 200 })
  })

  test('rules that cannot be read deny, and say so', async () => {
    expect(await opencode('permission:\n  bash: denied')).toMatchObject({
      permission: { bash: 'deny' },
      warnings: [expect.stringContaining('"denied"')],
    })
    expect((await opencode('permission:\n  bash: "deny\n edit: [')).permission).toEqual({ '*': 'deny' })
  })

  test('grouping a list by tool keeps the rule that matches last', () => {
    const rule = fc.record({
      tool: fc.constantFrom('*', 'bash', 'read'),
      pattern: fc.constantFrom('*', 'a', 'b'),
      action: fc.constantFrom('allow', 'ask', 'deny'),
    })
    const verdict = (rules) =>
      rules.findLast(({ tool, pattern }) => ['*', 'bash'].includes(tool) && ['*', 'a'].includes(pattern))?.action
    const flatten = (set) =>
      Object.entries(set).flatMap(([tool, value]) =>
        Object.entries(typeof value === 'string' ? { '*': value } : value).map(([pattern, action]) => ({
          tool,
          pattern,
          action,
        })),
      )
    fc.assert(
      fc.property(fc.array(rule), (rules) => verdict(flatten(toRuleSet(rules))) === verdict(rules)),
      { seed: 1, numRuns: 500 },
    )
  })
})

test('a Codex agent is read from TOML', async () => {
  const toml = `name = "mapper"
description = "Maps code"
model = "gpt-x"
model_reasoning_effort = "medium"
sandbox_mode = "read-only"
developer_instructions = """
Draw the map.
"""`
  expect(await load('.codex/agents/a.toml', toml)).toMatchObject({
    name: 'mapper',
    source: 'codex',
    prompt: 'Draw the map.',
    model: 'gpt-x',
    thinking: 'medium',
    readOnly: true,
  })
})

test('a pi preset is read', async () => {
  const preset = markdown('name: scout\ntools: read, grep, find, ls\nthinking: low')
  expect(await load('.pi/agent/subagents/presets/a.md', preset)).toMatchObject({
    name: 'scout',
    source: 'pi',
    tools: ['read', 'grep', 'find', 'ls'],
    thinking: 'low',
  })
})

test.each(['[Read, Grep]', 'Read, Grep'])('prose that follows the tools %s adds none', async (tools) => {
  const agent = await load('.claude/agents/a.md', `---\ntools: ${tools}\nSupport Agent that may Write\n\nGo.`)
  expect(agent.tools).toEqual(['read', 'grep'])
})
