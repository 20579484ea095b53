import { expect, test } from 'vitest'
import { after, child, together } from '../requests/playbook'
import { call, gate } from '../support/model-server'
import { add, begin, DELEGATES, FAILURE, finish, SURVEY, step, submit, workflow } from './graph'

const DIAMOND = [step('d', ['b', 'c']), step('b', ['a']), step('c', ['a']), step('a')]
const each = (rest = {}) => step('each', [], { task: 'each\nLook at {{item}}.', forEach: 'survey.files', ...rest })
const tasksOf = ({ server }, cue) =>
  server.requests.flatMap((request) => (request.cue === cue ? request.first.split(`${cue}\n`)[1].trim() : [])).sort()

test('a step gets the reports of those it needs, and the caller gets the last answers, even with one place', async () => {
  const { sent, started, outcome, server } = await finish(
    { go: [workflow(DIAMOND)] },
    { config: { subagents: { maxRunning: 1 } } },
  )
  expect(started()).toEqual(['a', 'b', 'c', 'd'])
  expect(server.peakInFlight).toBe(1)
  expect(sent('d').first.match(/\w done/g)).toEqual(['b done', 'c done'])
  expect(outcome().text).toMatch(/s1.*completed/)
  expect(outcome().text.match(/\w done/g)).toEqual(['d done'])
})

test('a step starts as soon as its own needs are met, and takes the fields of a subagent', async () => {
  const slow = gate()
  const fields = { agent: 'explore', model: 'cheap', instructions: 'Be brief.', label: 'scout' }
  const { reaches, sent, done } = await begin({
    go: [workflow([step('a'), step('b'), step('c', ['b'], fields), step('d', ['b'], { fork: true })])],
    a: [after(slow, 'late')],
  })
  await reaches('scout', 'completed')
  slow.open()
  await done()
  expect(sent('c')).toMatchObject({ model: 'cheap', system: expect.stringContaining('Be brief.') })
  expect(sent('c').tools).not.toContain('write')
  expect(sent('d').messages[0]).toEqual(sent('go').messages[0])
  expect(sent('d').last).toContain('b done')
})

test('a failed step holds back only its dependants', async () => {
  const { states, outcome } = await finish({
    go: [workflow([...DIAMOND, step('e', ['d']), step('f', ['c'])])],
    b: [FAILURE],
  })
  expect(await states()).toEqual({ a: 'completed', b: 'failed', c: 'completed', d: 'held', e: 'held', f: 'completed' })
  expect(outcome().text).toMatch(/incomplete.*Failed: b\. Held back: d, e\..*The model broke.*f done/s)
})

test('a bad graph starts nothing and asks nobody, and the step is named', async () => {
  const cases = [
    [[step('a'), step('b', ['c']), step('c', ['b'])], /"b" is in a cycle: b → c → b/],
    [[step('a', ['a'])], /"a" is in a cycle/],
    [[step('a'), step('a')], /"a" is a duplicate/],
    [[step('a'), step('b', ['x'])], /"b" needs "x"/],
    [[step('a'), each()], /"each" needs "survey"/],
    [[step('survey'), each()], /"each".*outputSchema/],
    [[step('a'), step('b', [], { agent: 'nobody' })], /"b".*nobody/],
    [[step('a'), step('b', [], { model: 'nothing' })], /"b".*nothing/],
    [[step('a'), step('b', [], { tools: ['teleport'] })], /"b".*teleport/],
    [[step('a'), step('b', [], { reports: ['s9'] })], /"b".*s9/],
    [[step('a'), step('b', [], { isolation: 'worktree' })], /"b".*git repository/],
    [DIAMOND, /4 steps.*maxSteps/],
  ]
  const { results, done } = await begin(
    { go: [together(...cases.map(([steps]) => workflow(steps)))] },
    { config: { workflows: { maxSteps: 3 } } },
  )
  expect((await done()).runs).toHaveLength(1)
  expect(results('go')).toMatchObject(cases.map(([, text]) => ({ isError: true, text: expect.stringMatching(text) })))
})

test('forEach runs once for each item, outside the limit on growth, and dependants read them all', async () => {
  const app = await finish(
    {
      go: [workflow([SURVEY, each(), step('d', ['each'])])],
      survey: [submit({ files: ['x.ts', '$&.ts', 'x.ts', 7] })],
      each: [],
    },
    { config: { workflows: { approve: false, growthWithoutAsking: 0 }, subagents: { maxPerMessage: 6 } } },
  )
  expect(tasksOf(app, 'each')).toEqual(['Look at $&.ts.', 'Look at 7.', 'Look at x.ts.', 'Look at x.ts.'])
  expect(app.sent('d').first.match(/each done/g)).toHaveLength(4)
})

test('the items of a forEach count toward maxPerMessage, and too many start none', async () => {
  const app = await finish(
    { go: [workflow([SURVEY, each()])], survey: [submit({ files: ['x.ts', 'y.ts'] })], each: [] },
    { config: { workflows: { approve: false }, subagents: { maxPerMessage: 2 } } },
  )
  expect(tasksOf(app, 'each')).toEqual([])
  expect(app.outcome().text).toMatch(/each: failed.*limit is 2.*maxPerMessage/)
})

test('a field that no item has fails the step, and one that only some lack is said to be missing', async () => {
  const typo = step('a', [], { task: 'a {{item.pth}}', forEach: 'survey.files' })
  const app = await finish({
    go: [workflow([SURVEY, each({ task: 'each\n{{item.path}} {{item.line}}' }), typo])],
    survey: [submit({ files: [{ path: 'x.ts', line: 0 }, { path: 'y.ts' }] })],
    each: [],
  })
  expect(app.outcome().text).toMatch(/a: failed.*no item has {{item\.pth}}.*"path"/)
  expect(tasksOf(app, 'each')).toEqual(['x.ts 0', 'y.ts (not given)'])
})

test('an item that is an object is given by field or whole, and an empty list completes at once', async () => {
  const app = await finish({
    go: [
      workflow([
        SURVEY,
        each({ task: 'each\n{{ item.at.path }}' }),
        step('a', [], { forEach: 'survey.files' }),
        step('b', [], { forEach: 'survey.deep.none' }),
        step('c', ['b']),
      ]),
    ],
    survey: [submit({ files: [{ at: { path: 'x.ts' } }], deep: { none: [] } })],
    each: [],
  })
  expect([tasksOf(app, 'each'), tasksOf(app, 'a')]).toEqual([['x.ts'], ['Item: {"at":{"path":"x.ts"}}']])
  expect(app.started()).not.toContain('b')
  expect(await app.states()).toMatchObject({ b: 'completed', c: 'completed' })
})

test('a list that is missing or too long fails its step alone, which can be retried under a higher limit', async () => {
  const app = await finish(
    {
      go: [workflow([SURVEY, each(), step('a', [], { forEach: 'survey.typo' }), step('b', ['survey'])])],
      survey: [submit({ files: [1, 2, 3] })],
      each: [],
    },
    { config: { workflows: { approve: false, maxSteps: 5 } } },
  )
  expect(app.started()).toEqual(['survey', 'b'])
  expect(app.outcome().text).toMatch(/each: failed.*6 steps.*maxSteps.*\n.*a: failed.*"survey.typo" is not a list/)
  await app.call('setSetting', { path: ['workflows', 'maxSteps'], value: 6 })
  await app.call('retryStep', { run: await app.flow(), step: 'each' })
  await app.done()
  expect(await app.states()).toMatchObject({ each: 'completed', a: 'failed' })
})

test('the caller adds steps while it runs, and after its end for the new message', async () => {
  const slow = gate()
  const app = await begin({
    go: [workflow([step('a')], { mode: 'background' }), add(step('b', ['a']))],
    more: [add(step('a')), add(step('c', ['b']))],
    a: [after(slow, 'a done')],
  })
  await app.until(async () => (await app.states()).b)
  slow.open()
  await app.done()
  expect(app.outcome(1).text).toContain('b done')
  await app.call('send', { run: app.key, text: 'more' })
  const { runs } = await app.done()
  expect(app.results('more')[0].text).toContain('"a" is a duplicate')
  expect(app.results('more', 1)[0].text).toContain('c done')
  expect(app.started()).toEqual(['a', 'b', 'more', 'c'])
  expect((await app.run('c')).messageId).toBe(runs[0].messageId)
})

test('a step that may delegate is told its workflow, and adds steps that follow it', async () => {
  const extend = ({ first }) => call('workflow', { id: first.match(/workflow (s\d+)/)?.[1], steps: [step('b', ['a'])] })
  const { sent, outcome } = await finish({ go: [workflow([step('a', [], DELEGATES)])], a: [extend] })
  expect(sent('b').first).toContain('a done')
  expect(outcome().text).toContain('b done')
})

test('of two calls that add the same id at once, one is refused', async () => {
  const { results, started } = await finish({
    go: [workflow([step('a', [], DELEGATES)])],
    a: [together(add(step('b')), add({ id: 'b', task: 'c' }))],
  })
  expect(results('a').filter(({ text }) => text.includes('duplicate'))).toHaveLength(1)
  expect(started()).toHaveLength(2)
})

test('only its caller and its steps can add to a workflow', async () => {
  const { results, started } = await finish({ go: [workflow([step('a')]), child('b', DELEGATES)], b: [add(step('c'))] })
  expect(results('b')[0].text).toContain('not a workflow of yours')
  expect(started()).toEqual(['a', 'b'])
})

test('a bad plan goes back to the planner, and the good one starts unchanged', async () => {
  const plan = (...steps) => submit({ name: 'Plan', why: 'It is short.', steps })
  const steps = [step('a'), step('b', ['a'], { agent: 'explore' })]
  const app = await finish({
    go: [child('design', { agent: 'planner' }), call('workflow', { from: 's1' }), call('workflow', { from: 's3' })],
    design: [plan(step('a', ['b']), step('b', ['a'])), plan(step('a', [], { agent: 'nobody' })), plan(...steps)],
  })
  expect(app.results('design', 0)[0]).toMatchObject({ isError: true, text: expect.stringContaining('cycle') })
  expect(app.results('design', 1)[0]).toMatchObject({ isError: true, text: expect.stringContaining('nobody') })
  expect((await app.call('steps', { run: (await app.run('Plan')).key })).map(({ step }) => step)).toEqual(steps)
  expect(app.outcome(1).text).toContain('b done')
  expect(app.outcome(2).text).toContain('s3 did not submit a workflow')
})
