import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { Readable, Writable } from 'node:stream'
import { pathToFileURL } from 'node:url'
import { client, ndJsonStream } from '@agentclientprotocol/sdk'
import { expect, onTestFinished, test } from 'vitest'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { launcherPath, outDir } from '../support/paths'
import { delegateTo, nodeAgent } from './delegating'

/** Starts `offshoot acp` as an editor would. `decide` picks the option for each permission request. */
async function openEditor(world, decide = async (_request, _signal) => 'once') {
  const { command, args, env } = nodeAgent([launcherPath, 'acp'], { ...world.env, OFFSHOOT_OUT: outDir })
  const child = spawn(command, args, { env, cwd: world.root })
  const exited = once(child, 'exit')
  onTestFinished(() => child.kill('SIGKILL') && exited)
  const [updates, asked, stdout] = [[], [], []]
  const { agent } = client({ name: 'editor' })
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', async ({ params, signal }) => {
      asked.push(params)
      const optionId = await decide(params, signal)
      return { outcome: optionId ? { outcome: 'selected', optionId } : { outcome: 'cancelled' } }
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)))
  child.stdout.on('data', (bytes) => stdout.push(Buffer.from(bytes)))
  await agent.request('initialize', { protocolVersion: 1 })
  const setting = { cwd: world.project, mcpServers: [] }
  const { sessionId } = await agent.request('session/new', setting)
  const of = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind)
  return {
    agent,
    sessionId,
    asked,
    of,
    load: (sessionId) => agent.request('session/load', { ...setting, sessionId }),
    said: (kind = 'agent_message_chunk') => of(kind).reduce((text, { content }) => text + content.text, ''),
    async prompt(text, { blocks = [], session = sessionId, ...options } = {}) {
      const prompt = [{ type: 'text', text }, ...blocks]
      return (await agent.request('session/prompt', { sessionId: session, prompt }, options)).stopReason
    },
    async hangUp() {
      child.stdin.end()
      expect(await exited).toEqual([0, null])
      for (const line of Buffer.concat(stdout).toString().trimEnd().split('\n'))
        expect(JSON.parse(line).jsonrpc).toBe('2.0')
    },
  }
}

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='

test('an editor sends context, sees the work stream, and loads the session later', async () => {
  const held = gate()
  async function* slowly() {
    yield 'I will '
    await held.wait
    yield 'write.'
  }
  const write = { thinking: 'Easy.', text: slowly(), ...call('write', { path: 'b.txt', content: 'b\n' }) }
  const world = await testWorld({ script: ({ turn }) => (turn ? `Reply ${turn}` : write) })
  const editor = await openEditor(world)
  await editor.agent.request('session/set_mode', { sessionId: editor.sessionId, modeId: 'auto' })
  const linked = join(world.project, 'a b.txt')
  const done = editor.prompt('Copy', {
    blocks: [
      { type: 'resource_link', name: 'a b.txt', uri: pathToFileURL(linked).href },
      { type: 'resource', resource: { uri: 'untitled:1', text: 'unsaved words' } },
      { type: 'image', mimeType: 'image/png', data: PIXEL },
    ],
  })
  await expect.poll(() => editor.said()).toBe('I will ')
  held.open()
  expect(await done).toBe('end_turn')
  expect([editor.said(), editor.said('agent_thought_chunk'), editor.asked]).toEqual([
    'I will write.Reply 1',
    'Easy.',
    [],
  ])
  for (const part of [`Copy ${linked}`, 'unsaved words', PIXEL]) expect(world.server.requests[0].raw).toContain(part)
  expect(editor.of('tool_call')).toMatchObject([{ title: 'write b.txt', kind: 'edit' }])
  expect(editor.of('tool_call_update')).toMatchObject([{ status: 'completed', content: [{ newText: 'b\n' }] }])
  await editor.hangUp()

  const later = await openEditor(world)
  await expect(later.load('../config.json')).rejects.toThrow(/not found/i)
  expect((await later.load(editor.sessionId)).modes.currentModeId).toBe('auto')
  expect(await later.prompt('More', { session: editor.sessionId })).toBe('end_turn')
  expect(later.said('user_message_chunk')).toMatch(/^Copy/)
  expect(later.said()).toBe('I will write.Reply 1Reply 2')
})

test('a grandchild’s approval and question reach the editor under its name', async () => {
  const script = ({ first, turn, last }) => {
    if (first.endsWith('inner')) {
      const steps = [call('bash', { command: 'touch made' }), call('ask_user', { question: 'Which colour?' })]
      return steps[turn] ?? last
    }
    const job = first.endsWith('outer')
      ? { task: 'inner', label: 'painter' }
      : { task: 'outer', tools: ['*', 'subagent'] }
    return turn ? last : call('subagent', job)
  }
  const world = await testWorld({ script })
  const editor = await openEditor(world)
  expect(await editor.prompt('go')).toBe('end_turn')
  expect(editor.asked).toMatchObject([{ toolCall: { title: 'painter: bash touch made', kind: 'execute' } }])
  expect(editor.asked[0].options.map(({ name }) => name)).toEqual([
    'Allow once',
    'Allow touch * in this conversation',
    'Always in this project',
    'Deny',
  ])
  expect(world.read('made')).toBe('')
  expect(editor.said()).toContain('Question from painter:** Which colour?')

  expect(await editor.prompt('ochre')).toBe('end_turn')
  expect(editor.said()).toContain('ochre')
  const { toolCallId } = editor.of('tool_call').find(({ title }) => title === 'Subagent painter')
  expect(editor.of('tool_call_update').findLast((update) => update.toolCallId === toolCallId).status).toBe('completed')
})

test('a turn ends truly: cancelled either way, paused on budget, cut off or failed', async () => {
  const world = await testWorld({
    script: () => call('bash', { command: 'touch made' }),
    config: { subagents: { budgetUsd: 1 } },
  })
  const editor = await openEditor(world, (_, signal) => once(signal, 'abort').then(() => undefined))
  const cancelled = editor.prompt('one')
  await expect.poll(() => editor.asked).toHaveLength(1)
  await editor.agent.notify('session/cancel', { sessionId: editor.sessionId })
  expect(await cancelled).toBe('cancelled')

  const withdraw = new AbortController()
  const withdrawn = editor.prompt('two', { cancellationSignal: withdraw.signal }).catch(({ code }) => code)
  await expect.poll(() => editor.asked).toHaveLength(2)
  withdraw.abort()
  expect(await withdrawn).toBeOneOf(['cancelled', -32800])
  expect(() => world.read('made')).toThrow('ENOENT')

  world.server.script = ({ results }) =>
    results[0]?.name === 'ls' ? { text: 'Half', stop: 'length' } : { ...call('ls'), usage: { output: 110_000 } }
  expect(await editor.prompt('three')).toBe('max_turn_requests')
  expect(editor.said()).toContain('`/budget 4`')
  expect(await editor.prompt('/budget 4')).toBe('max_tokens')

  world.server.script = () => ({ status: 403, message: 'No entry' })
  await expect(editor.prompt('four')).rejects.toThrow('No entry')
  await editor.hangUp()
})

test('/budget before the first prompt sets the cap that the work begins with', async () => {
  const world = await testWorld({ script: () => ({ ...call('ls'), usage: { output: 10_000 } }) })
  const editor = await openEditor(world)
  expect(await editor.prompt('/budget 0.1')).toBe('end_turn')
  expect(world.server.requests).toEqual([])
  expect(await editor.prompt('go')).toBe('max_turn_requests')
  expect(editor.said()).toContain('of $0.10')
  expect(world.server.requests).toHaveLength(1)
  await editor.hangUp()
})

test('Offshoot runs Offshoot as a child', async () => {
  const steps = [call('write', { path: 'note.txt', content: 'hello\n' }), 'Written.']
  const inner = await testWorld({ script: ({ turn }) => steps[turn] ?? `Turn ${turn}` })
  const offshoot = nodeAgent([launcherPath, 'acp'], { OFFSHOOT_HOME: inner.home, OFFSHOOT_OUT: outDir })
  const world = await testWorld({ script: delegateTo('offshoot'), config: { acp: { offshoot } } })
  const app = await connect(world)
  const root = await app.start('Write a note')
  const request = await app.untilTree(root, ({ requests }) => requests[0])
  expect(request).toMatchObject({ label: 'guest', ask: { diff: '@@ -0,0 +1,1 @@\n+hello' } })
  await app.answer(request, { kind: 'allow' })
  const reports = (count) =>
    app.until(() => app.call('reports', { run: request.run }).then((all) => all.length === count && all))
  expect(await reports(1)).toMatchObject([{ status: 'completed', answer: 'Written.', files: ['note.txt'] }])
  expect(world.read('note.txt')).toBe('hello\n')

  await app.call('send', { run: request.run, text: 'And now?' })
  expect((await reports(2))[1]).toMatchObject({ status: 'completed', answer: 'Turn 2' })
})
