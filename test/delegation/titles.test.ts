import { expect, test } from 'vitest'
import { cli, cliJson, startCli, testWorld } from '../support/cli'
import { connect, openApp } from '../support/engine'
import { withRemote } from '../support/forge'
import { call, gate } from '../support/model-server'

const titled = (app, run, label) =>
  app.untilTree(run, ({ runs }) => runs.find(({ key }) => key === run).label === label)
const labelOf = async (app, run) => (await app.call('find', { id: run })).label
const charged = (app, run) =>
  app.until(async () =>
    (await app.call('usage', { conversation: run })).byModel.some(({ name }) => name === 'local/cheap'),
  )

test('a conversation and its forks get titles from one small, charged request each', async () => {
  const replies = { payment: '**Title: "Fix <b>double</b> charges."**\nBecause…', lock: 'Use a lock', keys: 'Use keys' }
  const app = await openApp({
    files: { 'a.txt': 'MENTIONED' },
    script: ({ last }) => (last.includes('Split up') ? call('fork', { note: 'Try keys' }) : 'Done.'),
    serverOptions: { title: ({ first }) => replies[/payment|lock|keys/.exec(first)?.[0]] ?? { status: 500 } },
  })
  const { titleRequests } = app.server
  const token = `ghp_${'a1B2'.repeat(9)}`
  const words = `The payment in @a.txt fails with ${token} ${'again '.repeat(999)}`
  const run = await app.start(`${words}\n\n<attached-file name="b">\nATTACHED\n</attached-file>`)
  await titled(app, run, 'Fix <b>double</b> charges')
  const [asked] = titleRequests
  expect(asked).toMatchObject({ model: 'cheap', tools: [], body: { max_tokens: 48 } })
  expect(asked.raw).not.toMatch(/MENTIONED|ATTACHED|ghp_|"thinking"/)
  expect(asked.raw.length).toBeLessThan(2500)

  await app.settled(run)
  const { m, cheap } = app.server.ledger()
  expect((await app.tree(run)).budget.spend).toMatchObject({ output: m.output + cheap.output, estimated: 0 })
  expect((await app.call('usage', {})).byModel).toMatchObject([m, { name: 'local/cheap', ...cheap }])

  const silent = await app.call('fork', { run })
  expect(await labelOf(app, silent)).toBe('Fork of Fix <b>double</b> charges')
  await app.call('send', { run: silent, text: 'Try a lock' })
  await titled(app, silent, 'Use a lock')
  expect(titleRequests[1].text).not.toContain('payment')
  await titled(app, await app.call('fork', { run: silent, note: 'Another lock' }), 'Use a lock (2)')

  const unanswered = await app.call('fork', { run })
  await app.call('send', { run: unanswered, text: 'Split up' })
  await app.untilTree(unanswered, ({ runs, settled }) => settled && runs[1]?.label === 'Use keys')
  expect(await labelOf(app, unanswered)).toBe('Split up')
  await app.call('send', { run: unanswered, text: 'More' })
  await app.settled(unanswered)
  expect(titleRequests).toHaveLength(5)
})

test("the person's own title stays, and no request is made that could get in the work's way", async () => {
  const late = gate()
  const app = await openApp({ serverOptions: { title: () => late.wait.then(() => 'Written') } })
  const { world, server } = app
  const run = await app.start('Tidy up')
  await app.settled(run)
  await app.call('organize', { run, label: 'Mine' })
  late.open()
  await charged(app, run)

  const local = server.provider()
  const free = { ...local, models: [{ id: 'm' }, { id: 'cheap' }] }
  const startWith = async (config, options = {}) => {
    world.writeConfig(config)
    const other = await connect(world)
    const key = await other.start('Tidy up', options)
    await other.settled(key)
    return key
  }
  await startWith({}, { budgetUsd: 0.0001 })
  await startWith({ titles: { enabled: false } })
  await startWith({ providers: { local: free, other: local }, titles: { model: 'other/cheap' } })
  await titled(app, await startWith({ providers: { local: free }, titles: { model: 'local/m' } }), 'Written')
  expect(server.titleRequests.map(({ model }) => model)).toEqual(['cheap', 'm'])
  expect(await labelOf(app, run)).toBe('Mine')
})

test('a title that hangs holds up no command, and after a kill it is charged and not asked for again', async () => {
  let asked = gate()
  const title = () => {
    asked.open()
    return { fault: 'hang' }
  }
  let reply = 'Done.'
  const world = await testWorld({ script: () => asked.wait.then(() => reply), serverOptions: { title } })
  const { code, stdout, stderr } = await cli(world, ['run', 'Tidy up'])
  expect([code, stdout, stderr]).toEqual([0, 'Done.\n', expect.stringMatching(/^completed[^\n]*\n$/)])

  expect((await cliJson(world, 'usage')).byModel.at(-1)).toMatchObject({ name: 'local/cheap', estimated: 1 })

  asked = gate()
  reply = { fault: 'hang' }
  const { child, done } = startCli(world, ['run', 'Clean up'])
  await asked.wait
  child.kill('SIGKILL')
  await done
  reply = 'Done.'
  expect(await cli(world, ['resume'])).toMatchObject({ code: 0 })
  expect(world.server.titleRequests).toHaveLength(2)
  expect((await cliJson(world, 'usage')).byModel.at(-1)).toMatchObject({ name: 'local/cheap', estimated: 2 })
})

test('a title that comes just after the answer is kept, and counted in the totals', async () => {
  const answered = gate()
  const world = await testWorld({ serverOptions: { title: () => answered.wait.then(() => 'Written') } })
  const { child, done } = startCli(world, ['run', 'Tidy up'])
  child.stdout.once('data', answered.open)
  const { stderr } = await done
  const { m, cheap } = world.server.ledger()
  expect(stderr).toContain(`↓${m.output + cheap.output} `)
  expect(await cliJson(world, 'list')).toMatchObject([{ label: 'Written' }])
})

test('a commit message is drafted from the title and the opening of the answer', async () => {
  const long = `The queue now takes a **lock** before it charges, ${'so that '.repeat(4)}no order is paid twice:`
  const answer = `Done!\n\n## Summary\n\n${long}\n\n- queue.ts\n- lock.ts\n\n\`\`\`\ncode here\n\`\`\`\n\nShall I go on?`
  const app = await openApp({
    files: { a: '' },
    script: () => answer,
    serverOptions: { title: () => 'Lock the queue' },
  })
  withRemote(app.world)
  await titled(app, await app.start('an earlier try'), 'Lock the queue')
  const run = await app.start('the queue charges twice')
  await titled(app, run, 'Lock the queue (2)')
  await app.settled(run)
  expect((await app.call('shipDraft', { run })).message).toBe(
    'Lock the queue\n\nThe queue now takes a lock before it charges, so that so that so that so\nthat no order is paid twice:\n\n- queue.ts\n- lock.ts',
  )
})
