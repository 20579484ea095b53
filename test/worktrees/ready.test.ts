import { execFileSync } from 'node:child_process'
import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { bash, isolated, scene } from './scene'

const printed = ({ text }) => text.replace(/\s*\[Exit code 0\]$/, '')

function link(project, path, target) {
  mkdirSync(dirname(join(project, path)), { recursive: true })
  symlinkSync(target, join(project, path))
}

test('a worktree runs its own code with the project’s packages, environment and hooks, and is told what it lacks', async () => {
  skipWithout('sandbox', 'unixFiles')
  const { go, git, put, world, results, server } = await scene(
    {
      go: [isolated('#child')],
      child: [
        bash(`echo 'module.exports = "child"' > packages/lib/index.js; echo 'who = "child"' > src/mine.py`),
        bash('node packages/app/index.js; env/bin/tool; echo changed > packages/app/node_modules/dep/index.js'),
        bash('git commit -qam Mine || git commit -qam Mine --no-verify; git log --format=%s main..'),
      ],
    },
    {
      files: {
        '.gitignore': 'node_modules\nenv\ndist\n',
        'packages/lib/index.js': 'module.exports = "person"',
        'packages/app/index.js': 'console.log(require("lib"), require("absolute"), require("dep"))',
        'src/mine.py': 'who = "person"',
      },
      config: { mode: 'auto' },
    },
  )
  const { project } = world
  execFileSync('python3', ['-m', 'venv', '--without-pip', 'env'], { cwd: project })
  put({
    'packages/app/node_modules/dep/index.js': 'module.exports = "dep"',
    [`env/lib/${readdirSync(join(project, 'env/lib'))[0]}/site-packages/__editable__.mine.pth`]: `${project}/src\n`,
    'env/bin/tool': `#!${project}/env/bin/python\nimport mine; print(mine.who)\n`,
    '.husky/_/.gitignore': '*',
    '.husky/_/pre-commit': '#!/bin/sh\necho rejected; exit 1\n',
    'dist/built.js': '',
  })
  for (const path of ['env/bin/tool', '.husky/_/pre-commit']) chmodSync(join(project, path), 0o755)
  link(project, 'packages/app/node_modules/lib', '../../lib')
  link(project, 'node_modules/absolute', join(project, 'packages/lib'))
  git('config', 'core.hooksPath', '.husky/_')
  const objects = git('count-objects')

  const { key, runs } = await go()
  const [, ran, committed] = (await results(runs[1].key)).map(printed)
  expect([ran, committed]).toEqual(['child child dep\nchild', 'rejected\nMine'])
  expect([world.read('packages/app/node_modules/dep/index.js'), git('count-objects')]).toEqual([
    'module.exports = "dep"',
    objects,
  ])
  for (const told of [server.requests[2].last, (await results(key))[0].text])
    expect(told).toMatch(/Not copied.*: dist\./)
})

test('git works under a filter whose key is in .git, and under one whose program is missing', async () => {
  const { go, git, put, world, results, ...app } = await scene({
    go: [isolated('#child')],
    none: [bash('true')],
    child: [
      bash(
        'git status --short; cat a.key b.big; echo more >> a.key; git add a.key; git show :a.key; echo last >> a.key',
      ),
      bash('sed -i s/one/child/ c.key; echo new > d.key; git add c.key d.key; git commit -qm Keys'),
    ],
  })
  const rot = 'tr "$(cat "$(git rev-parse --git-dir)/crypt/key")" n-za-m'
  put({ '.git/crypt/key': 'a-z', '.gitattributes': '*.key filter=crypt\n*.big filter=big\n' })
  const configure = (scope, name, program) => {
    for (const [key, value] of Object.entries({ clean: program, smudge: program, required: 'true' }))
      git('config', scope, `filter.${name}.${key}`, value)
  }
  configure('--local', 'crypt', rot)
  configure('--global', 'big', 'rev')
  put({ 'a.key': 'plain\n', 'b.big': 'large\n', 'c.key': 'one\n-\n-\ntwo\n', 'e.key': 'same\n' })
  execFileSync('touch', ['-t', '202001010000', 'a.key', 'b.big', 'c.key', 'e.key'], { cwd: world.project })
  git('add', '.')
  git('commit', '-qm', 'Filters')
  configure('--global', 'big', 'no-such-program')

  const { runs } = await go()
  expect(printed((await results(runs[1].key))[0])).toBe('plain\nlarge\ncynva\nzber')
  expect(runs[1].worktree.summary.paths).toEqual(['a.key', 'c.key', 'd.key'])
  put({ 'c.key': 'one\n-\n-\nperson\n' })
  git('add', 'c.key')
  await app.call('applyWorktree', { run: runs[1].key })
  expect(['a.key', 'c.key', 'd.key'].map(world.read)).toEqual(['plain\nmore\nlast\n', 'child\n-\n-\nperson\n', 'new\n'])

  const branch = await app.start('#none', { branch: {} })
  const { problem } = (await app.settled(branch)).runs[0].worktree
  expect(problem).toMatch(/^Decoding a.key, c.key failed/)
})

test('the model is asked while the worktree is made, and each worktree has ports of its own', async () => {
  const app = await scene({
    go: [call('subagent', { tasks: [{ task: '#child' }, { task: '#child' }], isolation: 'worktree' })],
    child: [bash('echo $PORT $OFFSHOOT_PORT_BASE')],
  })
  const gate = join(app.world.root, 'gate')
  await app.call('setSetting', { path: ['worktree', 'setup'], value: `until [ -e ${gate} ]; do sleep 0.05; done` })
  const key = await app.start('#go')
  const steps = async () => (await app.tree(key)).runs.slice(1).map(({ worktree }) => worktree.preparing)
  await expect.poll(steps, { timeout: 20_000 }).toEqual(Array(2).fill('Running the set-up command'))
  await expect.poll(() => app.server.requests.length).toBe(3)
  writeFiles(app.world.root, { gate: '' })
  const children = (await app.settled(key)).runs.slice(1)
  const ports = await Promise.all(children.map(async (run) => printed((await app.results(run.key))[0])))
  for (const pair of ports) expect(pair).toMatch(/^(\d{5}) \1$/)
  expect(ports[0]).not.toBe(ports[1])
})

test('a later worktree reuses an earlier one’s files, but nothing that either side has changed since', async () => {
  const inode = 'ls -i node_modules/kept/index.js'
  const spoil = `cd node_modules; touch -r spoilt/index.js ../time; echo bad > spoilt/index.js; touch -r ../time spoilt/index.js`
  const {
    go,
    say,
    put,
    world,
    results,
    call: ask,
  } = await scene(
    {
      go: [isolated('#first')],
      first: [bash(`${inode}; echo b > src/a.txt; echo x > src/new.txt; ${spoil}; rm -r lost; mkdir extra`)],
      again: [isolated('#second')],
      second: [
        bash(
          `${inode}; git status --short; ls src node_modules; cat src/a.txt node_modules/*/index.js node_modules/.bin/run`,
        ),
      ],
    },
    { files: { '.gitignore': 'node_modules\n', 'src/a.txt': 'a\n' } },
  )
  const packages = ['kept', 'lost', 'spoilt', 'updated'].map((name) => [`node_modules/${name}/index.js`, 'old\n'])
  put({ ...Object.fromEntries(packages), 'node_modules/.bin/run': `${world.project}/src` })
  const { key, runs } = await go()
  await ask('discardWorktree', { run: runs[1].key })
  put({ 'node_modules/updated/index.js': 'new\n' })

  const second = (await say(key, '#again')).runs[2]
  const words = async (run) => printed((await results(run.key))[0]).split(/\s+/)
  const listing = 'node_modules: kept lost spoilt updated src: a.txt a old old old new'.split(' ')
  expect(await words(second)).toEqual([...(await words(runs[1])), ...listing, `${second.cwd}/src`])

  const spares = join(second.cwd, '../../spares')
  expect(readdirSync(spares)).toHaveLength(1)
  await ask('delete', { run: key })
  expect(readdirSync(spares)).toEqual([])
})

test('MCP servers work in the folder of the run that calls them, and a worktree’s end with its run', async () => {
  const script = join(import.meta.dirname, 'folder-server.mjs')
  const entry = (...args) => ({ command: process.execPath, args, env: { ELECTRON_RUN_AS_NODE: '1' } })
  const both = [call('mcp__mine__where', {}), call('mcp__ours__where', {})]
  const app = await scene(
    { go: [isolated('#child'), ...both], child: [bash('echo broken > server.mjs'), ...both] },
    { files: { 'server.mjs': readFileSync(script, 'utf8') }, config: { mcp: { mine: entry(script) } } },
  )
  const { project, userHome } = app.world
  app.put({ '.mcp.json': JSON.stringify({ ours: entry('server.mjs', `--data=${project}/data`) }) })
  await app.call('setTrust', { project, trusted: true, remember: true })

  const { runs } = await app.go()
  for (const { key, cwd, parent } of runs) {
    const answers = (await app.results(key)).slice(1).map(({ text }) => JSON.parse(text))
    expect(answers).toMatchObject([
      { cwd: userHome, root: cwd },
      { cwd, root: cwd, argument: `--data=${cwd}/data` },
    ])
    for (const { pid } of parent ? answers : [])
      await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow(), 10_000)
  }
})

test.runIf(needs.bubblewrap)(
  'a set-up’s connection and a server that may run the worktree’s code both ask',
  async () => {
    const script = join(import.meta.dirname, 'folder-server.mjs')
    const worktree = { setup: `curl -s --noproxy '' http://127.0.0.1:9/` }
    const app = await scene(
      { go: [isolated('#child')], child: [call('mcp__ours__where', {})] },
      { config: { mode: 'auto', worktree, permission: { 'mcp__ours__*': 'allow' } } },
    )
    const ours = { command: 'env', args: ['ELECTRON_RUN_AS_NODE=1', process.execPath, script] }
    app.put({ '.mcp.json': JSON.stringify({ ours }) })
    await app.call('setTrust', { project: app.world.project, trusted: true, remember: true })
    const key = await app.start('#go')
    for (const kind of ['network', 'command']) {
      const request = await app.untilTree(key, ({ requests }) => requests.find(({ ask }) => ask.access.kind === kind))
      await app.answer(request, { kind: 'deny' })
    }
    const { runs } = await app.untilTree(key, (view) => view.runs[0].endedAt && view)
    expect((await app.results(runs[1].key))[0].text).toContain('denied')
  },
)
