import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { apply, bash, isolated, lines, scene, write } from './scene'

test('a worktree starts from the current commit with uncommitted work, and leaves index, branch and stash alone', async () => {
  const { go, git, put, world, results } = await scene(
    { go: [isolated('#child')], child: [bash('echo new > made.txt; git rev-parse HEAD')] },
    {
      files: { 'a.txt': 'a', 'gone.txt': 'x', '.gitignore': 'node_modules/\n' },
      config: { worktree: { setup: 'echo 1 > ready' } },
    },
  )
  git('checkout', '-qb', 'feature')
  git('commit', '-qm', 'Second', '--allow-empty')
  put({ 'a.txt': 'stashed' })
  git('stash', '-q')
  put({ 'a.txt': 'staged' })
  git('add', 'a.txt')
  git('rm', '-q', 'gone.txt')
  put({ 'a.txt': 'unstaged', '-ödd "name"\n.txt': 'odd', '.env': 'SECRET=1', 'node_modules/p/index.js': 'p' })
  const state = () => [readFileSync(join(world.project, '.git/index')), git('branch', '-vv'), git('stash', 'list')]
  const before = state()

  const { key, runs } = await go()
  const { cwd: root, worktree } = runs[1]
  expect(state()).toEqual(before)
  expect(root.startsWith(world.project) || root.startsWith(world.home)).toBe(false)
  expect(git('worktree', 'list')).toContain(root)
  expect((await results(runs[1].key))[0].text).toContain(git('rev-parse', 'HEAD'))
  expect(readdirSync(root).sort()).toEqual([
    '-ödd "name"\n.txt',
    '.git',
    '.gitignore',
    'a.txt',
    'made.txt',
    'node_modules',
    'ready',
  ])
  expect(readFileSync(join(root, 'a.txt'), 'utf8')).toBe('unstaged')
  expect(statSync(join(root, 'node_modules/p/index.js')).nlink).toBe(1)
  expect(worktree.summary).toEqual({ files: 1, added: 1, removed: 0, paths: ['made.txt'] })
  expect((await results(key))[0].text).toContain(`${root}: 1 file changed, +1 −0 (made.txt)`)
  expect(existsSync(join(world.project, 'made.txt'))).toBe(false)
})

test('in the sandbox a child can commit, but reaches neither the files nor the refs of the project', async () => {
  skipWithout('sandbox')
  const {
    go,
    git,
    world,
    results,
    settled,
    answer,
    call: ask,
  } = await scene(
    {
      go: [isolated('#child')],
      child: [
        bash('echo b > b.txt && git add b.txt && git commit -qm Mine && git log --format=%s'),
        () => bash(`git update-ref refs/heads/main HEAD; echo x > ${world.project}/a.txt`),
        () => write(`${world.project}/a.txt`, 'x'),
      ],
    },
    { config: { mode: 'auto' } },
  )
  const { key, runs } = await go()
  for (let view = await settled(key); view.requests.length; view = await settled(key))
    await answer(view.requests[0], { kind: 'deny' })
  const [committed, ...outside] = await results(runs[1].key)
  expect(committed.text).toMatch(/^Mine\s+First\s+\[Exit code 0/)
  expect(outside.map(({ isError }) => isError)).toEqual([true, true])
  expect([world.read('a.txt'), git('log', '--format=%s')]).toEqual([lines(), 'First'])
  expect(await ask('applyWorktree', { run: runs[1].key })).toEqual({ files: ['b.txt'], conflicts: [] })
})

test('only a worktree that is provably clean is removed without the person’s word', async () => {
  const tasks = ['#idle', '#untracked', '#broken', '#ignored'].map((task) => ({ task }))
  const {
    go,
    git,
    call: ask,
    results,
  } = await scene(
    {
      go: [call('subagent', { tasks, isolation: 'worktree' })],
      idle: [],
      untracked: [write('new.txt', 'work')],
      broken: [bash('echo work > new.txt; echo damaged > "$(git rev-parse --git-dir)/index"')],
      ignored: [write('out/report.txt', 'work')],
    },
    { files: { '.gitignore': 'out/\n' } },
  )
  const { key, runs } = await go()
  const [, idle, untracked, broken, ignored] = runs
  expect(runs.slice(1).map(({ cwd }) => existsSync(cwd))).toEqual([false, true, true, true])
  expect([idle.worktree.state, broken.worktree.state, ignored.worktree.state]).toEqual(['empty', 'open', 'open'])
  expect((await results(key))[0].text).toMatch(new RegExp(`${broken.cwd}.*could not be checked`))

  await expect(ask('delete', { run: key })).rejects.toThrow(new RegExp(`${untracked.cwd}.*${broken.cwd}`))
  expect(readFileSync(join(broken.cwd, 'new.txt'), 'utf8')).toBe('work\n')
  for (const run of [untracked, broken]) await ask('discardWorktree', { run: run.key })
  await ask('delete', { run: key })
  expect(runs.slice(1).some(({ cwd }) => existsSync(cwd))).toBe(false)
  expect([git('worktree', 'list').split('\n').length, git('for-each-ref', 'refs/offshoot')]).toEqual([1, ''])
})

test('a fork of a run that edited files gets its own worktree, and cannot write its source’s', async () => {
  skipWithout('sandbox')
  let source = ''
  const {
    go,
    world,
    results,
    settled,
    answer,
    call: ask,
  } = await scene(
    {
      go: [isolated('#child')],
      child: [write('first.txt', '1'), call('fork', { note: '#rival' }), write('own.txt', 'child')],
      rival: [
        write('own.txt', 'rival'),
        ({ first }) => {
          source = /Working directory: (.*)/.exec(first)[1]
          return write(`${source}/first.txt`, 'overwritten')
        },
      ],
    },
    { config: { mode: 'auto' } },
  )
  const { key } = await go()
  for (const request of (await settled(key)).requests) await answer(request, { kind: 'deny' })
  const [, child, rival] = (await settled(key)).runs
  expect(source).toBe(child.cwd)
  expect((await results(rival.key)).at(-1).isError).toBe(true)
  expect(['first.txt', 'own.txt'].map((name) => readFileSync(join(child.cwd, name), 'utf8'))).toEqual(['1', 'child'])

  await ask('applyWorktree', { run: rival.key })
  expect([world.read('first.txt'), world.read('own.txt')]).toEqual(['1', 'rival'])
})

test('it works in a subfolder of a repository without commits, and is refused outside a repository', async () => {
  const { go, git, world, results } = await scene(
    { go: [isolated('#child'), apply('s1')], child: [bash('cat a.txt ../top.txt > both.txt')] },
    { files: { 'app/a.txt': 'a', 'top.txt': 'top' }, repository: false },
  )
  const project = join(world.project, 'app')
  const refused = await go('#go', { project })
  expect(refused.runs).toHaveLength(1)
  expect((await results(refused.key))[0].text).toMatch(/needs a git repository.*not in one/)

  git('init', '-q')
  await go('#go', { project })
  expect(world.read('app/both.txt')).toBe('atop')
  expect(git('status', '--porcelain')).toBe('?? app/\n?? top.txt')
})

test('a failed set-up is told to the child and its parent', async () => {
  const { go, results, server } = await scene(
    { go: [isolated('#child')], child: [bash('true')] },
    { config: { worktree: { setup: 'echo no network; exit 3', copy: ['../elsewhere'] } } },
  )
  const { key } = await go()
  const told = /inside the project.*set-up command.*no network/s
  expect(server.requests[2].last).toMatch(told)
  expect((await results(key))[0].text).toMatch(told)
})

test('no program that the repository configures is run', async () => {
  skipWithout('unixFiles')
  const { go, git, put, world } = await scene(
    {
      go: [
        isolated('#child'),
        () => {
          put({ 'a.txt': lines({ 0: 'mine' }) })
          return apply('s1')
        },
        bash('touch c.txt'),
      ],
      child: [call('edit', { path: 'a.txt', old: 'line 9', new: 'theirs' })],
    },
    { files: { 'a.txt': lines(), '.gitattributes': '* filter=own merge=own diff=own\n' } },
  )
  const [program, ran] = [join(world.root, 'program'), join(world.root, 'ran')]
  writeFileSync(program, `#!/bin/sh\necho "$0 $*" >> ${ran}\n`, { mode: 0o755 })
  mkdirSync(join(world.project, '.git/hooks'), { recursive: true })
  for (const hook of ['post-checkout', 'post-index-change', 'reference-transaction'])
    symlinkSync(program, join(world.project, '.git/hooks', hook))
  const names = ['core.fsmonitor', 'filter.own.clean', 'filter.own.smudge', 'merge.own.driver', 'diff.own.textconv']
  for (const name of names) git('config', name, program)
  git('config', 'filter.own.required', 'true')

  await go()
  expect(world.read('a.txt')).toBe(lines({ 0: 'mine', 9: 'theirs' }))
  expect(existsSync(ran)).toBe(false)
})

test('a deletion that is refused for unapplied work stops nothing', async () => {
  const app = await scene({ go: [isolated('#child'), { fault: 'hang' }], child: [write('new.txt', 'work')] })
  const key = await app.start('#go')
  await app.server.until(({ last }) => last.includes('<report>'))
  await expect(app.call('delete', { run: key })).rejects.toThrow('Nothing was deleted')
  expect((await app.tree(key)).runs[0].endedAt).toBeNull()
})
