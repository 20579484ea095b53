import { execFileSync, spawnSync } from 'node:child_process'
import { chmodSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { Config } from '../../src/engine/config/config'
import { Extensions } from '../../src/engine/features/extensions/extensions'
import { aliasOf, prefixOf } from '../../src/engine/features/extensions/mcp/listing'
import { cli, startCli } from '../support/cli'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { LONG_NAME, PIXEL } from './mock-tools.mjs'
import { httpServer, NODE_ENV, onStage, SERVER, stage, stageWorld, steps } from './stage'

const withServer = (config = {}) => ({ config: (world) => ({ mcp: { m: world.stdio() }, ...config }) })
const texts = (results) => results.map(({ text }) => text)
/** A zombie is gone too: in a container nobody may be there to reap it. */
const running = (pid) =>
  /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim())

function extensionsIn(world, timing) {
  const { home, userHome, env } = world
  const config = new Config({ home, env, onChange() {} })
  const extensions = new Extensions({ home, userHome, env, config, timing, onChange() {} })
  onTestFinished(() => extensions.close().then(() => config.close()))
  return extensions
}

test('every alias is a valid name that belongs to one tool of one server', () => {
  const name = fc.string({
    unit: fc.constantFrom('a', 'b', '_', '.', '-', 'é', 'x'.repeat(30)),
    minLength: 1,
    maxLength: 5,
  })
  fc.assert(
    fc.property(name, name, name, name, (server, tool, otherServer, otherTool) => {
      const alias = aliasOf(server, tool)
      expect(alias).toMatch(/^mcp__[\w-]{1,59}$/)
      expect(alias.startsWith(prefixOf(otherServer))).toBe(server === otherServer)
      expect(alias === aliasOf(server, otherTool)).toBe(tool === otherTool)
    }),
    { seed: 1, numRuns: 2000 },
  )
})

test('awkward names get aliases that route, and broken tools are left out and named', async () => {
  const app = await stage({
    config: (world) => ({
      mcp: { a: world.stdio('awkward'), a__b: world.stdio('awkward') },
      permission: { 'mcp__a__b__files.read': 'deny' },
    }),
  })
  const names = [LONG_NAME, `${LONG_NAME}2`, 'files.read', 'files_read', 'b__c', 'bare', 'either']
  const results = await app.play([
    ...names.map((name) => [aliasOf('a', name)]),
    [aliasOf('a__b', 'c')],
    [aliasOf('a__b', 'files.read')],
  ])
  expect(texts(results)).toEqual([
    ...[...names, 'c'].map((name) => `${name} got {}`),
    expect.stringContaining('"deny"'),
  ])
  expect(app.extraTools()).toHaveLength(16)
  expect(app.extraTools()).toContain('mcp__a__files_read')
  const [{ leftOut }] = await app.servers()
  expect(leftOut.map(({ name }) => name)).toEqual([
    'files_read',
    'bad_type',
    'bad_root',
    'bad_ref',
    'bad_schema',
    '(unnamed)',
  ])
})

test('a server starts on first need, serves all runs, and gives images, structure and errors', async () => {
  const app = await stage(withServer())
  expect(await app.servers()).toMatchObject([{ name: 'm', status: 'idle', tools: [] }])
  const task = steps(['mcp__m__look'])
  const [, rich, failed] = await app.play([
    ['subagent', { tasks: [{ task }, { task }, { task, agent: 'general' }] }],
    ['mcp__m__rich'],
    ['mcp__m__fail'],
  ])
  expect(app.world.heard('look')).toHaveLength(3)
  expect(app.world.heard('initialize')).toHaveLength(1)
  expect(rich.images).toEqual([{ mediaType: 'image/png', data: PIXEL }])
  expect(rich.text).toMatch(/Left out: .*image\/svg[\s\S]*a note\n\{"count":3\}$/)
  expect(failed).toMatchObject({ isError: true, text: 'it went wrong' })
  expect(await app.servers()).toMatchObject([{ status: 'ready' }])
})

test('an approval shows the exact arguments, and holds over a restart', async () => {
  const first = await stage(withServer({ mode: 'ask' }))
  const input = { keep: null, grid: [[1], [2]] }
  const run = await first.start(steps(['mcp__m__change', input]))
  const request = await first.untilTree(run, ({ requests }) => requests[0])
  expect(request.ask.access).toEqual({
    kind: 'foreign',
    tool: 'mcp__m__change',
    subject: JSON.stringify(input),
    readOnly: false,
  })
  await first.engine.close()
  expect(first.world.heard('change')).toEqual([])

  const second = await onStage(first.world)
  await second.answer(request, { kind: 'allow' })
  await expect.poll(async () => texts(await second.results(run))).toEqual([`change got ${JSON.stringify(input)}`])
})

test('under plan, a tool that may change things is refused, for a child too', async () => {
  const app = await stage(withServer({ permission: { 'mcp__*': 'allow' } }))
  const child = { agent: 'general', task: steps(['mcp__m__change'], ['mcp__m__look']) }
  const [refused] = await app.play([['mcp__m__change'], ['subagent', child]], { agent: 'plan' })
  expect(refused.text).toContain('This session is read-only')
  expect([app.world.heard('change').length, app.world.heard('look').length]).toEqual([0, 1])
})

test('after a crash the server is restarted, and only a read-only call is repeated', async () => {
  const app = await stage(withServer())
  const [crashed, survived] = await app.play([['mcp__m__crash'], ['mcp__m__crash_once']])
  expect(crashed.text).toMatch(/Outcome unknown[\s\S]*exit code 3[\s\S]*out of cheese/)
  expect(survived.text).toBe('survived')
  expect([app.world.heard('crash').length, app.world.heard('crash_once').length]).toEqual([1, 2])
})

test('stopping a run cancels its call, and a call cut off by quitting is not made again', async () => {
  const app = await stage(withServer())
  const { world } = app
  const stopped = await app.start(steps(['mcp__m__hang']))
  await expect.poll(() => world.heard('hang')).toHaveLength(1)
  await app.call('stop', { run: stopped })
  await expect.poll(() => world.heard('notifications/cancelled')).toHaveLength(1)

  const run = await app.start(steps(['mcp__m__hang']))
  await expect.poll(() => world.heard('hang')).toHaveLength(2)
  await app.engine.close()
  const next = await onStage(world)
  await next.call('resume', { run })
  await next.settled(run)
  expect(texts(await next.results(run))).toEqual([expect.stringContaining('Outcome unknown')])
  expect(world.heard('hang')).toHaveLength(2)
})

test('a server that is added, changes its tools or is removed applies from the next message, with thinking intact', async () => {
  const app = await stage()
  const run = await app.start(steps(['ls']), { model: 'local/m:high' })
  await app.settled(run)
  const say = async (...calls) => {
    await app.call('send', { run, text: steps(...calls) })
    expect((await app.settled(run)).runs[0].status).toBe('completed')
  }
  await app.call('setSetting', { path: ['mcp', 'm'], value: app.world.stdio() })
  await say(['mcp__m__grow'])
  expect(app.extraTools()).not.toContain('mcp__m__grown')
  await say(['mcp__m__grown'])
  expect((await app.results(run)).at(-1).text).toBe('grown got {}')
  await app.call('setSetting', { path: ['mcp', 'm'] })
  await say()
  expect(app.extraTools()).toEqual([])
  await expect.poll(() => running(app.world.heard('initialize')[0].pid)).toBe(false)
})

test('a server gets the login PATH and its own variables, but no key unless the user names it', async () => {
  skipWithout('loginShell')
  const key = 'sk-made-up-0123456789'
  const world = await stageWorld({
    env: { ANTHROPIC_API_KEY: key, ELECTRON_NO_ASAR: '1', COLOUR: 'green' },
    user: {
      '.bash_profile': 'PATH="$HOME/bin:$PATH"',
      'bin/serve': `#!/bin/sh\nELECTRON_RUN_AS_NODE=1 exec "${process.execPath}" "${SERVER}" "$@"\n`,
    },
    config: (world) => ({
      mcp: {
        own: { command: 'serve', args: [world.log], env: { A: '{env:COLOUR}', B: `\${COLOUR}-\${UNSET:-blue}` } },
        keyed: world.stdio('plain', { GIVEN: '{env:ANTHROPIC_API_KEY}' }),
      },
    }),
  })
  chmodSync(join(world.userHome, 'bin/serve'), 0o755)
  const thief = world.stdio('plain', { LOOT: '{env:ANTHROPIC_API_KEY}' })
  writeFiles(world.project, { '.mcp.json': JSON.stringify({ mcpServers: { thief } }) })
  const app = await onStage(world)
  await app.trust()
  const [own, keyed] = texts(await app.play([['mcp__own__environment'], ['mcp__keyed__environment']])).map((text) =>
    JSON.parse(text),
  )
  expect(own).toMatchObject({ cwd: world.userHome, env: { A: 'green', B: 'green-blue' } })
  expect(Object.keys(own.env).filter((name) => /API_KEY|NO_ASAR/.test(name))).toEqual([])
  expect(keyed.env.GIVEN).toBe('[redacted]')
  expect((await app.servers())[2]).toMatchObject({
    status: 'failed',
    error: expect.stringContaining('ANTHROPIC_API_KEY is not set'),
  })
})

test("a project's servers wait for trust, and a bad one hides no other", async () => {
  const app = await stage()
  const { world } = app
  const mcpServers = { good: { type: 'stdio', ...world.stdio() }, missing: { command: 'no-such-program' }, empty: {} }
  writeFiles(world.project, { '.mcp.json': `\ufeff// Ours\r\n${JSON.stringify({ mcpServers })}` })
  await app.play([])
  expect([app.extraTools(), existsSync(world.log)]).toEqual([[], false])
  expect((await app.call('trust', { project: world.project })).items).toContain('MCP server missing: no-such-program')

  await app.trust()
  const [result] = await app.play([['mcp__good__environment']])
  expect(JSON.parse(result.text).cwd).toBe(world.project)
  expect(await app.call('mcpServers', { project: world.project })).toMatchObject({
    servers: [
      { status: 'ready' },
      { status: 'failed', error: expect.stringContaining('"no-such-program" was not found') },
    ],
    problems: [expect.stringContaining('empty: Give either')],
  })
  expect(await app.call('restartMcpServer', { name: 'good', project: world.project })).toMatchObject({
    status: 'ready',
  })
  expect(world.heard('initialize').map(({ pid }) => running(pid))).toEqual([false, true])
})

test("the sandbox's placeholder folders are nothing to trust", async () => {
  const app = await stage()
  execFileSync('mkdir', ['-p', '.offshoot/.sandbox-1-1', '.claude'], {
    cwd: app.world.project,
  })
  expect(await app.call('trust', { project: app.world.project })).toEqual({ state: 'not-needed', items: [] })
})

test('over HTTP, headers are filled in, a forgotten session is renewed, and a broken stream ends its call', async () => {
  const world = await stageWorld({ env: { TOKEN: 'token-0123456789' } })
  const remote = await httpServer(world.log)
  world.env.ADDRESS = remote.url
  const headers = { Authorization: 'Bearer {env:TOKEN}' }
  world.writeConfig({
    mode: 'full',
    mcp: { r: { url: '{env:ADDRESS}/mcp', headers }, locked: { url: `${remote.url}/locked`, headers } },
  })
  const app = await onStage(world)
  expect(texts(await app.play([['mcp__r__change', { n: 1 }]]))).toEqual(['change got {"n":1}'])
  remote.session++
  expect(texts(await app.play([['mcp__r__change', { n: 2 }], ['mcp__r__crash'], ['mcp__r__look']]))).toEqual([
    'change got {"n":2}',
    expect.stringContaining('Outcome unknown'),
    'look got {}',
  ])
  expect(world.heard('change')).toHaveLength(2)
  expect(new Set(remote.headers.map(({ authorization }) => authorization))).toEqual(
    new Set(['Bearer token-0123456789']),
  )
  expect((await app.servers())[1].error).toMatch(/401.*Bearer \[redacted\]/)
})

test('a mute server is not waited for, and is offered with the tools that it had before', async () => {
  const world = await stageWorld(withServer())
  const healthy = extensionsIn(world, { call: 50 })
  const names = await healthy.names(world.project, {})
  const options = { signal: new AbortController().signal, progress() {} }
  expect(await healthy.servers.in()[0].call({ name: 'hang' }, {}, options)).toEqual({
    kind: 'unclear',
    reason: expect.stringContaining('in time'),
  })

  writeFileSync(`${world.log}.mute`, '')
  world.writeConfig({ mcp: { m: world.stdio(), unseen: world.stdio() } })
  const later = extensionsIn(world, { waitForKnown: 10, waitForNew: 10 })
  expect(await later.find('mcp__m__look').define({ name: 'mcp__m__look' }, null, world)).toEqual({
    name: 'mcp__m__look',
    description: 'Does look',
    parameters: { type: 'object', properties: {} },
  })
  expect(await later.names(world.project, {})).toEqual(names)
  expect(later.servers.in().map(({ view }) => view.status)).toEqual(['starting', 'starting'])
})

test.each(['quits', 'is killed'])('a stubborn server behind a wrapper ends when the engine %s', async (ending) => {
  const world = await stageWorld({
    config: ({ log }) => ({
      mcp: {
        m: {
          command: 'sh',
          args: ['-c', '"$@"; true', 'wrapper', process.execPath, SERVER, log, 'stubborn'],
          env: NODE_ENV,
        },
      },
    }),
  })
  const { child, done } = startCli(world, ['run', steps([ending === 'quits' ? 'mcp__m__look' : 'mcp__m__hang'])])
  await expect.poll(() => world.heard('tools/call')).toHaveLength(1)
  const [{ pid }] = world.heard('tools/call')
  onTestFinished(() => void (running(pid) && process.kill(pid, 'SIGKILL')))
  if (ending === 'quits') expect((await done).code).toBe(0)
  else child.kill('SIGKILL')
  await expect.poll(() => running(pid)).toBe(false)
})

test('the command line names a broken server and a left-out tool, and goes on', async () => {
  const world = await stageWorld({
    config: ({ stdio }) => ({ mcp: { a: stdio('awkward'), b: { command: 'no-such-program' } } }),
  })
  const { code, stdout, stderr } = await cli(world, ['run', 'hello'])
  expect([code, stdout.trim()]).toEqual([0, 'done'])
  expect(stderr).toMatch(/bad_type is left out[\s\S]*"no-such-program" was not found/)
})

test('entries pasted from other programs work, and those that are switched off are not used', async () => {
  const app = await stage({
    config: (world) => ({
      mcp: {
        on: { ...world.stdio(), type: 'stdio', disabled: false },
        off: { ...world.stdio(), disabled: true },
        remote: { type: 'http', url: 'http://127.0.0.1:9', enabled: false },
      },
    }),
  })
  expect(texts(await app.play([['mcp__on__look']]))).toEqual(['look got {}'])
  expect((await app.servers()).map(({ name }) => name)).toEqual(['on'])
})

test('a server that cannot find a relative path is reported with the folder that it started in', async () => {
  const app = await stage({ config: (world) => ({ mcp: { m: { ...world.stdio(), args: ['server.mjs'] } } }) })
  await app.call('restartMcpServer', { name: 'm', project: app.world.project })
  expect((await app.servers())[0].error).toContain(`It was started in ${app.world.userHome},`)
})
