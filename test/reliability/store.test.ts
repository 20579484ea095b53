import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, onTestFinished, test } from 'vitest'
import { heldStream, reportsIn, stage, tasks } from '../delegation/stage'
import { cli, cliJson, startCli, testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call, gate } from '../support/model-server'
import { needs } from '../support/needs'
import { damageTable, integrityOf, storeOf, withSqlite } from './store-file'

const setAside = (world) => readdirSync(world.home).filter((name) => /\.damaged-\d+$/.test(name))
const together = (count, start) => Promise.all(Array.from({ length: count }, (_, index) => start(index)))

async function usedWorld(options?) {
  const world = await testWorld(options)
  const app = await connect(world)
  await app.settled(await app.start('Remember me'))
  await app.engine.close()
  return world
}

test('several commands at once share the very first start', async () => {
  const world = await testWorld()
  const results = await together(6, (index) => cli(world, index % 2 ? ['list'] : ['run', `Job ${index}`]))
  expect(results).toMatchObject(Array(6).fill({ code: 0 }))
  expect(await cliJson(world, 'list')).toMatchObject(Array(3).fill({ status: 'completed' }))
})

test('a held write lock holds up twenty children, says so, and loses nothing', async () => {
  const end = gate()
  const parts = {
    go: [call('subagent', { tasks: tasks(...Array(20).fill('child')) }), 'end'],
    child: () => ({ text: heldStream('first half, ', end.wait, 'second half') }),
  }
  const app = await stage({ parts, config: { subagents: { maxRunning: 20 } } })
  await expect.poll(() => app.requestsOf('child')).toHaveLength(20)
  const other = new Sqlite(storeOf(app.world))
  onTestFinished(() => void other.close())
  other.exec('BEGIN IMMEDIATE')
  end.open()
  const notices = async () => (await app.call('overview', {})).notices
  await expect.poll(notices).toEqual([expect.stringContaining('locked the store')])

  other.exec('COMMIT')
  await app.reaches('s0', 'completed')
  expect(reportsIn(app.requestsOf('go')[1].last)).toEqual(Array(20).fill(expect.stringContaining('second half')))
  expect(await notices()).toEqual([])
})

test.runIf(needs.proc).each(['room is made', 'it is interrupted'])(
  'a full disk holds a command until %s',
  async (end) => {
    const full = gate()
    const world = await testWorld({ script: () => full.wait.then(() => 'The answer') })
    const { child, output, done } = startCli(world, ['run', 'go'])
    await world.server.until(() => true)
    const limitFiles = (bytes) => execFileSync('prlimit', ['--pid', String(child.pid), `--fsize=${bytes}:`])
    limitFiles(0)
    full.open()
    await expect.poll(() => output.stderr).toContain('The disk is full')
    expect(output.stdout).toBe('')

    if (end === 'room is made') {
      limitFiles('unlimited')
      expect(await done).toMatchObject({ code: 0, stdout: 'The answer\n' })
      expect(world.server.requests).toHaveLength(1)
    } else {
      child.kill('SIGINT')
      expect(await done).toMatchObject({ code: 130 })
      expect(await cli(world, ['resume'])).toMatchObject({ code: 0, stdout: 'The answer\n' })
    }
    expect(integrityOf(world)).toBe('ok')
  },
)

test.each([
  ['is no database', (file) => writeFileSync(file, 'Something else entirely.\n'.repeat(400))],
  ['is cut short', (file) => writeFileSync(file, readFileSync(file).subarray(0, 20_000))],
  ['has a bad page', (file) => damageTable(file, 'messages')],
])('a store that %s is set aside once, and work goes on in a new one', async (_, damage) => {
  const world = await usedWorld()
  damage(storeOf(world))
  const damaged = readFileSync(storeOf(world))
  const results = await together(2, () => cli(world, ['run', 'Again']))
  expect(results).toMatchObject(Array(2).fill({ code: 0, stdout: 'ok\n' }))
  const [aside, ...others] = setAside(world)
  expect(others).toEqual([])
  expect(results.map(({ stderr }) => stderr).join()).toContain(aside)
  expect(readFileSync(join(world.home, aside)).equals(damaged)).toBe(true)
  expect(withSqlite(storeOf(world), (sqlite) => sqlite.prepare('SELECT key FROM runs').all())).toHaveLength(2)
})

test('damage that shows only in use ends the command in plain words, and the next start sets the file aside', async () => {
  const world = await usedWorld()
  withSqlite(storeOf(world), (sqlite) => sqlite.exec('CREATE TABLE bulk AS SELECT zeroblob(3000000)'))
  damageTable(storeOf(world), 'usage')
  const first = await cli(world, ['run', 'Again'])
  expect(first).toMatchObject({ code: 2, stderr: expect.stringContaining('is damaged. Start Offshoot again') })
  expect(setAside(world)).toEqual([])
  expect(await cli(world, ['run', 'Again'])).toMatchObject({ code: 0, stderr: expect.stringContaining('.damaged-') })
})

test('a store from a newer version is refused untouched, also by an engine that had it open', async () => {
  const world = await usedWorld()
  const app = await connect(world, { warm: false })
  withSqlite(storeOf(world), (sqlite) => sqlite.pragma('user_version = 99'))
  await expect(app.start()).rejects.toThrow('newer Offshoot')
  await app.engine.close()

  const before = readFileSync(storeOf(world))
  expect(await cli(world, ['run', 'go'])).toMatchObject({ code: 2, stderr: expect.stringContaining('newer Offshoot') })
  expect(readFileSync(storeOf(world)).equals(before)).toBe(true)
  expect(setAside(world)).toEqual([])
})
