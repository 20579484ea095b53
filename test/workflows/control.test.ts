import { expect, test } from 'vitest'
import { after, fork } from '../requests/playbook'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { begin, FAILURE, finish, HANG, manage, once, SURVEY, step, submit, watch, workflow } from './graph'

const PAIR = [step('a'), step('b', ['a'])]
const BACKGROUND = { mode: 'background' }

test('a step forks itself, and its dependant waits for both answers', async () => {
  const slow = gate()
  const { reaches, states, done, sent } = await begin({
    go: [workflow(PAIR)],
    a: [fork('c')],
    c: [after(slow, 'c done')],
  })
  await reaches('a', 'completed')
  expect(await states()).toEqual({ a: 'running', b: 'pending' })
  slow.open()
  await done()
  expect(sent('b').first).toMatch(/a done.*a~1.*c done/s)
})

test('Forks per task holds for a step, and one attempt that completes is enough', async () => {
  const { sent } = await finish(
    { go: [workflow(PAIR)], a: [fork('c'), fork('d'), FAILURE] },
    { config: { subagents: { forksPerTask: 1 } } },
  )
  expect(sent('a', 2).last).toContain('forksPerTask')
  expect(sent('b').first.match(/\w done/g)).toEqual(['c done'])
})

test('the caller and the person fork a step, the person past the limits', async () => {
  const [slow, begun] = [gate(), gate()]
  const app = await begin(
    {
      go: [workflow(PAIR, BACKGROUND), after(begun, manage('fork', { ids: ['s2'], message: 'c', ...BACKGROUND }))],
      a: [after(slow, 'a done')],
    },
    { config: { subagents: { forksPerTask: 1 } } },
  )
  await app.server.until(({ first }) => first.endsWith('\na'))
  begun.open()
  await app.reaches('a~1', 'completed')
  await app.call('fork', { run: (await app.run('a')).key, note: 'd' })
  slow.open()
  await app.done()
  expect(app.sent('b').first).toMatch(/a done.*a~1.*c done.*a~2.*d done/s)
})

test("the person's fork of a failed step frees its dependants after the end", async () => {
  const app = await finish({ go: [workflow(PAIR)], a: [FAILURE] })
  await app.call('fork', { run: (await app.run('a')).key, note: 'c' })
  await app.done()
  expect(app.sent('go', 2).last).toMatch(/completed.*b done/s)
})

test('while it is paused no step starts, also across a restart', async () => {
  const slow = gate()
  const first = await begin({ go: [workflow(PAIR)], a: [after(slow, 'a done')] })
  await first.reaches('a', 'running')
  const run = await first.flow()
  await first.call('pauseWorkflow', { run, paused: true })
  slow.open()
  await first.reaches('a', 'completed')
  await first.settled(first.key)
  expect(await first.run('graph')).toMatchObject({ status: 'paused', pause: 'person' })
  expect(first.started()).toEqual(['a'])
  await first.engine.close()

  const app = await connect(first.world)
  await app.call('pauseWorkflow', { run, paused: false })
  expect((await app.settled(first.key)).runs.map(({ status }) => status)).toEqual(Array(4).fill('completed'))
  expect(first.outcome().text).toContain('b done')
})

test('cancelling stops its steps and tells the caller, and resuming goes on from there, though it was paused', async () => {
  const app = await begin({ go: [workflow([...PAIR, step('c', ['b'])])], b: [once(HANG)] })
  await app.server.until(({ first }) => first.includes('a done'))
  const run = await app.flow()
  await app.call('pauseWorkflow', { run, paused: true })
  await app.call('stop', { run })
  await app.done()
  expect(app.outcome().text).toMatch(/cancelled.*a done/s)
  expect(app.started()).toEqual(['a', 'b'])
  await app.call('resume', { run })
  await app.settled(app.key)
  expect(app.started()).toEqual(['a', 'b', 'b', 'c'])
})

test('retrying a step repeats only its failed items, and the caller gets a new report', async () => {
  const flaky = once(FAILURE)
  const app = await finish({
    go: [workflow([SURVEY, step('a', [], { forEach: 'survey.list' }), step('b', ['a']), step('c')])],
    survey: [submit({ list: [1, 2, 3] })],
    a: [flaky],
    c: [FAILURE],
  })
  const run = await app.flow()
  await expect(app.call('retryStep', { run, step: 'survey' })).rejects.toThrow('no failed step')
  await app.call('retryStep', { run, step: 'a' })
  await app.done()
  expect(app.started().sort()).toEqual(['a', 'a', 'a', 'a', 'b', 'c', 'survey'])
  expect(app.sent('go', 2).last).toMatch(/Failed: c\..*b done/s)
})

test('retrying a step after a restart also wakes those that wait for it', async () => {
  const first = await begin({ go: [workflow([...PAIR, step('c')])], a: [once(FAILURE)], c: [once(HANG)] })
  await first.reaches('a', 'failed')
  await first.server.until(({ first }) => first.endsWith('\nc'))
  await first.engine.close()
  const app = await connect(first.world)
  await app.call('retryStep', { run: await watch(app, first.key).flow(), step: 'a' })
  expect((await app.settled(first.key)).runs.map(({ status }) => status)).toEqual(Array(5).fill('completed'))
})

test('in the background it reports once, and its steps never report to the caller', async () => {
  const slow = gate()
  const app = await begin({ go: [workflow(PAIR, BACKGROUND), manage('status')], a: [after(slow, 'a done')] })
  await app.server.until(({ turn }) => turn === 2)
  slow.open()
  await app.done()
  expect(app.outcome().text).toMatch(/s1.*background/s)
  expect(app.outcome(1).text).toContain('0 of 2 steps done')
  expect(app.sent('go', 3).text.match(/\b[ab] done/g)).toEqual(['b done'])
})

test('subagents waits for a workflow, and its message goes to the failed steps', async () => {
  const { outcome, sent } = await finish({
    go: [workflow(PAIR, BACKGROUND), manage('wait'), manage('message', { message: 'Try the other way' })],
    a: [({ last }) => (last.includes('Try the other way') ? 'a done' : FAILURE)],
  })
  expect(sent('go', 2).text).toContain('Failed: a.')
  expect(outcome(2).text).toContain('b done')
  expect(sent('a').text).not.toContain('The person asks')
})

test('subagents cancels a workflow with its steps', async () => {
  const begun = gate()
  const app = await begin({ go: [workflow(PAIR, BACKGROUND), after(begun, manage('cancel'))], a: [HANG] })
  const request = await app.server.until(({ first }) => first.endsWith('\na'))
  begun.open()
  await request.closed
  expect((await app.done()).runs.map(({ status }) => status)).toEqual(['completed', 'cancelled', 'cancelled'])
})

test('a budget pauses it between steps, and nothing is lost', async () => {
  const app = await begin(
    { go: [workflow(PAIR)], a: [{ text: 'a done', usage: { output: 100_000 } }], b: [call('ls')] },
    { start: { budgetUsd: 1 } },
  )
  expect((await app.card()).ask.kind).toBe('budget')
  await app.settled(app.key)
  expect(app.started()).toEqual(['a'])
  await app.call('setBudget', { run: app.key, usd: 5 })
  await app.done()
  expect(app.started()).toEqual(['a', 'b'])
  expect(app.outcome().text).toMatch(/\$1\.5.*b done/s)
})
