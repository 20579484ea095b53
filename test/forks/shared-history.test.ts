import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, test } from 'vitest'
import { PIXEL } from '../extensions/mock-tools.mjs'
import { child, fork, stage } from '../requests/playbook'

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
    expect((await app.settled(run)).runs).toMatchObject([{ status: 'completed' }])
    expect(app.server.requests.at(-1).text).toMatch(/quokka.*And then\?$/s)
    await app.call('delete', { run })
  }
  expect(fromStore(app.world, 'SELECT count(*) FROM messages')).toBe(0)
})

test('search finds what a fork inherited from a deleted source, once', async () => {
  const { app, key, rival, mine } = await family()
  await app.call('delete', { run: key })
  expect(await app.call('search', { text: 'quokka' })).toMatchObject([{ run: expect.toBeOneOf([rival, mine]) }])
})

test('fifty forks of a 20 MB conversation take under 8 KB each', async () => {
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
