import { existsSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { apply, bash, isolated, lines, scene, write } from './scene'

const edit = (old, text) => call('edit', { path: 'a.txt', old, new: text })

test('apply merges with later edits as plain changes, brings only what is new the next time, and can be undone', async () => {
  skipWithout('unixFiles')
  const {
    go,
    say,
    put,
    git,
    world,
    call: ask,
  } = await scene(
    {
      go: [isolated('#child')],
      child: [edit('line 9', 'child'), bash('rm old.txt; printf "\\0\\1" > tool; chmod +x tool; ln -s a.txt link')],
      more: [edit('line 5', 'more')],
    },
    { files: { 'a.txt': lines(), 'old.txt': 'old\n' } },
  )
  const { key, runs } = await go()
  const run = runs[1].key
  put({ 'a.txt': lines({ 0: 'person' }) })
  const [{ files }] = await ask('changes', { run })
  expect(files.map(({ path, status, summary, omitted }) => [path, status, omitted ?? summary])).toEqual([
    ['a.txt', 'modified', '+1 −1'],
    ['link', 'added', '+1 −0'],
    ['old.txt', 'deleted', '+0 −1'],
    ['tool', 'added', 'binary'],
  ])

  expect(await ask('applyWorktree', { run })).toEqual({ files: ['a.txt', 'link', 'old.txt', 'tool'], conflicts: [] })
  expect(world.read('a.txt')).toBe(lines({ 0: 'person', 9: 'child' }))
  expect([readlinkSync(join(world.project, 'link')), statSync(join(world.project, 'tool')).mode & 0o100]).toEqual([
    'a.txt',
    0o100,
  ])
  expect([git('diff', '--cached'), git('log', '--format=%s'), existsSync(runs[1].cwd)]).toEqual(['', 'First', false])
  expect((await ask('changes', { run }))[0].files).toEqual(files)

  await ask('undo', { run: key, messageId: runs[1].messageId })
  expect([world.read('a.txt'), git('status', '--porcelain')]).toEqual([lines({ 0: 'person' }), 'M a.txt'])
  await ask('redo', { run: key, messageId: runs[1].messageId })

  put({ 'a.txt': lines({ 0: 'person', 9: 'reworded' }) })
  expect(await ask('applyWorktree', { run })).toEqual({ files: [], conflicts: [] })
  await say(run, '#more')
  expect(await ask('applyWorktree', { run })).toEqual({ files: ['a.txt'], conflicts: [] })
  expect(world.read('a.txt')).toBe(lines({ 0: 'person', 5: 'more', 9: 'reworded' }))
})

test('a conflict changes nothing, and goes back to the child until its markers are gone', async () => {
  const {
    go,
    say,
    put,
    world,
    results,
    settled,
    call: ask,
  } = await scene({
    go: [
      isolated('#child'),
      () => {
        put({ 'a.txt': lines({ 3: 'person' }) })
        return apply('s1')
      },
    ],
    child: [edit('line 3', 'child'), write('b.txt', 'b')],
    resolve: [bash("sed -i '/^[<=>]\\{7\\}/d' a.txt")],
  })
  const { key, runs } = await go()
  const run = runs[1].key
  expect((await results(key))[1]).toMatchObject({ isError: true, text: expect.stringMatching(/conflicts .* a\.txt/) })
  expect([world.read('a.txt'), existsSync(join(world.project, 'b.txt'))]).toEqual([lines({ 3: 'person' }), false])

  await ask('sendBack', { run })
  await settled(key)
  expect(readFileSync(join(runs[1].cwd, 'a.txt'), 'utf8')).toMatch(/<{7}.*\nchild\n={7}\nperson\n>{7}/)
  expect(await ask('applyWorktree', { run })).toEqual({ files: [], conflicts: ['a.txt'] })

  await say(run, '#resolve')
  expect(await ask('applyWorktree', { run })).toEqual({ files: ['a.txt', 'b.txt'], conflicts: [] })
  expect(world.read('a.txt')).toBe(lines({ 3: 'child\nperson' }))
})

test('an agent’s apply asks once with the whole diff, about its most guarded file, and a deny on any file holds', async () => {
  const {
    go,
    say,
    world,
    results,
    settled,
    answer,
    call: ask,
  } = await scene({
    go: [call('subagent', { tasks: [{ task: '#guarded' }, { task: '#denied' }], isolation: 'worktree' })],
    guarded: [bash('mkdir -p z/.claude; echo rights > z/.claude/settings.json; echo plain > b.txt')],
    denied: [bash('echo c > c.txt; n=lock; echo x > z.$n')],
    take: [apply('s2'), apply('s1')],
  })
  const { key } = await go()
  world.writeConfig({ mode: 'ask', permission: { edit: { '*.lock': 'deny' } } })
  await ask('configure', { run: key, mode: 'ask' })
  await say(key, '#take')
  const { requests } = await settled(key)
  expect((await results(key)).at(-1).text).toMatch(/Nothing was applied.*z\.lock is denied/)
  expect(requests).toHaveLength(1)
  expect(requests[0].ask).toMatchObject({ why: expect.stringContaining('.claude'), grants: [] })
  expect(requests[0].ask.diff).toMatch(/b\.txt.*\+plain.*settings\.json.*\+rights/s)
  expect(existsSync(join(world.project, 'b.txt'))).toBe(false)

  await answer(requests[0], { kind: 'allow' })
  expect((await settled(key)).requests).toEqual([])
  expect([world.read('b.txt'), existsSync(join(world.project, 'c.txt'))]).toEqual(['plain\n', false])
})

test('apply never overwrites a file that git ignores', async () => {
  const {
    go,
    put,
    world,
    call: ask,
  } = await scene(
    { go: [isolated('#child')], child: [write('.gitignore', ''), write('notes.txt', 'child')] },
    { files: { '.gitignore': 'notes.txt\n' } },
  )
  put({ 'notes.txt': 'private' })
  const { runs } = await go()
  await expect(ask('applyWorktree', { run: runs[1].key })).rejects.toThrow(/in the way of notes\.txt/)
  expect([world.read('notes.txt'), world.read('.gitignore')]).toEqual(['private', 'notes.txt\n'])
})
