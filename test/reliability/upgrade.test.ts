import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { formatOf } from '../../src/engine/store/migrations'
import { startCli } from '../support/cli'
import { connect } from '../support/engine'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { lines } from '../worktrees/scene'
import { filesOf, IMAGE, makeArchive, releasedWorld } from './released'
import { integrityOf, storeOf, withSqlite } from './store-file'

skipWithout('unixFiles', 'unixPaths')

if (process.env.RELEASED) test('the archive is made anew', () => makeArchive(process.env.RELEASED), 120_000)

/** Format 1 named a person's message by its budget. */
const renamed = (rows) => JSON.parse(JSON.stringify(rows).replaceAll('"budget":', '"messageId":'))

async function expectWhole(app, { keys, runs, usage }) {
  const { conversations } = await app.call('overview', {})
  expect(conversations.map(({ key }) => key).sort()).toEqual(Object.values(keys).sort())
  expect(conversations[0]).toMatchObject({ key: keys.survey, label: 'Pantry', pinned: true, children: 4 })
  for (const [run, messages] of Object.entries(runs))
    expect((await app.call('transcript', { run, limit: 1000 })).messages).toEqual(renamed(messages))
  expect(usage.costUsd).toBeGreaterThan(0)
  const { byOutcome: _, ...totals } = usage
  expect(await app.call('usage', {})).toMatchObject(totals)
}

async function expectUndoable(app, world, { keys: { edits: run }, states }) {
  const { messages } = await app.call('changeSummary', { run })
  const step = async (direction, message, state) => {
    expect((await app.call(direction, { run, messageId: messages[message].messageId })).leftAlone).toEqual([])
    const { 'half.txt': _, ...files } = filesOf(world.project)
    expect(files).toEqual(states[state])
  }
  await step('undo', 1, 1)
  await step('undo', 0, 0)
  // The last of them was undone before the upgrade.
  for (const message of [0, 1, 2]) await step('redo', message, message + 1)
}

test('conversations, settings and an export of version 0.1.0 open whole, and its killed work goes on', async () => {
  const { world, seen } = await releasedWorld()
  const { survey, fork, grants, paused } = seen.keys
  const config = () => readFileSync(join(world.home, 'config.json'), 'utf8')
  const written = config()
  const app = await connect(world)
  await expectWhole(app, seen)
  const found = async (text) => (await app.call('search', { text })).map(({ conversation }) => conversation)
  for (const [text, key] of Object.entries({ marmalade: survey, quince: survey, chutney: fork }))
    expect(await found(text)).toContain(key)

  const say = async (run, text) => {
    await app.call('send', { run, text })
    expect((await app.settled(run)).runs[0].status).toBe('completed')
    return world.server.requests.at(-1)
  }
  const imported = await app.call('importRun', { file: join(world.root, 'export.json'), project: world.project })
  const outline = async (run) => (await app.tree(run)).runs.map(({ kind, status, spend }) => [kind, status, spend])
  expect(await outline(imported)).toEqual(await outline(survey))
  for (const run of [survey, fork, imported]) {
    const { raw, text } = await say(run, '#aside')
    expect([raw.includes(IMAGE.data), text.includes('marmalade')]).toEqual([true, true])
  }

  const agents = await app.call('agents', { project: world.project })
  expect(agents.map(({ name }) => name)).toEqual(expect.arrayContaining(['scout', 'critic']))
  await say(grants, '#forbidden')
  const results = (await app.history(grants)).filter(({ role }) => role === 'result')
  expect(results.map(({ isError }) => Boolean(isError))).toEqual([false, true, false])
  expect(config()).toBe(written)
  await app.call('setSetting', { path: ['subagents', 'maxRunning'], value: 3 })
  expect(config()).toMatch(/\/\/ The model that I use.*\/\* no downloads \*\//s)

  await app.call('resume', { run: paused })
  const { requests } = await app.untilTree(paused, (tree) => tree.runs[1].status === 'completed' && tree)
  expect(requests).toMatchObject([{ ask: { access: { command: 'echo approved >> ../ran' } } }])
  await app.answer(requests[0], { kind: 'allow' })
  await app.untilTree(paused, ({ runs }) => runs.every(({ status }) => status === 'completed'))
  expect(world.read('../ran')).toBe('busy\napproved\n')
})

test('its messages are undone and redone exactly, and its worktrees are shown, applied and discarded', async () => {
  const { world, seen } = await releasedWorld()
  const app = await connect(world)
  const git = (...args) => execFileSync('git', args, { cwd: world.project, env: world.env }).toString().trim()
  await app.call('cleanUp', {})
  await expectUndoable(app, world, seen)
  expect(existsSync(join(world.home, 'changes'))).toBe(false)

  const [, first, second] = (await app.tree(seen.keys.worktrees)).runs
  const [{ files }] = await app.call('changes', { run: first.key })
  expect(files.map(({ path, summary }) => `${path} ${summary}`)).toEqual(['a.txt +2 −2', 'u.sh +1 −0'])
  writeFiles(world.project, { 'a.txt': lines({ 11: 'mine' }) })
  const applied = lines({ 1: 'committed', 6: 'uncommitted', 11: 'mine' })
  await app.call('applyWorktree', { run: first.key })
  expect(filesOf(world.project)).toMatchObject({ 'a.txt': `644 ${applied}`, 'u.sh': '755 untracked\n' })

  for (const { key, worktree } of [first, second]) {
    const { setAside } = await app.call('discardWorktree', { run: key })
    expect([readFileSync(join(setAside, 'out.log'), 'utf8'), existsSync(worktree.path)]).toEqual(['ignored\n', false])
  }
  expect(git('worktree', 'list').split('\n')).toHaveLength(1)
  expect(git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main')

  git('gc', '-q', '--prune=now')
  await app.call('cleanUp', {})
  writeFiles(world.project, { 'a.txt': lines() })
  await app.call('bringBackWorktree', { run: second.key })
  await app.call('applyWorktree', { run: second.key })
  expect(world.read('a.txt')).toBe(lines({ 1: 'committed', 6: 'uncommitted' }))
})

test('kills in the middle of the upgrade lose nothing', async () => {
  const { world, seen } = await releasedWorld()
  const store = storeOf(world)
  /** A trigger holds the upgrade at this write, and fills the log with it so that this shows from outside. */
  const killAt = async (event) => {
    const endless = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n'
    const body = `INSERT INTO prompts VALUES ('filler', zeroblob(20000000)); ${endless};`
    withSqlite(store, (sqlite) => sqlite.exec(`CREATE TRIGGER hold ${event} BEGIN ${body} END`))
    const { child, done } = startCli(world, ['list'])
    await expect.poll(() => statSync(`${store}-wal`).size, { timeout: 30_000 }).toBeGreaterThan(2_000_000)
    child.kill('SIGKILL')
    await done
    return withSqlite(store, (sqlite) => formatOf(sqlite.exec('DROP TRIGGER hold')))
  }
  expect(await killAt('AFTER UPDATE ON search_progress')).toBe(1)
  // The copies for Undo are taken over after the store.
  expect(await killAt('AFTER UPDATE ON file_changes')).toBe(2)

  const app = await connect(world)
  await expectWhole(app, seen)
  await expectUndoable(app, world, seen)
  expect(integrityOf(world)).toBe('ok')
})
