import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, test } from 'vitest'
import { PIXEL } from '../extensions/mock-tools.mjs'
import { child, children, fork, stage } from '../requests/playbook'
import { call } from '../support/model-server'

function fromStore({ home }, query) {
  const store = new Sqlite(join(home, 'offshoot.db'), { readonly: true })
  try {
    return store.prepare(query).pluck().get()
  } finally {
    store.close()
  }
}

/** A conversation with a fork of each kind. */
async function family() {
  const app = await stage({
    go: [{ text: 'A quokka did it.', ...fork('rival') }, child('briefed', { fork: true })],
    rival: [],
    briefed: [],
    mine: [],
  })
  const { key, runs } = await app.play('go')
  const mine = await app.call('fork', { run: key, note: 'mine' })
  await app.settled(mine)
  return { app, key, rival: runs[1].key, mine }
}

test('inherited messages count once in usage and in search', async () => {
  const { app, key, mine } = await family()
  expect(await app.call('usage', {})).toMatchObject({ runs: 4, ...app.server.ledger().m })
  expect(await app.call('usage', { conversation: mine })).toMatchObject({ runs: 1, ...app.sent('mine').usage })
  expect(await app.call('search', { text: 'quokka' })).toMatchObject([{ run: key }])
})

test('deleting a source leaves its forks whole, and deleting the last of them leaves no message', async () => {
  const { app, key, rival, mine } = await family()
  const grandchild = await app.call('fork', { run: mine })
  const survivors = [rival, grandchild]
  const before = await Promise.all(survivors.map(app.history))
  for (const run of [key, mine]) await app.call('delete', { run })
  expect(await Promise.all(survivors.map(app.history))).toEqual(before)

  for (const run of survivors) {
    await app.call('send', { run, text: 'And then?' })
    expect((await app.settled(run)).runs[0]).toMatchObject({ status: 'completed' })
    expect(app.server.requests.at(-1).text).toMatch(/quokka.*And then\?$/s)
    await app.call('delete', { run })
  }
  expect(fromStore(app.world, 'SELECT count(*) FROM messages')).toBe(0)
})

test("a fork's agent messages its own copies of inherited subagents, also once their source is deleted", async () => {
  const ask = (id) => [call('subagents', { action: 'message', ids: [id], message: 'again' })]
  const app = await stage({
    go: [children(['one', 'two'])],
    one: [],
    two: [],
    again: [],
    later: [],
    s1: ask('s1'),
    s2: ask('s2'),
  })
  const { key, runs } = await app.play('go')
  const first = await app.call('fork', { run: key })
  const second = await app.call('fork', { run: first })
  const third = await app.call('fork', { run: second })
  const tell = async (run, text) => {
    await app.call('send', { run, text })
    await app.settled(run)
  }
  await tell(runs[1].key, 'later')
  const original = await app.history(runs[1].key)

  await tell(first, 's1')
  expect(app.results('s1')[0].text).toMatch(/\[one\] s1 completed.*again done/s)
  expect(app.sent('again').text).toMatch(/one done.*again/s)
  expect(app.sent('again').text).not.toContain('later')
  expect(await app.history(runs[1].key)).toEqual(original)
  expect(await app.call('usage', { conversation: first })).toMatchObject({ runs: 2 })

  const file = join(app.world.root, 'fork.json')
  writeFileSync(file, await app.call('exportRun', { run: first, format: 'json' }))
  const imported = await app.call('importRun', { file })
  expect((await app.tree(imported)).runs.map(({ id }) => id)).toEqual(['s0', 's1', 's2'])
  await app.call('delete', { run: imported })

  await app.call('delete', { run: second })
  expect((await app.call('find', { id: third })).fork.listedUnder).toBe(first)
  for (const run of [key, first]) await app.call('delete', { run })
  await tell(third, 's2')
  expect(app.sent('again').text).toMatch(/two done.*again/s)
  await app.call('delete', { run: third })
  expect(fromStore(app.world, 'SELECT count(*) FROM messages')).toBe(0)
})

test('search finds what a fork inherited from a deleted source, once', async () => {
  const { app, key, rival, mine } = await family()
  await app.call('delete', { run: key })
  expect(await app.call('search', { text: 'quokka' })).toMatchObject([{ run: expect.toBeOneOf([rival, mine]) }])
})

test('fifty forks of a 20 MB conversation take under 8 KB each @slow', async () => {
  const app = await stage({})
  const data = Buffer.concat([Buffer.from(PIXEL, 'base64')], 3_750_000).toString('base64')
  const images = Array(4).fill({ mediaType: 'image/png', data })
  const { key } = await app.play('Look at these', { images })
  const size = () => fromStore(app.world, 'SELECT page_count * page_size FROM pragma_page_count, pragma_page_size')
  const before = size()
  expect(before).toBeGreaterThan(20_000_000)

  const forks = []
  while (forks.length < 50) forks.push(await app.call('fork', { run: key }))
  expect(size() - before).toBeLessThan(50 * 8192)

  await app.call('delete', { run: key })
  expect(size() - before).toBeLessThan(2 * before)
  expect((await app.history(forks.at(-1))).find((message) => message.images).images).toHaveLength(4)
})
