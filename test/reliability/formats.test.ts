import { copyFileSync, existsSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { formatOf, MIGRATIONS, migrate } from '../../src/engine/store/migrations'
import { reportsIn, statuses } from '../delegation/stage'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { needs } from '../support/needs'
import { FIXTURE_PROJECT, fixtureOf, script, writeFixture } from './fixture'
import { replaceInStore, storeOf, withSqlite } from './store-file'

const LATEST = MIGRATIONS.length
const schemaOf = (sqlite) => sqlite.prepare('SELECT name, sql FROM sqlite_schema ORDER BY name').all()

async function worldWith(format) {
  const world = await testWorld({ script })
  copyFileSync(fixtureOf(format), storeOf(world))
  return world
}

const moveIntoProject = (world) => replaceInStore(storeOf(world), FIXTURE_PROJECT, world.project)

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
    moveIntoProject(world)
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

// Made by version 0.1.0. A first message wrote a file for $0.60. A second, with a budget of $1, spent $1.50 and left its
// child paused. A third, sent at that pause, spent $0.15 on a budget of its own.
const paused = (name) => join(import.meta.dirname, 'fixtures', `paused-${name}`)
const finishing = () => ({ text: 'Done.', usage: { output: 10_000 } })

test('a tree that format 1 paused has one budget for its stretch of work, and an undo for each message', async () => {
  const world = await testWorld({ script: finishing })
  copyFileSync(paused('format-1.db'), storeOf(world))
  moveIntoProject(world)
  const app = await connect(world)
  const [{ key }] = (await app.call('overview', {})).conversations
  await app.call('resume', { run: key })
  expect(await app.settled(key)).toMatchObject({
    budget: { limitUsd: 1, spend: { costUsd: expect.closeTo(1.65), output: 110_000, estimated: 0 } },
    requests: [{ ask: { kind: 'budget', exceeded: 'usd' } }],
  })
  expect(world.server.requests).toEqual([])
  const [{ messageId }] = (await app.history(key)).filter(({ source }) => source === 'person')
  expect((await app.call('changeSummary', { run: key })).messages).toMatchObject([{ messageId, files: 1 }])

  await app.call('setBudget', { run: key, usd: 4 })
  const tree = await app.settled(key)
  expect(statuses(tree)).toEqual(['completed', 'completed'])
  expect(tree.budget.spend.costUsd).toBeCloseTo(1.95)
})

test('its export opens with all that it cost, and a message goes on from there', async () => {
  const world = await testWorld({ script: finishing })
  const app = await connect(world)
  const key = await app.call('importRun', { file: paused('export-1.json'), project: world.project })
  expect((await app.tree(key)).budget.spend.costUsd).toBeCloseTo(2.25)
  await app.call('send', { run: key, text: 'Go on' })
  const { runs, budget } = await app.settled(key)
  expect(runs[0].status).toBe('completed')
  expect(budget.spend.costUsd).toBeCloseTo(0.15)
})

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
  if (needs.unixFiles) expect(statSync(backup).mode & 0o077).toBe(0)
})

test('an upgrade dates an earlier import from its arrival, so that it is not pruned at once', async () => {
  withSqlite(storeOf(await worldWith(1)), (sqlite) => {
    sqlite.exec('UPDATE runs SET updated_at = 1000; UPDATE phases SET at = 5000')
    migrate(sqlite)
    expect(sqlite.prepare("SELECT data ->> 'keptFrom' FROM runs WHERE parent IS NULL").pluck().all()).toEqual([5000])
  })
})
