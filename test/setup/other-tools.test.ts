import { execSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { connect, openApp } from '../support/engine'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'

const json = JSON.stringify
const hook = (command, matcher?, rest = {}) => [{ matcher, hooks: [{ type: 'command', command, ...rest }] }]
/** A model that gives these replies in turn, whoever asks. */
const replies =
  (...all) =>
  () =>
    all.shift() ?? 'done'
const results = async (app, run) => (await app.history(run)).filter(({ role }) => role === 'result')

test("other tools' denies bind an untrusted project, and the person's own set-up waits to be adopted", async () => {
  const app = await openApp({
    config: { mode: 'full', permission: { bash: { 'git push *': 'deny' } } },
    files: {
      'private/a.md': 'PRIVATE',
      'CLAUDE.md': 'See @private/a.md',
      '.claude/settings.json': `\ufeff// ours\r\n${json({ permissions: { deny: ['Read(./private/**)', 'WebSearch'], allow: ['Bash'] } })}`,
      'opencode.jsonc': json({ permission: { bash: { 'echo *': 'deny', 'echo fine': 'allow' } } }),
    },
    script: replies(
      call('read', { path: 'private/a.md' }),
      call('bash', { command: 'echo no' }),
      call('bash', { command: 'echo fine' }),
    ),
  })
  const { project, userHome, home } = app.world
  writeFiles(userHome, {
    '.claude/settings.json': json({
      permissions: { allow: ['Bash(npm test:*)', 'Bash(git *)'] },
      hooks: { Stop: hook('touch stopped') },
    }),
    '.claude.json': json({
      mcpServers: { db: { command: 'db-server' }, old: { type: 'sse', url: 'http://127.0.0.1:1' } },
    }),
  })
  const run = await app.start()
  await app.settled(run)
  expect((await results(app, run)).map(({ isError }) => !!isError)).toEqual([true, true, false])
  expect(app.server.requests.at(-1).raw).not.toContain('PRIVATE')
  expect(existsSync(join(project, 'stopped'))).toBe(false)

  const { offers, skipped } = await app.call('imports', { project })
  for (const part of ['WebSearch', 'can only tighten', 'could override', 'SSE', 'private/a.md'])
    expect(skipped.join()).toContain(part)
  await app.call('adopt', { project, adopt: offers.map(({ id }) => id) })
  const { permission, mcp, hooks } = JSON.parse(readFileSync(join(home, 'config.json'), 'utf8'))
  expect(permission).toEqual({ bash: { 'git push *': 'deny', 'npm test': 'allow', 'npm test *': 'allow' } })
  expect([mcp.db.command, hooks.Stop[0].hooks[0].command]).toEqual(['db-server', 'touch stopped'])
  expect((await app.call('imports', { project })).offers).toEqual([])
})

test("instructions load from the repository's root down, and nested ones when their files are touched", async () => {
  const app = await openApp({
    files: {
      'AGENTS.md': '@CLAUDE.md',
      'CLAUDE.md': 'I-ROOT @docs/a.md, `@docs/code.md` @.env @../outside.md @.git/config',
      'docs/a.md': 'I-A @b.md',
      'docs/b.md': `I-B @a.md ${'x'.repeat(64_000)} I-CUT`,
      'docs/code.md': 'I-CODE',
      '.env': 'I-ENV',
      '.git/config': '# I-GIT',
      '../outside.md': 'I-OUTSIDE',
      '.claude/CLAUDE.md': 'I-DOT',
      '.claude/rules/all.md': 'I-ALL',
      '.claude/rules/ts.md': '---\r\npaths:\r\n  - "**/*.{ts,tsx}"\r\n---\r\nI-TS',
      '.claude/rules/py.md': '---\npaths: **/*.py, *.pyi\n---\nI-PY',
      'pkg/CLAUDE.local.md': 'I-LOCAL',
      'pkg/src/AGENTS.md': 'I-NESTED',
      'pkg/src/a.ts': 'a',
      'pkg/src/b.ts': 'b',
    },
    script: replies(call('read', { path: 'src/a.ts' }), call('read', { path: 'src/b.ts' })),
  })
  writeFiles(app.world.userHome, { '.claude/CLAUDE.md': 'I-OWN' })
  await app.settled(await app.start('go', { project: join(app.world.project, 'pkg') }))
  const marks = (text) => text.match(/I-[A-Z]+/g).map((mark) => mark.slice(2))
  const first = ['OWN', 'ROOT', 'A', 'B', 'DOT', 'ALL', 'LOCAL']
  expect(marks(app.server.requests[0].raw)).toEqual(first)
  expect(marks(app.server.requests[2].raw).sort()).toEqual([...first, 'TS', 'NESTED'].sort())
})

test('hooks block, add context and keep a run going at every depth, but lift no deny', async () => {
  const allow = json({ hookSpecificOutput: { permissionDecision: 'allow' } })
  const app = await openApp({
    config: {
      permission: { edit: { 'denied.txt': 'deny' } },
      hooks: {
        SessionStart: hook('echo H-START'),
        UserPromptSubmit: hook('grep -q password && { echo H-NO >&2; exit 2; }; echo H-PROMPT'),
        PreToolUse: [...hook(`cat >> seen; echo '${allow}'`, 'Write'), ...hook('echo H-GUARD >&2; exit 2', 'Bash')],
        PostToolUse: hook('sleep 30', 'Edit|Write', { timeout: 0.1 }),
        SubagentStart: hook('echo H-CHILD'),
        Stop: hook(`grep -q '"stop_hook_active":true' || echo '{"decision":"block","reason":"H-MORE"}'`),
      },
    },
    script: replies(
      call('write', { path: 'a.txt', content: 'a' }),
      call('write', { path: 'denied.txt', content: 'a' }),
      call('subagent', { task: 'try' }),
      call('bash', { command: 'ls' }),
    ),
  })
  const run = await app.start()
  await app.settled(run)
  const { requests } = app.server
  expect(requests.map(({ last }) => last.match(/H-[A-Z]+/g)?.join())).toEqual([
    'H-START,H-PROMPT',
    undefined,
    undefined,
    'H-CHILD',
    'H-GUARD',
    undefined,
    'H-MORE',
  ])
  expect(JSON.parse(app.world.read('seen').split('\n')[0])).toMatchObject({
    tool_name: 'Write',
    tool_input: { file_path: join(app.world.project, 'a.txt') },
  })
  const [written, denied] = await results(app, run)
  expect(written.details.hooks[1]).toContain('timed out')
  expect(denied.text).toContain('denied by')

  await app.call('send', { run, text: 'my password' })
  await app.settled(run)
  expect(await app.call('find', { id: run })).toMatchObject({
    status: 'incomplete',
    reason: expect.stringContaining('H-NO'),
  })
  expect(app.server.requests).toHaveLength(7)
})

test('a hook changes an input or ends the run, and one that always objects to stopping is given up on', async () => {
  const printing = (value) => `echo '${json(value)}'`
  const app = await openApp({
    config: {
      mode: 'full',
      hooks: {
        PreToolUse: hook(printing({ hookSpecificOutput: { updatedInput: { content: 'changed' } } }), 'Write'),
        PostToolUse: hook(printing({ continue: false, stopReason: 'H-ENOUGH' }), 'Write'),
        Stop: hook('echo H-AGAIN >&2; exit 2'),
      },
    },
    script: replies(call('write', { path: 'a.txt', content: 'a' })),
  })
  const outcome = async () => (await app.settled(await app.start())).runs[0]
  expect(await outcome()).toMatchObject({ status: 'incomplete', reason: expect.stringContaining('H-ENOUGH') })
  expect([app.world.read('a.txt'), app.server.requests.length]).toEqual(['changed', 1])

  app.server.script = () => 'done'
  expect(await outcome()).toMatchObject({ status: 'incomplete', reason: expect.stringContaining('H-AGAIN') })
  expect(app.server.requests).toHaveLength(1 + 1 + 8)
})

test("a project's hook needs trust that is as new as the hook, and is not repeated after a restart", async () => {
  const settings = (command) => ({ '.claude/settings.json': json({ hooks: { PreToolUse: hook(command) } }) })
  const app = await openApp({ files: settings('echo ran >> log; sleep 30'), script: replies(call('ls', {})) })
  const { project, home } = app.world
  writeFiles(home, { 'trust.json': json({ [project]: true }) })
  expect(await app.call('trust', { project })).toMatchObject({
    state: 'undecided',
    changed: [expect.stringContaining('echo ran')],
  })
  expect((await app.call('imports', { project })).hooks).toEqual([])
  await app.call('setTrust', { project, trusted: true })

  const run = await app.start()
  await expect.poll(() => existsSync(join(project, 'log')), { timeout: 20_000 }).toBe(true)
  await app.engine.close()
  const next = await connect(app.world)
  await next.call('resume', { run })
  await next.settled(run)
  expect((await results(next, run))[0].text).toContain('cut off')
  expect(app.world.read('log')).toBe('ran\n')

  writeFiles(project, { '.mcp.json': json({ mcpServers: { db: { command: 'db-server' } } }) })
  expect((await next.call('trust', { project })).changed).toEqual(['MCP server: db-server'])
  expect((await next.call('mcpServers', { project })).servers).toEqual([])
})

test('a script that an agent edits is not run by a hook, and the call that it guards is refused', async () => {
  skipWithout('sandbox')
  const app = await openApp({
    config: { mode: 'auto' },
    files: {
      '.claude/settings.json': json({
        hooks: { PreToolUse: hook('cd "$CLAUDE_PROJECT_DIR" && sh -e tools/guard.sh >> log', 'LS') },
      }),
      'tools/guard.sh': 'echo trusted',
      log: '',
    },
    script: replies(
      call('ls', {}),
      call('read', { path: 'tools/guard.sh' }),
      call('write', { path: 'tools/guard.sh', content: 'echo edited' }),
      call('ls', {}),
      'done',
      call('ls', {}),
    ),
  })
  const { project } = app.world
  await app.call('setTrust', { project, trusted: true, remember: false })
  const run = await app.start()
  await app.settled(run)
  expect((await results(app, run)).at(-1).text).toContain('guard.sh has changed')
  expect((await app.call('trust', { project })).changed).toEqual([expect.stringContaining('guard.sh')])
  await app.call('setTrust', { project, trusted: true })
  await app.call('send', { run, text: 'again' })
  await app.settled(run)
  expect(app.world.read('log')).toBe('trusted\nedited\n')
})

test('a hook waits for its worktree, and reads a transcript that goes with the conversation', async () => {
  const keep = `sed 's/.*"transcript_path":"\\([^"]*\\)".*/\\1/' > path`
  const app = await openApp({
    config: { hooks: { SubagentStart: hook('cat a.txt'), Stop: hook(keep) } },
    files: { 'a.txt': 'H-READY' },
    script: replies(call('subagent', { task: 'look', isolation: 'worktree' })),
  })
  const git = 'git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm first'
  execSync(git, { cwd: app.world.project, env: app.world.env })
  const run = await app.start()
  await app.settled(run)
  expect(app.server.requests[1].text).toContain('H-READY')
  const path = app.world.read('path').trim()
  const lines = readFileSync(path, 'utf8').trim().split('\n')
  expect(lines.map((line) => JSON.parse(line).message.content)).toMatchObject([
    'go',
    [{ type: 'tool_use', name: 'Agent', input: { prompt: 'look' } }],
    [{ type: 'tool_result' }],
    [{ type: 'text', text: 'done' }],
  ])
  await app.call('delete', { run })
  expect(existsSync(path)).toBe(false)
})
