import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { ALLOW, bash, DENY, fork, write } from '../requests/playbook'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { add, begin, DELEGATES, finish, step, watch, workflow } from './graph'

const ASKS = { config: { workflows: {} } }
const CHAIN = [step('a'), step('b', ['a']), step('c', ['b'])]
const READER = 'name = "reader"\ndescription = "Reads"\ndeveloper_instructions = "Read."\nsandbox_mode = "read-only"'

test('the person edits and drops steps before any starts, and the caller is told', async () => {
  const { card, answer, started, done, outcome } = await begin({ go: [workflow(CHAIN)] }, ASKS)
  const request = await card()
  expect(request.ask).toMatchObject({ kind: 'workflow', name: 'graph', steps: CHAIN })
  await expect(answer(request, { ...ALLOW, steps: CHAIN.slice(1) })).rejects.toThrow('"b" needs "a"')
  expect(started()).toEqual([])
  await answer(request, { ...ALLOW, steps: [step('a'), { id: 'b', task: 'e', needs: ['a'] }] })
  await done()
  expect(started()).toEqual(['a', 'e'])
  expect(outcome().text).toMatch(/person changed: b\..*person dropped: c\./s)
})

test('an approval survives a restart, and sets the mode and the budget', async () => {
  const first = await begin({ go: [workflow([step('a')])], a: [write('new.txt')] }, ASKS)
  await first.card()
  await first.engine.close()
  const app = await connect(first.world)
  await app.answer(await watch(app, first.key).card(), { ...ALLOW, mode: 'auto', budgetUsd: 42 })
  const view = await app.untilTree(first.key, (view) => view.runs[0].status === 'completed' && view)
  expect(view).toMatchObject({ mode: 'auto', budget: { limitUsd: 42 } })
  expect(first.world.read('new.txt')).toBe('new\n')
  expect(first.outcome().text).not.toContain('person changed')
})

test('a denial starts nothing and passes on the note', async () => {
  const { card, answer, done, outcome } = await begin({ go: [workflow(CHAIN)] }, ASKS)
  await answer(await card(), { ...DENY, note: 'Too many steps' })
  expect((await done()).runs).toHaveLength(1)
  expect(outcome()).toMatchObject({ isError: true, text: expect.stringContaining('Too many steps') })
})

test('full mode counts as approval, of growth too, but not past maxSteps', async () => {
  const { started, outcome } = await finish(
    { go: [workflow([step('a')]), add(step('b')), add(step('c'))] },
    { config: { mode: 'full', workflows: { growthWithoutAsking: 0, maxSteps: 2 } } },
  )
  expect(started()).toEqual(['a', 'b'])
  expect(outcome(2).text).toContain('maxSteps')
})

test('added and forked steps ask again past growthWithoutAsking, counted from the last approval', async () => {
  const { card, answer, done, started, results } = await begin(
    {
      go: [workflow([step('a', [], { tools: ['subagent', 'fork', 'read'] })])],
      a: [add(step('b')), add(step('c')), fork('d'), add(step('f'))],
    },
    { config: { workflows: { growthWithoutAsking: 1 } } },
  )
  await answer(await card(), ALLOW)
  const growth = await card()
  expect(growth).toMatchObject({ label: 'a', ask: { steps: [{ id: 'c' }], existing: [{ id: 'a' }, { id: 'b' }] } })
  await answer(growth, DENY)
  const forking = await card()
  expect(forking.ask).toMatchObject({ forkOf: 'a', steps: [{ task: 'd' }] })
  await answer(forking, { ...ALLOW, steps: [{ ...forking.ask.steps[0], task: 'e' }] })
  await done()
  expect(results('a', 1)[0].isError).toBe(true)
  expect(started().sort()).toEqual(['a', 'b', 'e', 'f'])
})

test("a step's question and approval reach the conversation under its name, while other steps go on", async () => {
  const { key, card, answer, reaches, done, results, world } = await begin({
    go: [workflow([step('a'), step('b'), step('c', ['b'])])],
    a: [call('ask_user', { question: 'Which?' }), write('new.txt')],
  })
  await reaches('c', 'completed')
  expect(await card()).toMatchObject({ label: 'a', conversation: key, ask: { question: 'Which?' } })
  await answer(await card(), { kind: 'text', text: 'The left one' })
  expect(await card()).toMatchObject({ label: 'a', ask: { kind: 'approval' } })
  await answer(await card(), ALLOW)
  await done()
  expect(results('a')[0].text).toContain('The left one')
  expect(world.read('new.txt')).toBe('new\n')
})

test('a step that needs approval to start holds back no other', async () => {
  const { card, answer, reaches, done, states } = await begin({
    go: [workflow([step('a', [], { cwd: '..' }), step('b'), step('c', ['b'])])],
  })
  await reaches('c', 'completed')
  await answer(await card(), DENY)
  await done()
  expect(await states()).toEqual({ a: 'failed', b: 'completed', c: 'completed' })
})

test('a step that is approved while its workflow is paused starts only afterwards', async () => {
  const app = await begin({ go: [workflow([step('a', [], { cwd: '..' })])] })
  const { run, ...request } = await app.card()
  await app.call('pauseWorkflow', { run, paused: true })
  await app.reaches('graph', 'paused')
  await app.answer({ run, ...request }, ALLOW)
  expect((await app.settled(run)).runs.map(({ status }) => status)).toEqual(['waiting', 'paused'])
  await app.call('pauseWorkflow', { run, paused: false })
  await app.done()
  expect(app.started()).toEqual(['a'])
})

test.each([{ agent: 'plan', mode: 'full' }, { mode: 'read-only' }])('read-only reaches steps: %o', async (start) => {
  const { world, results } = await finish(
    { go: [workflow([step('a', [], { agent: 'general' })])], a: [write('new.txt'), bash('touch new.txt')] },
    { start },
  )
  expect(results('a')[0].text).toContain('This session is read-only')
  expect(existsSync(join(world.project, 'new.txt'))).toBe(false)
})

test('a step cannot add a step that may do what it may not', async () => {
  const guarded = { description: 'Careful', mode: 'subagent', permission: { edit: 'deny' } }
  const { world, results, sent } = await finish(
    {
      go: [
        workflow([
          step('a', [], { tools: ['read', 'subagent'] }),
          step('b', [], { agent: 'guarded', ...DELEGATES }),
          step('c', [], { agent: 'reader', ...DELEGATES }),
        ]),
      ],
      a: [add(step('d'))],
      b: [add(step('e'))],
      c: [add(step('f'))],
      ...Object.fromEntries([...'def'].map((name) => [name, [write('new.txt')]])),
    },
    {
      config: { mode: 'full', agent: { guarded } },
      prepare: ({ userHome }) => writeFiles(userHome, { '.codex/agents/reader.toml': READER }),
    },
  )
  expect(existsSync(join(world.project, 'new.txt'))).toBe(false)
  expect(sent('d').tools).toEqual(['read'])
  expect([results('b')[0].text, results('c')[0].text]).toEqual(Array(2).fill(expect.stringContaining('your limits')))
})

test('a step cannot add a coordinator that would hand out more than the step has', async () => {
  const { results, started } = await finish({
    go: [workflow([step('a', [], { tools: ['read', 'subagent'] })])],
    a: [add(step('b', [], DELEGATES))],
  })
  expect(results('a')[0].text).toContain('your limits')
  expect(started()).toEqual(['a'])
})

test('an open card keeps waiting when the mode or the setting changes', async () => {
  const app = await begin({ go: [workflow(CHAIN)] }, ASKS)
  const request = await app.card()
  await app.call('configure', { run: app.key, mode: 'full' })
  await app.call('setSetting', { path: ['workflows', 'approve'], value: false })
  await app.engine.close()
  const again = await connect(app.world)
  await again.call('resume', { run: app.key })
  expect((await again.settled(app.key)).requests).toEqual([request])
  await again.answer(request, { ...ALLOW, steps: [step('a')] })
  await again.untilTree(app.key, ({ runs }) => runs[0].status === 'completed')
  expect(app.started()).toEqual(['a'])
})
