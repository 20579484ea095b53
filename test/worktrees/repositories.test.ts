import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { bash, isolated, lines, scene, write } from './scene'

const edit = (old, text) => call('edit', { path: 'a.txt', old, new: text })
const crlf = (text) => text.replaceAll('\n', '\r\n')

/** Has an isolated child make these calls in the repository that `prepare` leaves. */
async function work(child, prepare, options?) {
  const app = await scene({ go: [isolated('#child')], child }, options)
  await prepare(app)
  const [conversation, run] = (await app.go()).runs
  return {
    ...app,
    run,
    seen: (await app.results(run.key)).map(({ text }) => text),
    report: (await app.results(conversation.key))[0].text,
    apply: () => app.call('applyWorktree', { run: run.key }),
  }
}

function addSubmodule({ git, world }) {
  const library = join(world.userHome, 'library')
  writeFiles(library, { 'lib.txt': 'library\n' })
  for (const args of ['init -q', 'add .', 'commit -qm Library']) git('-C', library, ...args.split(' '))
  git('-c', 'protocol.file.allow=always', 'submodule', 'add', library, 'vendor/lib')
  git('commit', '-qm', 'Submodule')
}

test('a worktree has the files of submodules, which do not count as work', async () => {
  const { seen, run } = await work([bash('cat vendor/lib/lib.txt; git status --short')], addSubmodule)
  expect([seen[0], run.worktree.state]).toEqual(['library\n\n[Exit code 0]', 'empty'])
})

test('a change inside a submodule keeps the worktree', async () => {
  const { apply, run, world, git } = await work([bash('echo mine > vendor/lib/lib.txt; echo b > b.txt')], addSubmodule)
  expect((await apply()).files).toEqual(['b.txt'])
  expect(readFileSync(join(run.cwd, 'vendor/lib/lib.txt'), 'utf8')).toBe('mine\n')
  expect([world.read('vendor/lib/lib.txt'), git('status', '--short')]).toEqual(['library\n', '?? b.txt'])
})

test.each([
  ['CRLF files under text=auto', crlf, ({ put }) => put({ '.gitattributes': '* text=auto\n' })],
  ['CRLF files under autocrlf=input', crlf, ({ git }) => git('config', 'core.autocrlf', 'input')],
  ['LF files under autocrlf=true', String, ({ git }) => git('config', 'core.autocrlf', 'true')],
])('apply keeps the line endings of %s', async (_, ended, configure) => {
  const { apply, world } = await work([edit('line 9', 'child')], (app) => {
    configure(app)
    app.put({ 'a.txt': ended(lines({ 0: 'person' })) })
  })
  await apply()
  expect(world.read('a.txt')).toBe(ended(lines({ 0: 'person', 9: 'child' })))
})

test('a file under a filter is applied as its content', async () => {
  const { apply, world } = await work([write('a.txt', 'new words\n'), write('b.txt', 'b')], ({ git, put }) => {
    for (const way of ['clean', 'smudge']) git('config', '--global', `filter.rot.${way}`, 'tr a-z n-za-m')
    put({ '.gitattributes': 'a.txt filter=rot\n' })
    git('add', '--renormalize', '.')
    git('add', '.')
    git('commit', '-qm', 'Filter')
  })
  expect((await apply()).files).toEqual(['a.txt', 'b.txt'])
  expect(world.read('a.txt')).toBe('new words\n')
})

test('a merge in progress is left as it is', async () => {
  const { apply, git, seen } = await work([bash('cat a.txt; echo b > b.txt')], ({ git, put }) => {
    for (const side of ['theirs', 'ours']) {
      git('checkout', '-qb', side, 'main')
      put({ 'a.txt': `${side}\n` })
      git('commit', '-qam', side)
    }
    expect(() => git('merge', 'theirs')).toThrow()
  })
  await apply()
  expect([seen[0], git('status', '--short')]).toEqual([expect.stringContaining('======='), 'UU a.txt\n?? b.txt'])
})

test.each(['--assume-unchanged', '--skip-worktree'])('edits to a file marked %s are seen and kept', async (mark) => {
  const { apply, world, seen } = await work([bash('head -1 a.txt'), edit('line 9', 'child')], ({ git, put }) => {
    git('update-index', mark, 'a.txt')
    put({ 'a.txt': lines({ 0: 'person' }) })
  })
  await apply()
  expect([world.read('a.txt'), seen[0]]).toEqual([
    lines({ 0: 'person', 9: 'child' }),
    expect.stringContaining('person'),
  ])
})

test('a sparse checkout stays sparse, while its worktree has every file', async () => {
  const { apply, world, seen } = await work(
    [bash('cat far/b.txt; rm far/gone.txt'), edit('line 9', 'child')],
    ({ git }) => git('sparse-checkout', 'set', '--sparse-index', 'near'),
    { files: { 'a.txt': lines(), 'far/b.txt': 'far\n', 'far/gone.txt': '', 'near/c.txt': 'near\n' } },
  )
  expect((await apply()).files).toEqual(['a.txt', 'far/gone.txt'])
  expect([seen[0], existsSync(join(world.project, 'far'))]).toEqual([expect.stringMatching(/^far/), false])
})

test('apply keeps the permissions of a private file', async () => {
  skipWithout('unixFiles')
  const { apply, world } = await work([edit('line 9', 'child')], ({ world }) =>
    chmodSync(join(world.project, 'a.txt'), 0o600),
  )
  await apply()
  expect(statSync(join(world.project, 'a.txt')).mode & 0o777).toBe(0o600)
})

test('apply swaps files and folders, sets the executable bit and takes odd names', async () => {
  skipWithout('unixFiles')
  const swap = `rm -r a.txt d; mkdir a.txt; echo in > a.txt/in; echo file > d; chmod +x run; echo odd > 'né "w"\n*'`
  const files = { 'a.txt': 'a', 'd/e/f': 'f', run: 'run' }
  const { apply, world } = await work([bash(swap)], () => {}, { files })
  await apply()
  expect(['a.txt/in', 'd', 'né "w"\n*'].map((path) => world.read(path))).toEqual(['in\n', 'file\n', 'odd\n'])
  expect(statSync(join(world.project, 'run')).mode & 0o100).toBe(0o100)
})

test('new work in a folder that was copied in and is ignored keeps the worktree', async () => {
  const { run } = await work(
    [write('out/report.md', 'findings')],
    ({ put }) => put({ '.gitignore': 'out\n', 'out/old': 'old' }),
    { config: { worktree: { copy: ['out'] } } },
  )
  expect(existsSync(run.cwd)).toBe(true)
})

test('an apply whose filter fails changes no file, and can be repeated', async () => {
  const { apply, world, git } = await work([bash('echo new | tee a.txt z.bin')], ({ git, put }) => {
    for (const [name, value] of Object.entries({ clean: 'cat', smudge: 'cat', required: 'true' }))
      git('config', '--global', `filter.big.${name}`, value)
    put({ '.gitattributes': '*.bin filter=big\n', 'z.bin': 'uncommitted' })
  })
  git('config', '--global', 'filter.big.smudge', 'false')
  const refusal = await apply().catch(String)
  expect([world.read('z.bin'), world.read('a.txt')]).toEqual(['uncommitted', lines()])
  expect(refusal).toContain('Nothing was applied')
  git('config', '--global', 'filter.big.smudge', 'cat')
  expect((await apply()).files).toEqual(['a.txt', 'z.bin'])
})

test.runIf(needs.rawFileNames)('a name that is not UTF-8 is refused before anything is applied', async () => {
  const { apply, world } = await work([bash('rm a.txt caf*')], ({ world }) =>
    writeFileSync(Buffer.from(join(world.project, 'café'), 'latin1'), ''),
  )
  await expect(apply()).rejects.toThrow(/Nothing was applied.*not UTF-8/)
  expect(world.read('a.txt')).toBe(lines())
})

test('a linked worktree can be the project', async () => {
  const { go, git, world, call: ask } = await scene({ go: [isolated('#child')], child: [edit('line 9', 'child')] })
  const project = join(world.root, 'linked')
  git('worktree', 'add', '-q', project)
  const { runs } = await go('#go', { project })
  await ask('applyWorktree', { run: runs[1].key })
  expect([readFileSync(join(project, 'a.txt'), 'utf8'), world.read('a.txt')]).toEqual([lines({ 9: 'child' }), lines()])
})
