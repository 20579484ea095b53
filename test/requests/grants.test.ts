import { execFileSync } from 'node:child_process'
import { copyFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { fixtureOf } from '../reliability/fixture'
import { storeOf, withSqlite } from '../reliability/store-file'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { ALLOW, bash, byLabel, child, children, fork, playbook, read, stage, together, write } from './playbook'

const FOR_CONVERSATION = { kind: 'allow', remember: 'conversation' }
const ALWAYS = { kind: 'allow', remember: 'always' }

const plays = {
  go: [children(['one', 'two', 'other'])],
  one: [bash('touch one')],
  two: [bash('touch two')],
  three: [bash('touch three')],
  other: [bash('mkdir other')],
}
const labelsOf = (requests) => requests.map((request) => request.label)

test('a pattern allowed for a conversation settles the requests that it covers there, and nowhere else', async () => {
  const app = await stage(plays)
  const [key, elsewhere] = [await app.start(), await app.start('three')]
  const { one } = byLabel(await app.cards(key, 3))
  const waiting = await app.cards(elsewhere)
  expect(one.ask.grants).toEqual([{ tool: 'bash', pattern: 'touch *' }])

  await app.answer(one, FOR_CONVERSATION)
  await app.untilTree(key, ({ runs }) => runs.filter((run) => run.status === 'completed').length === 2)
  expect(labelsOf((await app.tree(key)).requests)).toEqual(['other'])
  expect((await app.settled(elsewhere)).requests).toEqual(waiting)
  expect(readdirSync(app.world.project)).toEqual(['one', 'two'])
  expect(await app.call('grants', {})).toMatchObject([{ conversation: key, pattern: 'touch *' }])
})

test('a pattern allowed always settles requests in other engines, outlasts a restart, and asks again once revoked', async () => {
  const app = await stage(plays)
  const second = await connect(app.world)
  const [key, elsewhere] = [await app.start('one'), await second.start('two')]
  await app.cards(elsewhere)
  await app.answer((await app.cards(key))[0], ALWAYS)
  await Promise.all([app.ended(key), app.ended(elsewhere)])
  await app.engine.close()

  await second.settled(await second.start('three'))
  expect(readdirSync(app.world.project)).toEqual(['one', 'three', 'two'])

  const [grant] = await second.call('grants', {})
  await second.call('revokeGrant', { id: grant.id })
  expect((await second.settled(await second.start('three'))).requests).toHaveLength(1)
})

test('a pattern allowed after a restart settles the other requests that it covers', async () => {
  const app = await stage(plays)
  const key = await app.start()
  const { one } = byLabel(await app.cards(key, 3))
  await app.engine.close()

  const second = await connect(app.world)
  await second.answer(one, FOR_CONVERSATION)
  await second.untilTree(key, ({ runs }) => byLabel(runs).one.status === 'completed')
  await expect.poll(async () => labelsOf((await second.tree(key)).requests)).toEqual(['other'])
})

test('allowing once remembers nothing', async () => {
  const app = await stage({ go: [bash('touch one'), bash('touch one')] })
  const { key, requests } = await app.play('go')
  await app.answer(requests[0], ALLOW)
  const again = await app.untilTree(key, (view) => view.requests.find(({ id }) => id !== requests[0].id))
  expect(again.ask).toEqual(requests[0].ask)
})

test('all edits, once allowed, cover descendants but no denied file and no folder that grants rights', async () => {
  const app = await stage(
    {
      go: [write('a.txt'), child('worker')],
      worker: [
        read('a.txt'),
        together(call('edit', { path: 'a.txt', old: 'new', new: 'newer' }), write('b.txt'), write('yarn.lock')),
        write('.offshoot/config.json', '{}'),
      ],
    },
    { config: { permission: { edit: { '*.lock': 'deny' } } } },
  )
  const { key, requests } = await app.play('go')
  await app.answer(requests[0], FOR_CONVERSATION)
  const next = await app.untilTree(key, (view) => view.requests[0])

  expect(next.ask.access.path).toBe(`${app.world.project}/.offshoot/config.json`)
  expect(readdirSync(app.world.project)).toEqual(['a.txt', 'b.txt'])
  expect(app.world.read('a.txt')).toBe('newer\n')
  expect(app.results('worker', 1)[2].text).toMatch(/\*\.lock.*your config|your config.*\*\.lock/)
})

test("a conversation's grant covers the agent's fork of it, and not the person's", async () => {
  const app = await stage({ ...plays, go: [bash('touch one'), fork('two')] })
  const { key, requests } = await app.play('go')
  await app.answer(requests[0], FOR_CONVERSATION)
  await app.ended(key)
  expect(readdirSync(app.world.project)).toEqual(['one', 'two'])

  const forked = await app.call('fork', { run: key, note: 'three' })
  expect((await app.settled(forked)).requests).toHaveLength(1)
})

test('what is always allowed holds in the project and its worktrees, and in no other project', async () => {
  const app = await stage({ ...plays, go: [child('two', { isolation: 'worktree' })] }, { files: { a: '' } })
  const { project, root, env } = app.world
  execFileSync('sh', ['-c', 'git init -q && git add a && git -c user.name=A -c user.email=a@b.test commit -qm a'], {
    cwd: project,
    env,
  })
  const first = await app.play('one')
  await app.answer(first.requests[0], ALWAYS)
  await app.ended(first.key)
  expect(await app.call('grants', {})).toMatchObject([{ project, pattern: 'touch *', active: true }])

  const { runs, requests } = await app.play('go')
  expect(requests).toEqual([])
  expect(readdirSync(byLabel(runs).two.cwd)).toContain('two')
  expect(byLabel(runs).two.cwd).not.toBe(project)

  writeFiles(root, { 'other/a': '' })
  expect((await app.play('three', { project: join(root, 'other') })).requests).toHaveLength(1)
})

test("a project's grant does not follow a subagent into a folder outside it", async () => {
  const app = await stage({ ...plays, go: [bash('touch one'), child('two', { cwd: '../other' })] })
  writeFiles(app.world.root, { 'other/a': '' })
  const { key, requests } = await app.play('go')
  await app.answer(requests[0], ALWAYS)
  const about = (kind) => app.untilTree(key, (view) => view.requests.find(({ ask }) => ask.access.kind === kind))
  await app.answer(await about('directory'), ALLOW)
  await app.answer(await about('command'), ALWAYS)
  await app.ended(key)
  const folders = (await app.call('grants', {})).map(({ folder }) => folder)
  expect(folders).toEqual([null, join(app.world.root, 'other')])
})

test('an exact line stays exact in the store', async () => {
  const app = await stage({ go: [bash('rm -f *.tmp'), bash('rm -f *.tmp'), bash('rm -f a b.tmp')] })
  const { key, requests } = await app.play('go')
  await app.answer(requests[0], ALWAYS)
  const next = await app.untilTree(key, (view) => view.requests.find(({ id }) => id !== requests[0].id))
  expect(next.ask.access.command).toBe('rm -f a b.tmp')
})

test('after an upgrade, grants that reached too far are listed as inactive and allow nothing', async () => {
  const script = playbook({ go: [bash('touch a')] })
  const world = await testWorld({ script })
  copyFileSync(fixtureOf(1), storeOf(world))
  withSqlite(storeOf(world), (sqlite) => {
    const key = sqlite.prepare('SELECT key FROM runs WHERE parent IS NULL').pluck().get()
    const insert = sqlite.prepare('INSERT INTO grants (conversation, tool, pattern) VALUES (?, ?, ?)')
    insert.run(null, 'bash', 'touch *')
    insert.run(null, 'edit', '*')
    insert.run(key, 'bash', 'rm *')
    insert.run(key, 'unsandboxed', 'grep *')
    insert.run(key, 'bash', 'mkdir *')
  })
  const app = await connect(world)
  const grants = await app.call('grants', {})
  expect(grants.map(({ active }) => active)).toEqual([false, false, false, false, true])
  const { requests } = await app.settled(await app.start())
  expect(requests[0].ask.access.command).toBe('touch a')

  await app.call('revokeGrant', { id: grants[0].id })
  expect(await app.call('grants', {})).toEqual(grants.slice(1))
})

test('a stored pattern for a program such as rm allows nothing, even in its own conversation', async () => {
  const app = await stage({ go: [bash('touch one'), bash('rm one')] })
  const { key, requests } = await app.play('go')
  withSqlite(storeOf(app.world), (sqlite) =>
    sqlite.prepare("INSERT INTO grants (conversation, tool, pattern) VALUES (?, 'bash', 'rm *')").run(key),
  )
  await app.answer(requests[0], ALLOW)
  const next = await app.untilTree(key, (view) => view.requests.find(({ id }) => id !== requests[0].id))
  expect(next.ask.access.command).toBe('rm one')
})
