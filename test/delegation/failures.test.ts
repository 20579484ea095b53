import { readdirSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { count, reportsIn, stage, statuses, tasks } from './stage'

/** Runs each part as a child of one call, and gives their reports by name. */
async function reportsOf(app, names, fields = {}) {
  const { text } = await app.lead.use('subagent', { tasks: tasks(...names), ...fields })
  const reports = reportsIn(text)
  const { runs } = await app.tree(app.root)
  for (const [index, name] of names.entries())
    expect(reports[index]).toContain(`[${name}] s${index + 1} ${runs[index + 1].status} `)
  return Object.fromEntries(names.map((name, index) => [name, reports[index]]))
}

test('an empty, cut-off or refused ending is never called success, and keeps its text and changed files', async () => {
  const after = (name, ending) => [{ text: 'Began.', ...call('write', { path: name, content: 'x' }) }, ending]
  const parts = {
    empty: after('empty', { text: [] }),
    thinks: after('thinks', { thinking: 'Hm.' }),
    long: after('long', { text: 'PARTIAL', stop: 'length' }),
    refuses: after('refuses', { text: 'PARTIAL', stop: 'refusal' }),
    loops: after('loops', call('ls')),
    points: [{ text: 'THE-REPORT', ...call('ls') }, 'See above.'],
  }
  const app = await stage({ parts, config: { mode: 'full', subagents: { maxSteps: 3 } } })
  const { points, ...rest } = await reportsOf(app, Object.keys(parts))

  for (const [name, report] of Object.entries(rest))
    expect(report).toMatch(new RegExp(` incomplete [^]*(Began|PARTIAL)[^]*Files changed: ${name}`))
  for (const name of ['long', 'refuses']) expect(rest[name]).toContain('PARTIAL')
  expect(points).toMatch(/ completed [\s\S]*THE-REPORT/)
})

test("one child's failure and another's cancelling keep their siblings' work", async () => {
  const app = await stage({ parts: { denied: { status: 401 } } })
  const result = reportsOf(app, ['say a', 'denied', 'say b', 'stalls', 'say c'])
  await app.untilTree(
    app.root,
    (tree) => statuses(tree).join() === 'waiting,completed,failed,completed,running,completed',
  )
  await app.call('stop', { run: app.key('s4') })

  const reports = await result
  for (const word of ['a', 'b', 'c']) expect(reports[`say ${word}`]).toContain(`\n${word}\n`)
  expect(reports.denied).toMatch(/ failed .*\n.*401/)
  expect(reports.denied).not.toContain(app.server.key)
  expect(reports.stalls).toContain(' cancelled ')
  expect(app.requestsOf('denied')).toHaveLength(1)
})

test('stalled and broken streams are tried a few times and then fail; a slow stream and an open approval are left alone', async () => {
  const faults = ['hang', 'silence', 'pings', 'blank-deltas', 'cut']
  const append = call('bash', { command: 'mktemp ran.XXXX' })
  let stillFailing = true
  async function* drip() {
    for (; stillFailing; await delay(50)) yield 'and '
    yield 'SLOW-END'
  }
  const recovers = [{ text: 'TWICE?', ...append, fault: 'cut' }, { status: 529 }]
  const parts = {
    ...Object.fromEntries(faults.map((fault) => [fault, { text: 'PARTIAL', fault }])),
    slow: () => ({ text: drip() }),
    recovers: [() => recovers.shift() ?? { text: 'TWICE?', ...append }, 'done'],
    asks: [call('write', { path: 'asked', content: 'x' }), 'done'],
  }
  const app = await stage({ parts, config: { permission: { bash: 'allow', edit: 'ask' }, mode: 'full' } })
  await app.lead.asked()
  await app.call('setSetting', { path: ['idleTimeoutSeconds'], value: 0.8 })
  const result = reportsOf(app, Object.keys(parts))
  const approval = await app.request('approval')
  await app.untilTree(app.root, (tree) => count(statuses(tree).join(), 'failed') === faults.length)
  await app.call('setSetting', { path: ['idleTimeoutSeconds'], value: 300 })
  stillFailing = false
  await app.answer(approval, { kind: 'allow' })
  const reports = await result

  for (const fault of faults) {
    expect(reports[fault]).toMatch(/ failed .*\nlocal .+/)
    expect(count(reports[fault], 'PARTIAL')).toBe(fault === 'hang' ? 0 : 1)
    expect(app.requestsOf(fault).length).toBeOneOf([2, 3, 4, 5])
  }
  expect(reports.slow).toMatch(/ completed [\s\S]*SLOW-END/)
  expect(reports.asks).toContain(' completed ')
  expect(count(readdirSync(app.world.project).join(), 'ran.')).toBe(1)
  expect(count(app.requestsOf('recovers').at(-1).text, 'TWICE?')).toBe(1)
}, 60_000)

test('a rate limit is one visible cool-down for all children, which then go a few at a time', async () => {
  const firstWave = Promise.withResolvers()
  let [active, refused] = [0, 0]
  const work = async () => {
    if (active === 2) {
      if (++refused === 10) firstWave.resolve()
      return { status: 429, headers: { 'retry-after': '2' } }
    }
    active++
    await firstWave.promise
    await delay(10)
    active--
    return 'done'
  }
  const app = await stage({ parts: { work } })
  const result = app.lead.use('subagent', { tasks: tasks(...Array(12).fill('work')) })
  const limited = ({ runs }) => runs.filter(({ pause }) => pause === 'rate-limit')
  const tree = await app.untilTree(app.root, (tree) => limited(tree).length === 10 && tree)
  expect(tree.settled).toBe(false)
  expect(app.requestsOf('work')).toHaveLength(12)
  await app.call('stop', { run: limited(tree)[0].key })

  const { text } = await result
  expect([count(text, ' completed '), count(text, ' cancelled ')]).toEqual([11, 1])
  expect(refused).toBeLessThanOrEqual(14)
})

test('malformed calls get a useful error a bounded number of times, and never run', async () => {
  const input = { path: 'marker', content: 'x' }
  const json = JSON.stringify({ name: 'write', arguments: input })
  const ls = { name: 'ls', id: null }
  const endless = {
    xml: `<tool_call>\n${json}\n</tool_call>`,
    bare: json,
    cut: { calls: [{ name: 'write', rawInput: '{"path":"marker","content":"x' }] },
    unknown: call('create_file', input),
    types: call('write', { path: 'marker', content: 7 }),
  }
  const parts = {
    ...endless,
    idless: [{ calls: [ls, ls] }, 'done'],
    example: `Call it so:\n\`\`\`json\n${json}\n\`\`\``,
  }
  const app = await stage({ parts, api: 'openai-completions', config: { mode: 'full' } })
  const reports = await reportsOf(app, Object.keys(parts))

  const hints = {
    xml: /as text/,
    bare: /as text/,
    cut: /JSON/,
    unknown: /Your tools are.*write/,
    types: /string[\s\S]*content/,
  }
  for (const [name, hint] of Object.entries(hints)) {
    expect(reports[name]).toContain(' incomplete ')
    expect(app.requestsOf(name)[1].last).toMatch(hint)
    expect(app.requestsOf(name).length).toBeLessThanOrEqual(10)
  }
  expect(app.requestsOf('idless')[1].results).toHaveLength(2)
  expect(reports.example).toMatch(/ completed .* 1 turn /)
  expect(() => app.world.read('marker')).toThrow()
})
