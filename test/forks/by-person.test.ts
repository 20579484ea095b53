import { expect, test } from 'vitest'
import { after, bash, byLabel, child, fork, read, stage, together, write } from '../requests/playbook'
import { call, gate } from '../support/model-server'

const rowsOf = async (app, run) => (await app.call('transcript', { run })).messages
const saying = (rows, text) => rows.find(({ message }) => (message.text ?? message.blocks?.[0].text) === text)

async function twoTurns() {
  const app = await stage({ first: [together(call('ls'), call('ls'))], second: [], instead: [] })
  const { key } = await app.play('first')
  await app.call('send', { run: key, text: 'second' })
  await app.settled(key)
  return { app, key, rows: await rowsOf(app, key) }
}

test('a conversation forks at any message into a valid history, and stays as it was', async () => {
  const { app, key, rows } = await twoTurns()
  for (const [index, { id }] of rows.entries()) {
    if (id < saying(rows, 'first').id) continue
    const forked = await app.call('fork', { run: key, at: id, note: 'instead' })
    const { runs } = await app.settled(forked)
    const history = await rowsOf(app, forked)
    const inherited = history.filter((row) => row.run === key)

    expect(runs).toMatchObject([{ id: 's0', status: 'completed', fork: { source: key, by: 'person' } }])
    expect(inherited.slice(0, index + 1)).toEqual(rows.slice(0, index + 1))
    expect(inherited.slice(index + 1).filter(({ message }) => message.role !== 'result')).toEqual([])
    expect(history.slice(inherited.length).map(({ message }) => message.role)).toEqual(['user', 'assistant'])
  }
  expect(await rowsOf(app, key)).toEqual(rows)
})

test('editing a message into a fork leaves out that message and all after it', async () => {
  const { app, key, rows } = await twoTurns()
  const edit = async (text) => {
    await app.settled(await app.call('fork', { run: key, at: saying(rows, text).id, replace: true, note: 'instead' }))
    return app.sent('instead').text
  }
  expect(await edit('second')).toMatch(/first done\ninstead$/)
  expect(await edit('first')).toMatch(/<\/offshoot>\ninstead$/)
})

test('a fork without a note asks the model nothing until the person writes', async () => {
  const { app, key } = await twoTurns()
  const asked = app.server.requests.length
  const forked = await app.call('fork', { run: key })
  expect((await app.settled(forked)).runs[0]).toMatchObject({ label: 'Fork of first', turns: 0 })
  expect(app.server.requests).toHaveLength(asked)

  await app.call('send', { run: forked, text: 'instead' })
  await app.settled(forked)
  expect(app.sent('instead').text).toMatch(/second done\ninstead(\n<offshoot>[^<]*<\/offshoot>)?$/)
})

test('a fork that cannot be made is refused, and nothing is stored', async () => {
  const app = await stage({ go: [child('worker')] })
  const { key, runs } = await app.play('go')
  const foreign = (await rowsOf(app, runs[1].key)).at(-1).id
  for (const at of [foreign, 0, -1, 1_000_000])
    await expect(app.call('fork', { run: key, at })).rejects.toThrow('not part of this conversation')
  await expect(app.call('fork', { run: runs[1].key })).rejects.toThrow('note')
  await expect(app.call('fork', { run: key, note: ' ' })).rejects.toThrow('empty')
  expect((await app.call('usage', {})).runs).toBe(2)
})

test('a fork of a blocked conversation closes the open call, keeps the mode, and is not stopped with its source', async () => {
  const stopped = gate()
  const app = await stage(
    { go: [bash('touch marker')], instead: [after(stopped, 'Still here.')] },
    { config: { mode: 'full' } },
  )
  const { key, requests } = await app.play('go', { mode: 'ask' })
  const forked = await app.call('fork', { run: key, note: 'instead' })
  expect((await app.call('overview', {})).requests).toEqual(requests)
  await app.call('stop', { run: key })
  stopped.open()

  expect(await app.settled(forked)).toMatchObject({ mode: 'ask', runs: [{ status: 'completed' }] })
  expect(app.sent('instead').results).toMatchObject([{ text: expect.stringContaining('Do not repeat it') }])
})

test("the person's fork of a child is a sibling that reports to the parent, quoting the note", async () => {
  const app = await stage({ go: [child('fix', { fork: true })], fix: [], 'Try a lock': ['A lock works.'] })
  const { key, runs } = await app.play('go')
  await app.call('fork', { run: runs[1].key, note: 'Try a lock' })
  const sibling = byLabel((await app.settled(key)).runs)['fix~1']

  expect(sibling).toMatchObject({ parent: key, status: 'completed', fork: { source: runs[1].key, by: 'person' } })
  expect(app.sent('Try a lock').last).toContain('made by the person')
  const { last } = app.server.requests.at(-1)
  expect(last).toMatch(/fix~1.*A lock works/s)
  expect(last).toContain('Try a lock')
})

test('a fork from before an edit cannot overwrite that edit from its older read', async () => {
  const app = await stage(
    { look: [read('a')], change: [write('a', 'from the source\n')], instead: [write('a', 'from the fork\n')] },
    { files: { a: 'old\n' }, config: { mode: 'full' } },
  )
  const { key } = await app.play('look')
  const at = (await app.call('transcript', { run: key })).messages.at(-1).id
  await app.call('send', { run: key, text: 'change' })
  await app.settled(key)
  await app.settled(await app.call('fork', { run: key, at, note: 'instead' }))
  expect(app.world.read('a')).toBe('from the source\n')
})

test.each([
  ['the first', 0, 1],
  ['the middle one', 1, 0],
])('deleting %s of three forked conversations does not widen the mode of the last', async (_, doomed, restricted) => {
  const app = await stage({ go: [fork('middle')], middle: [fork('last')], last: [] })
  const { runs } = await app.play('go', { mode: 'full' })
  await app.call('configure', { run: runs[restricted].key, mode: 'read-only' })
  expect((await app.tree(runs[2].key)).mode).toBe('read-only')
  await app.call('delete', { run: runs[doomed].key })
  expect((await app.tree(runs[2].key)).mode).toBe('read-only')
})

test('a fork from before a compaction has the whole history again', async () => {
  const { app, key, rows } = await twoTurns()
  await app.call('compact', { run: key })
  await app.settled(key)
  expect(await app.history(key)).toContainEqual(expect.objectContaining({ reason: 'compaction' }))
  await app.settled(await app.call('fork', { run: key, at: rows.at(-1).id, note: 'instead' }))
  expect(app.sent('instead').text).toMatch(/first done\nsecond\nsecond done\ninstead(\n<offshoot>[^<]*<\/offshoot>)?$/)
})

test('the person can switch a fork that plan made over to build', async () => {
  const app = await stage({ go: [fork('rival')], rival: [], build: [write('a')] }, { config: { mode: 'auto' } })
  const { key: run } = byLabel((await app.play('go', { agent: 'plan' })).runs).rival
  await app.call('configure', { run, agent: 'build' })
  await app.call('send', { run, text: 'build' })
  await app.settled(run)
  expect(app.results('build')).toMatchObject([{ isError: false }])
})
