import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, test } from 'vitest'
import { STORE_FILE } from '../../src/engine/store/open'
import { cli, cliJson, startCli } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'
import { bash, copiesIn, isolated, lines, scene, write } from '../worktrees/scene'

test('files that were moved in stay and are named, a secret is not copied, and versions in between go', async () => {
  const app = await scene(
    {
      go: [
        bash('mv dist/report.html dist/pages .; cp .env twin.txt; mv .env settings.txt; echo first-try > a.txt'),
        bash('echo last-try > a.txt; echo more >> settings.txt'),
      ],
    },
    {
      files: {
        '.gitignore': 'dist\n.env\n',
        'dist/report.html': 'r',
        'dist/pages/p': 'p',
        '.env': 'A=hush-hush',
        'a.txt': 'a',
      },
    },
  )
  const { key: run, runs } = await app.go()
  const { files, leftAlone } = await app.call('undo', { run, messageId: runs[0].messageId })
  expect([files, leftAlone.map(({ path }) => path)]).toEqual([
    ['a.txt'],
    ['.env', 'pages/p', 'report.html', 'settings.txt', 'twin.txt'],
  ])
  expect(['report.html', 'pages/p', 'a.txt'].map(app.world.read)).toEqual(['r', 'p', 'a'])
  expect(copiesIn(app.world)).toContain('last-try')
  expect(copiesIn(app.world)).not.toMatch(/hush-hush|first-try/)
})

test('a command whose engine was killed is undone from the command line, less the file that the person keeps', async () => {
  const { world, engine } = await scene(
    { go: [bash('echo new > a.txt; rm b.txt; touch begun; sleep 60')] },
    { files: { 'a.txt': 'a', 'b.txt': 'b' } },
  )
  await engine.close()
  const { child, done } = startCli(world, ['run', '#go'])
  await expect.poll(() => existsSync(join(world.project, 'begun')), { timeout: 30_000 }).toBe(true)
  child.kill('SIGKILL')
  await done
  writeFiles(world.project, { mine: 'mine' })
  expect(await cliJson(world, 'undo', '--keep', 'mine')).toMatchObject({
    files: ['a.txt', 'b.txt', 'begun'],
    leftAlone: [{ path: 'mine' }],
  })
  expect(['a.txt', 'b.txt', 'mine'].map(world.read)).toEqual(['a', 'b', 'mine'])
})

test('a save during a command that only reads the file is marked, and a copy outlasts its undo', async () => {
  const app = await scene({ go: [bash('echo b > b.txt; until grep -q mine a.txt; do sleep 0.02; done')] })
  const run = await app.start('#go')
  await expect.poll(() => existsSync(join(app.world.project, 'b.txt')), { timeout: 30_000 }).toBe(true)
  app.put({ 'a.txt': 'mine' })
  await app.settled(run)
  const { unsure, setAside } = await cliJson(app.world, 'undo')
  expect(unsure).toContain('a.txt')
  expect(readFileSync(join(setAside, 'a.txt'), 'utf8')).toBe('mine')
})

test('what the person saves well after a crash is not undone with the command that was cut off', async () => {
  const { world, engine } = await scene({ go: [bash('rm a.txt; sleep 60')] })
  await engine.close()
  const { child, done } = startCli(world, ['run', '#go'])
  await expect.poll(() => existsSync(join(world.project, 'a.txt')), { timeout: 30_000 }).toBe(false)
  child.kill('SIGKILL')
  await done
  const db = new Sqlite(join(world.home, STORE_FILE))
  db.exec(`UPDATE open_changes SET data = json_set(data, '$.aliveAt', data ->> '$.aliveAt' - 60000)`).close()
  writeFiles(world.project, { mine: 'mine' })
  expect((await cli(world, ['undo'])).stderr).toContain('changed after that: mine')
  expect(['a.txt', 'mine'].map(world.read)).toEqual([lines(), 'mine'])
})

test('what another engine edits while a command runs is not the command’s', async () => {
  const app = await scene({
    go: [bash('touch begun; until [ -e b.txt ]; do sleep 0.02; done')],
    other: [write('b.txt', 'b')],
  })
  const run = await app.start('#go')
  await expect.poll(() => existsSync(join(app.world.project, 'begun')), { timeout: 30_000 }).toBe(true)
  const other = await connect(app.world)
  await other.settled(await other.start('#other'))
  const [{ messageId }] = (await app.settled(run)).runs
  expect((await app.call('undo', { run, messageId })).files).toEqual(['begun'])
})

test('work is shown, discarded, brought back, applied around filtered lines, undone and resumed', async () => {
  const app = await scene(
    {
      go: [
        isolated('#child'),
        call('subagents', { action: 'diff', ids: ['s1'] }),
        call('subagents', { action: 'discard', ids: ['s1'] }),
      ],
      child: [bash('sed -i "s/line 9/child/" a.txt; echo notes > out.log; echo patched > node_modules/x.js')],
      more: [bash('cat a.txt')],
    },
    {
      files: {
        'a.txt': lines(),
        '.gitignore': '*.log\nnode_modules\n',
        'node_modules/x.js': 'x',
        '.gitattributes': 'a.txt filter=strip\n',
      },
    },
  )
  const { world, git } = app
  git('config', 'filter.strip.clean', 'sed /^output/d')
  app.put({ 'a.txt': `output 1\n${lines()}` })
  execFileSync('touch', ['-d', '1 minute ago', join(world.project, 'a.txt')])
  git('add', 'a.txt')
  const { key, runs } = await app.go()
  const run = runs[1].key
  expect((await app.results(key))[1].text).toMatch(/s1 changed 1 file.*\+child/s)
  expect([runs[1].worktree.state, existsSync(runs[1].cwd)]).toEqual(['discarded', false])
  const setAside = join(world.home, 'discarded', readdirSync(join(world.home, 'discarded'))[0])
  expect(['out.log', 'node_modules/x.js'].map((name) => readFileSync(join(setAside, name), 'utf8'))).toEqual([
    'notes\n',
    'patched\n',
  ])

  await app.call('cleanUp', {})
  expect(await cli(world, ['apply', 's1', '--bring-back'])).toMatchObject({
    code: 0,
    stdout: 'Applied 1 file.\n  a.txt\n',
  })
  expect(world.read('a.txt')).toBe(`output 1\n${lines({ 9: 'child' })}`)
  await app.call('undo', { run: key, messageId: runs[0].messageId })
  expect((await app.tree(key)).runs[1].worktree.state).toBe('open')
  await app.say(run, '#more')
  expect((await app.results(run)).at(-1).text).toContain('child')
  expect((await app.call('applyWorktree', { run })).files).toEqual(['a.txt'])
})
