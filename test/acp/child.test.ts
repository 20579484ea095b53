import { join } from 'node:path'
import { expect, test } from 'vitest'
import { connect } from '../support/engine'
import { skipWithout } from '../support/skip'
import { openWithMock } from './delegating'

const command = (line, rest = {}) => ({ call: { kind: 'execute', rawInput: { command: line }, asks: true, ...rest } })
const edit = (path) => ({
  call: { kind: 'edit', asks: true, content: [{ type: 'diff', path, oldText: 'old\n', newText: 'new\n' }] },
})
const outcomes = (app) => app.logged('outcome').map(({ outcome }) => outcome)

test('its work reads like a native child’s, and it gets only the keys that its entry names', async () => {
  const env = { OPENAI_API_KEY: 'made-up-key-one', GEMINI_API_KEY: 'made-up-key-two' }
  const app = await openWithMock({ env, entry: { env: { ITS_KEY: '{env:GEMINI_API_KEY}' } } })
  const read = { call: { kind: 'read', locations: [{ path: 'a.txt' }], output: 'it holds made-up-key-two' } }
  const steps = [{ think: 'Hm.' }, { say: 'Look' }, { say: 'ing.' }, read, edit('a.txt'), { say: 'Changed it.' }]
  const { root, child } = await app.act(steps)

  const request = await app.request(root)
  expect(request).toMatchObject({
    label: 'guest',
    ask: { access: { subject: join(app.world.project, 'a.txt') }, diff: '@@ -1,1 +1,1 @@\n-old\n+new' },
  })
  await app.answer(request, { kind: 'allow' })
  expect(await app.report(child)).toMatchObject({
    status: 'completed',
    answer: 'Changed it.',
    tools: { read: 1, edit: 1 },
    files: ['a.txt'],
    model: 'acp/mock',
    spend: { costUsd: 0, unpriced: 1 },
  })
  expect((await app.history(child)).slice(1, 3)).toMatchObject([
    { blocks: [{ type: 'thinking', text: 'Hm.' }, { text: 'Looking.' }, { name: 'read', input: { path: 'a.txt' } }] },
    { role: 'result', text: 'it holds [redacted]' },
  ])
  expect(await app.call('reply', { run: root })).toContain('Changed it.')
  const [{ env: given }] = app.logged('start')
  expect(given).toMatchObject({ OFFSHOOT_SUBAGENT: '1', ITS_KEY: 'made-up-key-two' })
  expect(JSON.stringify(given)).not.toContain('made-up-key-one')
  await app.expectAllGone()
})

test('rules, grants, notes and a tightened mode decide its requests', async () => {
  const permission = { bash: { 'rm *': 'deny' }, edit: { '*.lock': 'deny' } }
  const app = await openWithMock({ config: { permission } })
  const steps = [command('cd src && rm a'), edit('a.lock'), command('make'), command('make'), command('make install')]
  const { root, child } = await app.act([...steps, { say: 'Made.' }])
  const make = await app.request(root)
  expect(make.ask.access).toMatchObject({ kind: 'foreign', tool: 'acp__mock__execute', subject: 'make' })
  await app.answer(make, { kind: 'allow', remember: 'conversation' })
  await app.answer(await app.request(root, make), { kind: 'deny', note: 'Not on this machine' })
  expect(await app.report(child)).toMatchObject({ status: 'completed', personSaid: ['Not on this machine'] })
  expect(outcomes(app)).toEqual(['reject_once', 'reject_once', 'allow_once', 'allow_once', 'reject_once'])
  expect(app.logged('start')).toHaveLength(1)
  expect(app.logged('prompt')[1].text).toContain('Not on this machine')

  await app.call('send', { run: child, text: JSON.stringify([command('make test'), { say: 'Tried.' }]) })
  await app.request(root)
  await app.call('configure', { run: root, mode: 'read-only' })
  await app.report(child)
  expect((await app.history(child)).at(-2)).toMatchObject({ isError: true, text: expect.stringContaining('read-only') })
  await app.call('send', { run: child, text: 'Again' })
  expect(await app.report(child)).toMatchObject({ status: 'failed', reason: expect.stringContaining('read-only') })
})

test('in full mode only a rule makes it ask, and it can withdraw a request', async () => {
  skipWithout('unixProcesses')
  const app = await openWithMock({ config: { mode: 'full', permission: { bash: { 'git push*': 'ask' } } } })
  const { root, child } = await app.act([
    command('make'),
    command('git push', { withdraws: true }),
    { say: 'Left it.' },
  ])
  expect((await app.request(root)).ask.access.command).toBe('git push')
  process.kill(app.logged('start')[0].pid, 'SIGUSR2')
  expect(await app.report(child)).toMatchObject({ status: 'completed' })
  expect(outcomes(app)).toEqual(['allow_once', 'cancelled'])
})

test.each([
  ['loads its session', ['--loads']],
  ['is told the earlier exchange', []],
])('for a follow-up after it has ended, it %s', async (_, flags) => {
  const app = await openWithMock({ flags })
  const { child } = await app.act([{ say: 'Half of it' }, { stop: 'max_tokens' }])
  expect(await app.report(child)).toMatchObject({ status: 'incomplete', answer: 'Half of it' })
  await app.call('send', { run: child, text: JSON.stringify([{ say: 'The rest' }]) })
  expect(await app.report(child)).toMatchObject({ status: 'completed', answer: 'The rest' })
  const [first, second] = app.logged('prompt')
  expect(second.sessionId === first.sessionId).toBe(flags.length > 0)
  expect(second.text.includes('You said: Half of it')).toBe(flags.length === 0)
})

test('stopping it cancels its prompt and its request, and ends its processes even if it will not stop', async () => {
  const app = await openWithMock()
  const { root, child } = await app.act([{ spawn: true }, { say: 'So far' }, command('make'), { wait: 'forever' }])
  await app.request(root)
  expect((await app.call('transcript', { run: child })).streaming.text).toBe('So far')
  await app.call('stop', { run: child })
  expect(await app.report(child)).toMatchObject({ status: 'cancelled', answer: 'So far' })
  expect(app.logged('cancel')).toHaveLength(1)
  expect(outcomes(app)).toEqual(['cancelled'])
  await app.expectAllGone()
})

test('after a restart its request is still there, and the answer reaches it when it asks again', async () => {
  const app = await openWithMock({ flags: ['--loads'] })
  const { root, child } = await app.act([command('make'), { say: 'Made.' }])
  const request = await app.request(root)
  await app.engine.close()
  await app.expectAllGone()

  const next = await connect(app.world)
  expect((await next.tree(root)).requests).toEqual([request])
  await next.answer(request, { kind: 'allow' })
  await next.untilTree(root, ({ runs }) => runs.every(({ status }) => status === 'completed'))
  expect(outcomes(app)).toEqual(['cancelled', 'allow_once'])
  expect(app.logged('prompt')[1].text).toContain('cut off')
  expect(await next.call('reply', { run: child })).toBe('Made.')
})

test('it is not started while the budget is used up', async () => {
  const app = await openWithMock()
  const { root, child } = await app.act([{ say: 'Done.' }], { budgetUsd: 0.000001 })
  expect((await app.settled(root)).runs[1]).toMatchObject({ status: 'paused', pause: 'budget' })
  expect(app.logged('start')).toEqual([])
  await app.call('setBudget', { run: root, usd: 1 })
  expect(await app.report(child)).toMatchObject({ status: 'completed' })
})

test('when it dies, its calls are closed and the failure quotes its stderr', async () => {
  const app = await openWithMock()
  const { child } = await app.act([{ spawn: true }, { call: { hangs: true } }, { die: 'Out of memory' }])
  expect(await app.report(child)).toMatchObject({
    status: 'failed',
    reason: 'The external agent mock ended (exit code 3).\nIts last output:\nOut of memory',
  })
  expect((await app.history(child)).at(-1)).toMatchObject({ text: expect.stringContaining('Outcome unknown') })
  await app.expectAllGone()
})

test('it is lost with its host, along with its request', async () => {
  const app = await openWithMock()
  const { root, child } = await app.act([{ spawn: true }, command('make')])
  await app.request(root)
  process.kill((await app.call('process', { run: child })).pid, 'SIGKILL')
  expect(await app.report(child)).toMatchObject({ status: 'failed', reason: expect.stringContaining('mock was lost') })
  await app.expectAllGone()
})

test('one that falls silent fails', async () => {
  const app = await openWithMock({ config: { idleTimeoutSeconds: 3 } })
  const { child } = await app.act([{ wait: 'forever' }])
  // On a busy machine, starting can take as long.
  expect((await app.report(child)).reason).toMatch(/(was silent for|did not answer within) 3s/)
  await app.expectAllGone()
})
