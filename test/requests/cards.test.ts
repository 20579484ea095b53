import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { ALLOW, after, bash, byLabel, child, children, DENY, stage, write } from './playbook'

const ask = (question) => call('ask_user', { question, options: ['red', 'blue'] })
const says = (text) => ({ kind: 'text', text })

const nested = {
  go: [child('middle', { mode: 'background', tools: ['*', 'subagent'] })],
  middle: [
    call('subagent', {
      tasks: [
        { task: 'deep', label: 'deep' },
        { task: 'twin', label: 'twin', fork: true },
      ],
    }),
  ],
  deep: [bash('touch deep'), ask('Which colour?')],
  twin: [bash('touch twin'), ask('Which other colour?')],
}

test('requests of a grandchild and a fork show in the conversation, and each answer reaches its asker alone', async () => {
  const app = await stage(nested)
  const key = await app.start()
  const approvals = await app.cards(key, 2)
  expect(byLabel(approvals)).toMatchObject({
    deep: { conversation: key, ask: { kind: 'approval', access: { command: 'touch deep' } } },
    twin: { conversation: key, ask: { kind: 'approval', access: { command: 'touch twin' } } },
  })
  expect((await app.call('overview', {})).requests).toEqual(approvals)
  expect((await app.settled(key)).runs.map((run) => run.status)).toEqual(['waiting', 'waiting', 'blocked', 'blocked'])

  for (const approval of approvals) await app.answer(approval, ALLOW)
  const questions = await app.untilTree(
    key,
    ({ requests }) => requests.filter((request) => request.ask.kind === 'question').length === 2 && byLabel(requests),
  )
  expect(questions.deep.ask).toEqual({ kind: 'question', question: 'Which colour?', options: ['red', 'blue'] })
  await app.answer(questions.twin, says('mauve'))
  await app.answer(questions.deep, says('ochre'))
  await app.ended(key)

  const heard = (word) => app.server.requests.filter(({ raw }) => raw.includes(word)).map(({ cue }) => cue)
  expect([heard('ochre'), heard('mauve')]).toEqual([['deep'], ['twin']])
  expect(readdirSync(app.world.project)).toEqual(['deep', 'twin'])
})

test('stopping the tree withdraws its requests, and a late answer runs nothing', async () => {
  const app = await stage(nested)
  const key = await app.start()
  const cards = await app.cards(key, 2)
  await app.call('stop', { run: key })
  for (const card of cards) await app.answer(card, { kind: 'allow', remember: 'always' })

  const { runs, requests } = await app.settled(key)
  expect(runs.map((run) => run.status)).toEqual(Array(4).fill('cancelled'))
  expect(requests).toEqual([])
  expect(await app.call('grants', {})).toEqual([])
  expect(readdirSync(app.world.project)).toEqual([])
})

test('five requests stay in place while a sibling reports, and only the allowed ones run, once each', async () => {
  const names = ['a', 'b', 'c', 'd', 'e']
  const finish = gate()
  const app = await stage({
    go: [children([...names, 'quiet'], { mode: 'background' })],
    quiet: [after(finish, 'nothing to ask')],
    ...Object.fromEntries(names.map((name) => [name, [bash(`echo ${name} >> marks`)]])),
  })
  const key = await app.start()
  const cards = await app.cards(key, 5)
  finish.open()
  await app.server.until(({ last }) => last.includes('nothing to ask'))
  expect((await app.settled(key)).requests).toEqual(cards)

  const { a, b, c, d, e } = byLabel(cards)
  await app.answer(d, { kind: 'deny', note: 'Not that file' })
  await Promise.all([app.answer(e, ALLOW), app.answer(e, ALLOW)])
  await app.answer(b, DENY)
  await app.answer(b, ALLOW)
  expect((await app.tree(key)).requests).toEqual(cards.filter((card) => card === a || card === c))
  await app.answer(c, ALLOW)
  await app.answer(a, ALLOW)
  await app.ended(key)

  expect(app.world.read('marks').trim().split('\n').sort()).toEqual(['a', 'c', 'e'])
  expect(names.filter((name) => app.results(name)[0].isError)).toEqual(['b', 'd'])
  expect(app.results('d')[0].text).toContain('Not that file')
})

test('an answer of the wrong kind is refused and leaves the request open', async () => {
  const app = await stage({ go: [write('a.txt', 'one\n')] })
  const { key, requests } = await app.play('go')
  expect(requests[0].ask.diff).toContain('+one')
  await expect(app.answer(requests[0], says('yes'))).rejects.toThrow('does not answer')
  expect((await app.tree(key)).requests).toEqual(requests)
})

const twoAskers = { go: [children(['runner', 'asker'])], runner: [bash('echo ran >> marks')], asker: [ask('Which?')] }

test.each(['after a restart', 'beside the engine that drives them'])(
  'requests are answered from another engine %s',
  async (when) => {
    const app = await stage(twoAskers)
    const key = await app.start()
    const cards = await app.cards(key, 2)
    if (when === 'after a restart') await app.engine.close()

    const second = await connect(app.world)
    expect((await second.call('overview', {})).requests).toEqual(cards)
    await second.answer(byLabel(cards).asker, says('teal'))
    await second.answer(byLabel(cards).runner, ALLOW)
    await second.untilTree(key, ({ runs }) => runs.every((run) => run.status === 'completed'))

    expect(app.world.read('marks')).toBe('ran\n')
    expect(app.results('asker')[0].text).toContain('teal')
    expect(app.server.requests).toHaveLength(6)
  },
)

test('resuming after a restart asks nothing twice', async () => {
  const app = await stage(twoAskers)
  const key = await app.start()
  const cards = await app.cards(key, 2)
  await app.engine.close()

  const second = await connect(app.world)
  await second.call('resume', { run: key })
  const { requests } = await second.untilTree(
    key,
    (view) => view.runs.filter((run) => run.status === 'blocked').length === 2 && view,
  )
  expect(requests).toEqual(cards)
})
