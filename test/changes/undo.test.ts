import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  truncateSync,
} from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call, gate } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { bash, copiesIn, isolated, lines, scene, write } from '../worktrees/scene'

/** Every entry below a folder, with its mode and bytes. */
function contents(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => !/(^|\/)\.git(\/|$)/.test(name))
  return Object.fromEntries(
    names.map((name) => {
      const [path, stats] = [join(folder, name), lstatSync(join(folder, name))]
      if (stats.isDirectory()) return [name, `folder ${stats.mode}`]
      return [name, stats.isSymbolicLink() ? readlinkSync(path) : `${stats.mode} ${readFileSync(path, 'hex')}`]
    }),
  )
}

test.each([true, false])(
  'undo covers a background child and spares the person’s file (repository: %s)',
  async (repository) => {
    const later = gate()
    const {
      start,
      settled,
      untilTree,
      put,
      world,
      say,
      server,
      call: ask,
    } = await scene(
      {
        go: [
          call('edit', { path: 'A', old: 'a', new: 'parent' }),
          call('subagent', { task: '#child', mode: 'background' }),
        ],
        child: [() => later.wait.then(() => bash('echo child > B')), write('sub/C', 'c')],
        next: [],
      },
      { files: { A: 'a', B: 'b', D: 'd' }, repository },
    )
    const run = await start('#go')
    const { messageId } = await untilTree(run, ({ runs }) => runs[0].status === 'waiting' && runs[0])
    await expect(ask('undo', { run, messageId })).rejects.toThrow('still at work')
    put({ D: 'person' })
    later.open()
    await settled(run)
    const after = contents(world.project)
    expect(await ask('changeSummary', { run })).toEqual({
      runs: { [run]: 1, [`${run}/s1`]: 2 },
      messages: [{ messageId, files: 3, undone: 0, problems: [] }],
    })

    expect(await ask('undo', { run, messageId })).toEqual({ files: ['A', 'B', 'sub/C'], leftAlone: [] })
    expect([...['A', 'B', 'D'].map(world.read), existsSync(join(world.project, 'sub'))]).toEqual([
      'a',
      'b',
      'person',
      false,
    ])
    expect(await ask('changes', { run, scope: 'conversation' })).toEqual([])
    await say(run, '#next')
    expect(server.requests.at(-1).last).toContain('The person undid earlier changes to: A, B, sub/C')

    await ask('redo', { run, messageId })
    expect(contents(world.project)).toEqual(after)
  },
)

test('what a command did is restored byte for byte, with modes, links, odd names and nested repositories', async () => {
  skipWithout('unixFiles')
  const command = `rm private *dd*; chmod +x run; ln -sf run link; echo x >> crlf; rm swap; mkdir swap; echo in > swap/file
    rmdir empty; mkdir -p made/deep; mv folder moved; echo file > folder; echo changed > nested/file`
  const {
    go,
    git,
    put,
    world,
    call: ask,
  } = await scene(
    { go: [bash(command)] },
    {
      files: {
        private: Buffer.from([0, 255]),
        run: '',
        crlf: 'a\r\n',
        swap: 's',
        'folder/f': 'f',
        '-ödd\t"\n': 'o',
        '.gitattributes': '* text eol=crlf\n',
      },
    },
  )
  chmodSync(join(world.project, 'private'), 0o600)
  chmodSync(join(world.project, 'folder'), 0o700)
  mkdirSync(join(world.project, 'empty'))
  symlinkSync('crlf', join(world.project, 'link'))
  put({ 'nested/file': 'nested' })
  git('init', '-q', 'nested')
  const before = contents(world.project)
  const { key: run, runs } = await go()
  const after = contents(world.project)

  expect((await ask('undo', { run, messageId: runs[0].messageId })).leftAlone).toEqual([])
  expect(contents(world.project)).toEqual(before)
  expect((await ask('redo', { run, messageId: runs[0].messageId })).leftAlone).toEqual([])
  expect(contents(world.project)).toEqual(after)
})

test('the person’s edits, secrets and ignored files are never taken, and a delete removes every copy', async () => {
  const {
    go,
    put,
    world,
    call: ask,
  } = await scene(
    {
      go: [
        bash('echo 1 | tee later between out.log; echo SECRET=new > .env'),
        () => {
          put({ between: 'person\n' })
          return bash('echo 2 >> between; echo "*.log" > .gitignore')
        },
      ],
    },
    { files: { '.gitignore': '*.log\nnotes\n', '.env': 'SECRET=old', notes: 'mine', later: 'the original' } },
  )
  const { key: run, runs } = await go()
  put({ later: 'person' })
  expect(await ask('undo', { run, messageId: runs[0].messageId })).toEqual({
    files: ['.gitignore'],
    leftAlone: [
      { path: '.env', why: 'no copy of it was kept' },
      { path: 'between', why: 'something else changed it in between' },
      { path: 'later', why: 'it has been changed since' },
    ],
  })
  expect(['later', 'between', 'notes', 'out.log'].map(world.read)).toEqual(['person', 'person\n2\n', 'mine', '1\n'])

  expect(copiesIn(world)).toContain('the original')
  expect(copiesIn(world)).not.toContain('SECRET')
  await ask('delete', { run })
  expect(copiesIn(world)).not.toContain('the original')
})

test('each run’s diff shows its own lines, also while a sibling’s command runs', async () => {
  const {
    go,
    world,
    call: ask,
  } = await scene({
    go: [call('subagent', { tasks: [{ task: '#slow' }, { task: '#quick' }] })],
    slow: [
      call('edit', { path: 'a.txt', old: 'line 0', new: 'slow' }),
      bash('touch begun; until [ -e ended ]; do sleep 0.02; done'),
      call('edit', { path: 'a.txt', old: 'line 11', new: 'slow again' }),
    ],
    quick: [
      async () => {
        await expect.poll(() => existsSync(join(world.project, 'begun')), { timeout: 10_000 }).toBe(true)
        return call('edit', { path: 'a.txt', old: 'line 5', new: 'quick' })
      },
      write('ended', 'x'.repeat(210_000)),
    ],
  })
  const { key: run } = await go()
  const added = ({ path, diff, omitted }) => [path, omitted ?? diff.match(/^\+.*/gm)]
  expect((await ask('changes', { run, scope: 'conversation' })).map(({ files }) => files.map(added))).toEqual([
    [
      ['a.txt', ['+slow', '+slow again']],
      ['begun', null],
    ],
    [
      ['a.txt', ['+quick']],
      ['ended', 'large'],
    ],
  ])
})

test('a huge folder is not scanned, which is said, and its commands run and its edits are tracked all the same', async () => {
  const files = Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`data-${n}`, '']))
  const {
    go,
    world,
    call: ask,
  } = await scene({ go: [bash('echo ran > ran'), write('b', 'b')] }, { files, repository: false })
  for (const name of Object.keys(files)) truncateSync(join(world.project, name), 19_000_000)
  const { key: run } = await go()
  expect(world.read('ran')).toBe('ran\n')
  expect((await ask('changeSummary', { run })).messages).toMatchObject([
    { files: 1, problems: [expect.stringMatching(/commands were not tracked.*300 MB/)] },
  ])
})

test('tracking goes on whole after another conversation’s copies were deleted', async () => {
  const {
    go,
    world,
    call: ask,
  } = await scene({
    look: [bash('true')],
    go: [isolated('#look'), bash('echo changed > a.txt')],
  })
  await ask('delete', { run: (await go('#look')).key })
  const { key: run, runs } = await go()
  await ask('undo', { run, messageId: runs[0].messageId })
  expect(world.read('a.txt')).toBe(lines())
})

test('undo does not take a file that a command only brought into view, but takes one that it moved', async () => {
  // `git init` ends the rule that keeps a plain folder's node_modules out.
  const files = { 'from/a.txt': 'a', 'node_modules/own.js': 'mine' }
  const { go, world, call: ask } = await scene({ go: [bash('git init -q; mv from to')] }, { files, repository: false })
  const { key, runs } = await go()
  expect((await ask('undo', { run: key, messageId: runs[0].messageId })).files).toEqual(['from/a.txt', 'to/a.txt'])
  expect(world.read('node_modules/own.js')).toBe('mine')
})
