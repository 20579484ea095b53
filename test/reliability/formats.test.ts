import { copyFileSync, existsSync, statSync } from 'node:fs'
import { expect, test } from 'vitest'
import { formatOf, MIGRATIONS, migrate } from '../../src/engine/store/migrations'
import { reportsIn, statuses } from '../delegation/stage'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { FIXTURE_PROJECT, fixtureOf, script, writeFixture } from './fixture'
import { storeOf, withSqlite } from './store-file'

const LATEST = MIGRATIONS.length
const schemaOf = (sqlite) => sqlite.prepare('SELECT name, sql FROM sqlite_schema ORDER BY name').all()

async function worldWith(format) {
  const world = await testWorld({ script })
  copyFileSync(fixtureOf(format), storeOf(world))
  return world
}

test('the latest format has a fixture, so the schema cannot change without a migration', async () => {
  if (process.env.WRITE_FIXTURE) await writeFixture(LATEST)
  const fresh = withSqlite(':memory:', (sqlite) => {
    migrate(sqlite)
    return schemaOf(sqlite)
  })
  expect(withSqlite(storeOf(await worldWith(LATEST)), schemaOf)).toEqual(fresh)
})

test.each(MIGRATIONS.map((_, index) => index + 1))(
  'a store of format %i opens, and its work resumes',
  async (format) => {
    const world = await worldWith(format)
    withSqlite(storeOf(world), (sqlite) =>
      sqlite
        .prepare('UPDATE runs SET project = @to, data = replace(data, @from, @to)')
        .run({ from: FIXTURE_PROJECT, to: world.project }),
    )
    const app = await connect(world)
    const { conversations, requests } = await app.call('overview', {})
    expect(conversations).toMatchObject([{ interrupted: true }])
    expect(await app.call('search', { text: 'marmalade' })).not.toEqual([])
    expect((await app.call('usage', {})).costUsd).toBeGreaterThan(0)

    await app.answer(requests[0], { kind: 'text', text: 'Teal' })
    const tree = await app.untilTree(conversations[0].key, (tree) => tree.runs[0].status === 'completed' && tree)
    expect(new Set(statuses(tree))).toEqual(new Set(['completed']))
    expect(reportsIn(world.server.requests.at(-1).last).join()).toMatch(/marmalade.*Teal/s)
  },
)

test('an upgrade makes a private backup first, and applies all of its steps or none', async () => {
  const world = await worldWith(LATEST)
  const backup = `${storeOf(world)}.format-${LATEST}`
  const upgrade = (...steps) => withSqlite(storeOf(world), (sqlite) => migrate(sqlite, [...MIGRATIONS, ...steps]))
  const look = (file) =>
    withSqlite(file, (sqlite) => ({ format: formatOf(sqlite), runs: sqlite.prepare('SELECT * FROM runs').all() }))
  const before = look(storeOf(world))
  upgrade()
  expect(existsSync(backup)).toBe(false)

  const addColumn = "ALTER TABLE runs ADD colour TEXT DEFAULT 'teal'"
  expect(() => upgrade(addColumn, 'DROP TABLE missing')).toThrow('missing')
  expect(look(storeOf(world))).toEqual(before)

  upgrade(addColumn, "UPDATE runs SET colour = colour || '!'")
  const runs = before.runs.map((run) => ({ ...run, colour: 'teal!' }))
  expect(look(storeOf(world))).toEqual({ format: LATEST + 2, runs })
  expect(look(backup)).toEqual(before)
  expect(statSync(backup).mode & 0o077).toBe(0)
})

test('an upgrade dates an earlier import from its arrival, so that it is not pruned at once', async () => {
  withSqlite(storeOf(await worldWith(1)), (sqlite) => {
    sqlite.exec('UPDATE runs SET updated_at = 1000; UPDATE phases SET at = 5000')
    migrate(sqlite)
    expect(sqlite.prepare("SELECT data ->> 'keptFrom' FROM runs WHERE parent IS NULL").pluck().all()).toEqual([5000])
  })
})
