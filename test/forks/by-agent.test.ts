import { expect, test } from 'vitest'
import { after, byLabel, child, children, fork, playbook, stage, together, write } from '../requests/playbook'
import { cli, testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { skipWithout } from '../support/skip'

const never = { fault: 'hang' }
const statuses = (runs) => runs.map((run) => run.status)

test("a forked child starts with its caller's history, may start fresh children, and reports to the caller", async () => {
  const app = await stage({
    go: [{ text: 'The cause is in the parser.', ...child('briefed', { fork: true }) }],
    briefed: [child('fresh')],
    fresh: [],
  })
  const { key, runs } = await app.play('go')
  const { briefed, fresh } = byLabel(runs)

  expect(briefed).toMatchObject({ id: 's1', parent: key, status: 'completed', fork: { source: key, by: 'agent' } })
  expect(fresh).toMatchObject({ parent: briefed.key, fork: null, status: 'completed' })
  expect(app.sent('briefed').text).toContain('The cause is in the parser.')
  expect(app.sent('fresh').text).not.toContain('parser')
  expect(app.results('go')[0].text).toContain('briefed done')
  expect(await app.call('reports', { run: briefed.key })).toMatchObject([{ turns: 2, tools: { subagent: 1 } }])
  expect((await app.call('assignment', { run: briefed.key })).messages).toEqual([expect.stringMatching(/\nbriefed$/)])
})

test('forks that replay their parent are told who they are, and held to the limits', async () => {
  const cues = ['one', 'two', 'three']
  const fanOut = together(...cues.map((cue) => child(cue, { fork: true })))
  const app = await stage(
    {
      go: [fanOut],
      ...Object.fromEntries(cues.map((cue) => [cue, [fanOut, fork('more'), children(['x', 'y', 'z'])]])),
    },
    { config: { subagents: { maxPerMessage: 9 } } },
  )
  const { runs } = await app.play('go')

  for (const cue of cues) {
    const { messages, results } = app.sent(cue)
    expect(results.map(({ text }) => text)).toEqual(cues.map(() => expect.stringContaining('Do not repeat it')))
    expect(messages.at(-1).role).toBe('user')
    expect(messages.at(-1).text).toMatch(new RegExp(`You are now ${byLabel(runs)[cue].id} .*a fork.*\n${cue}$`, 's'))
    for (const { text } of [...app.results(cue), ...app.results(cue, 1)]) expect(text).toContain('cannot fork again')
  }
  expect(cues.filter((cue) => app.results(cue, 2)[0].text.includes('maxPerMessage'))).toHaveLength(1)
  expect(statuses(runs)).toEqual(Array(10).fill('completed'))
})

test('a conversation forks into one beside it, which starts on the note and shares its ids', async () => {
  const app = await stage({ go: [child('first'), fork('rival')], rival: [child('second')] })
  const { key, runs } = await app.play('go')
  const { rival, second } = byLabel(runs)

  expect(runs.map((run) => run.id)).toEqual(['s0', 's1', 's2', 's3'])
  expect(rival).toMatchObject({ kind: 'conversation', depth: 0, fork: { source: key, by: 'agent', note: 'rival' } })
  expect(second.conversation).toBe(rival.key)
  expect((await app.call('overview', {})).conversations.map((one) => one.key).sort()).toEqual([key, rival.key])
  expect(await app.call('reply', { run: rival.key })).toBe('rival done')
  expect(JSON.stringify(await app.history(key))).not.toContain('rival done')
})

test('stopping a conversation stops its forks, their forks and their children', async () => {
  const app = await stage({ go: [fork('rival')], rival: [fork('third'), never], third: [child('deep')], deep: [never] })
  const key = await app.start()
  await app.untilTree(key, ({ runs }) => runs.length === 4 && runs[0].status === 'completed')
  await app.call('stop', { run: key })
  expect(statuses((await app.settled(key)).runs)).toEqual(['completed', 'cancelled', 'cancelled', 'cancelled'])
})

test("a forked conversation spends its source's budget", async () => {
  const spent = gate()
  const costly = { ...call('ls'), usage: { input: 0, output: 40_000, cacheRead: 0, cacheWrite: 0 } }
  const app = await stage({ go: [fork('rival'), costly], rival: [after(spent, costly)] })
  const key = await app.start('go', { budgetUsd: 1 })
  await app.untilTree(key, ({ runs }) => runs[0].status === 'completed')
  spent.open()
  const { runs, requests } = await app.settled(key)
  expect(runs[1]).toMatchObject({ status: 'paused', pause: 'budget' })
  expect(requests).toMatchObject([{ ask: { kind: 'budget' } }])

  await app.call('setBudget', { run: key, usd: 2 })
  expect(statuses((await app.ended(key)).runs)).toEqual(['completed', 'completed'])
})

test("a child forks into numbered siblings, and its parent's wait covers them all", async () => {
  const last = gate()
  const app = await stage({
    go: [child('fix')],
    fix: [fork('by lock')],
    'by lock': [fork('by queue')],
    'by queue': [after(last, 'A queue works.')],
  })
  const key = await app.start()
  await app.untilTree(key, ({ runs }) => statuses(runs).filter((status) => status === 'completed').length === 2)
  expect(app.sent('go', 1)).toBeUndefined()
  last.open()
  const { runs } = await app.settled(key)

  expect(runs.slice(1)).toMatchObject(['fix', 'fix~1', 'fix~2'].map((label) => ({ label, parent: key, depth: 1 })))
  expect(app.results('go')[0].text).toMatch(/fix done.*fix~1.*by lock done.*fix~2.*A queue works/s)
  expect(runs[0].turns).toBe(2)
})

test('cancelling a child cancels its forks', async () => {
  const forked = gate()
  const app = await stage({
    go: [child('fix', { mode: 'background' }), after(forked, call('subagents', { action: 'cancel', ids: ['s1'] }))],
    fix: [fork('rival'), never],
    rival: [never],
  })
  const key = await app.start()
  await app.untilTree(key, ({ runs }) => runs.length === 3)
  forked.open()
  expect(statuses((await app.settled(key)).runs)).toEqual(['completed', 'cancelled', 'cancelled'])
  expect(app.results('go', 1)[0].text).toContain('fix~1')
})

test('a parent forks a finished child and a running one, and neither is disturbed', async () => {
  const [started, forked] = [gate(), gate()]
  const forkOf = (id, message) => call('subagents', { action: 'fork', ids: [id], message })
  const app = await stage({
    go: [
      child('early'),
      forkOf('s1', 'again'),
      child('slow', { mode: 'background' }),
      after(started, forkOf('s3', 'faster')),
    ],
    early: ['Found the leak.'],
    again: [],
    slow: [after(forked, 'Slow but sure.')],
    faster: [],
  })
  const key = await app.start()
  await app.server.until(({ first }) => first.endsWith('slow'))
  started.open()
  await app.server.until(({ last }) => last.includes('faster done'))
  forked.open()
  const { runs } = await app.settled(key)

  expect(runs.slice(1).map(({ label, turns }) => `${label} ${turns}`)).toEqual([
    'early 1',
    'early~1 1',
    'slow 1',
    'slow~1 1',
  ])
  expect(app.sent('again').text).toContain('Found the leak.')
  expect(app.results('go', 1)[0].text).toContain('again done')
  expect(app.results('go', 1)[0].text).not.toContain('Found the leak.')
  expect(await app.call('reports', { run: byLabel(runs).slow.key })).toMatchObject([{ answer: 'Slow but sure.' }])
})

test('a restart makes no fork twice, and the wait still covers it', async () => {
  const restarted = gate()
  const app = await stage({ go: [child('fix')], fix: [fork('rival')], rival: [after(restarted, 'Rival answer.')] })
  const key = await app.start()
  await app.untilTree(key, ({ runs }) => runs[1]?.status === 'completed')
  await app.engine.close()
  restarted.open()

  const second = await connect(app.world)
  await second.call('resume', { run: key })
  expect(statuses((await second.settled(key)).runs)).toEqual(Array(3).fill('completed'))
  expect(app.results('go')[0].text).toMatch(/fix done.*Rival answer/s)
})

test('the command returns only when a forked conversation is done too', async () => {
  skipWithout('sandbox')
  const answered = gate()
  const world = await testWorld({
    script: playbook({
      go: [fork('rival'), () => answered.open() ?? 'Mine is done.'],
      rival: [after(answered, call('ls')), write('rival.txt')],
    }),
    config: { mode: 'auto' },
  })
  expect(await cli(world, ['run', 'go'])).toMatchObject({ code: 0, stdout: expect.stringContaining('Mine is done.') })
  expect(world.read('rival.txt')).toBe('new\n')
})
