import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call, gate } from '../support/model-server'
import { hasSshd } from '../support/needs'
import { skipWithout } from '../support/skip'
import { apply, bash, scene, write } from '../worktrees/scene'
import { configure, eventually, nextDoor, on, processesWith, startSshd } from './far-side'

skipWithout('machines')

const withSshd = test.runIf(hasSshd())

const texts = (results) => results.map(({ text }) => text)
const wordsOf = (output) => output.replace('[Exit code 0]', '').trim().split(/\s+/)

withSshd(
  'a child works over ssh on the project as it stands, without its secrets, and its work is applied',
  async () => {
    const key = 'sk-made-up-0123456789abcdefghij'
    const app = await scene(
      {
        go: [on('box', '#child', { check: 'test -f deps/lib' }), apply('s1'), on('box', '#second')],
        child: [
          call('read', { path: 'draft.txt' }),
          call('edit', { path: 'draft.txt', old: 'draft', new: 'final' }),
          bash(
            'ls -A; git log --oneline | wc -l; echo "$GIVEN $HOME"; pwd; rm old.txt; printf "\\0\\1" > tool; chmod +x tool',
          ),
          call('grep', { pattern: 'fin.l' }),
          bash('seq 30000'),
          ({ messages }) => call('read', { path: messages.at(-1).text.trim().split('\n').at(-1), offset: 29_999 }),
        ],
        second: [bash('cat draft.txt deps/lib')],
      },
      {
        files: {
          'old.txt': 'old\n',
          '.env': 'TOKEN=tracked-secret-value\n',
          'pasted.txt': key,
          '.gitignore': 'deps\n',
        },
      },
    )
    const far = await startSshd(app.world)
    const setup = 'mkdir deps; echo installed > deps/lib; echo ran >> ~/setups'
    await configure(app, {
      machines: { box: { ...far.machine, setup, env: { GIVEN: 'given' } } },
      providers: { local: app.server.provider(), other: { ...app.server.provider(), apiKey: key } },
    })
    app.put({ 'draft.txt': 'draft\n' })

    const { runs } = await app.go()
    expect(runs.map(({ status, reason, machine }) => [status, reason, machine?.name])).toEqual([
      ['completed', null, undefined],
      ['completed', null, 'box'],
      ['completed', null, 'box'],
    ])
    const [, , listing, found, , tail] = texts(await app.results(runs[1].key))
    expect(wordsOf(listing)).toEqual([
      ...['.git', '.gitignore', 'deps', 'draft.txt', 'old.txt'],
      ...['1', 'given', far.home, runs[1].cwd],
    ])
    expect([found, tail]).toEqual(['draft.txt:1:final', expect.stringContaining('30000')])
    expect(app.git('status', '--porcelain').split('\n')).toEqual(['D old.txt', '?? draft.txt', '?? tool'])
    expect(texts(await app.results(runs[2].key))[0]).toMatch(/final\s+installed/)
    expect(readFileSync(join(far.home, 'setups'), 'utf8')).toBe('ran\n')

    const [project] = readdirSync(join(far.base, 'projects'))
    const sent = execFileSync('git', ['cat-file', '--batch', '--batch-all-objects'], {
      cwd: join(far.base, 'projects', project),
      encoding: 'latin1',
    })
    expect(sent).toContain('final')
    expect(sent).not.toMatch(/tracked-secret-value|sk-made-up/)
    await app.engine.close()
    await eventually(() => expect(far.sessions()).toEqual([]))
  },
)

withSshd('a cut loses no finished call and repeats no command, and Stop ends what runs there', async () => {
  const app = await scene({
    go: [on('box', '#child')],
    child: [
      write('kept.txt', 'kept\n'),
      bash('echo half > half.txt; echo ran >> ~/count; sleep 7001'),
      bash('cat kept.txt; ls'),
      bash('sleep 7002'),
    ],
  })
  const far = await startSshd(app.world)
  await configure(app, { machines: { box: far.machine } })
  const key = await app.start('#go')
  await eventually(() => expect(existsSync(join(far.home, 'count'))).toBe(true))
  far.cut()
  await eventually(() => expect(processesWith('sleep\u00007002')).toHaveLength(1))
  expect(processesWith('sleep\u00007001')).toEqual([])
  const child = (await app.tree(key)).runs[1]
  const [, cutOff, after] = texts(await app.results(child.key))
  expect(cutOff).toMatch(/connection to the machine "box" was lost/)
  expect(wordsOf(after)).toEqual(['kept', 'a.txt', 'kept.txt'])
  expect(readFileSync(join(far.home, 'count'), 'utf8')).toBe('ran\n')

  await app.call('stop', { run: child.key })
  await eventually(() => expect(processesWith('sleep\u00007002')).toEqual([]))
  expect(await app.call('applyWorktree', { run: child.key })).toEqual({ files: ['kept.txt'], conflicts: [] })
})

withSshd('each reason why a machine cannot be used is named', async () => {
  const app = await scene({ go: [on('stranger', 'work'), on('nowhere', 'work')] })
  const far = await startSshd(app.world)
  await configure(app, {
    machines: {
      unknown: { ssh: far.sshWith({ known: 'none' }) },
      stranger: { ssh: far.sshWith({ key: 'stranger' }) },
      bare: { ssh: far.sshWith(), node: '/opt/no/node' },
      missing: { command: ['no-such-program'] },
    },
  })
  const checks = (await app.call('doctor', {})).filter(({ name }) => name.startsWith('machine '))
  expect(checks.map(({ status, detail }) => `${status}: ${detail}`)).toEqual([
    expect.stringMatching(/^failed: .*host key of .* is unknown/),
    expect.stringMatching(/^failed: .*refused the log-in/),
    expect.stringMatching(/^failed: .*Node was not found there as "\/opt\/no\/node"/),
    expect.stringMatching(/^failed: .*no-such-program was not found/),
  ])
  expect(existsSync(join(far.home, 'none'))).toBe(false)
  const { key, runs } = await app.go()
  expect(runs[1]).toMatchObject({ status: 'failed', reason: expect.stringContaining('refused the log-in') })
  expect(texts(await app.results(key))[1]).toContain('There is no machine "nowhere". Choose from: unknown,')
})

test('only the first use asks, whatever * allows, and a sandboxed job there has its port forwarded @slow', async () => {
  const far = nextDoor()
  const held = gate()
  const serve = `${far.node} -e "require('http').createServer((_, r) => r.end('hello')).listen(process.env.PORT)"`
  const app = await scene(
    {
      go: [on('box', '#child'), on('box', '#idle')],
      idle: [],
      child: [call('bash', { command: serve, background: true }), () => held.wait.then(() => 'done')],
    },
    { config: { mode: 'auto', permission: { '*': 'allow' }, machines: { box: far.machine } } },
  )
  const key = await app.start('#go')
  const [request] = (await app.settled(key)).requests
  expect(request.ask.access).toMatchObject({ tool: 'machine', subject: 'box' })
  expect(existsSync(far.base)).toBe(false)
  await app.answer(request, { kind: 'allow', remember: 'always' })
  const { run, ports } = await eventually(async () => {
    const [job] = await app.call('jobs', { run: key })
    expect(job.ports).toHaveLength(1)
    return job
  })
  expect(await (await fetch(await app.call('forwardPort', { run, port: ports[0] }))).text()).toBe('hello')
  expect(await app.call('terminals', { run })).toMatchObject([{ background: true }])
  held.open()
  const { runs, requests } = await app.settled(key)
  expect([runs.map(({ status }) => status), requests]).toEqual([['completed', 'completed', 'completed'], []])
})

test('any fills the slots there and here, a child of a child borrows its slot, and a command step runs there @slow', async () => {
  const far = nextDoor()
  const held = gate()
  let working = 0
  const work = async () => {
    working++
    await held.wait
    return 'done'
  }
  const app = await scene(
    {
      go: [call('subagent', { machine: 'any', tasks: [1, 2, 3].map(() => ({ task: '#work' })) })],
      work: [work],
      nest: [on('box', '#middle', { tools: ['*', 'subagent', 'subagents'] })],
      middle: [call('subagent', { task: '#leaf', isolation: 'worktree' }), apply('s2'), bash('cat leaf.txt')],
      steps: [call('workflow', { steps: [{ id: 'where', run: 'echo $HOME', machine: 'box' }] })],
      leaf: [bash('echo $HOME > leaf.txt')],
    },
    {
      config: {
        workflows: { approve: false },
        subagents: { maxRunning: 1 },
        machines: { box: { ...far.machine, slots: 1 } },
      },
    },
  )
  const key = await app.start('#go')
  await eventually(() => expect(working).toBe(2))
  const places = (await app.tree(key)).runs.slice(1).map(({ machine, status }) => machine?.name ?? status)
  expect(places.sort()).toEqual(['box', 'local', 'queued'])
  held.open()
  expect((await app.settled(key)).runs.map(({ status }) => status)).toEqual(Array(4).fill('completed'))

  const { runs } = await app.go('#nest')
  expect(texts(await app.results(runs[1].key))[2]).toContain(far.home)
  expect(texts(await app.results((await app.go('#steps')).key))[0]).toContain(far.home)
})

test('a machine that the native programs do not fit says so, and still runs commands and searches @slow', async () => {
  const far = nextDoor(['PATH=/usr/bin:/bin'])
  const app = await scene(
    {
      go: [on('box', '#child')],
      child: [
        bash('echo needle > b.txt; echo "[$LOCAL_ONLY]"; exit 3'),
        call('grep', { pattern: '(?i)NEEDLE' }),
        call('find', { pattern: '*.txt' }),
      ],
    },
    { config: { machines: { box: far.machine } } },
  )
  app.world.env.LOCAL_ONLY = 'here'
  await app.call('testMachine', { name: 'box' })
  const modules = join(far.base, 'servers', readdirSync(join(far.base, 'servers'))[0], 'node_modules')
  for (const native of ['node-pty/real/prebuilds', '@vscode/ripgrep/rg'])
    rmSync(join(modules, native), { recursive: true })
  await configure(app, { machines: { box: { ...far.machine, slots: 2 } } })

  expect((await app.call('testMachine', { name: 'box' })).lacks.join()).toContain('without a terminal')
  const { runs } = await app.go()
  expect(texts(await app.results(runs[1].key))).toEqual([
    expect.stringMatching(/^\[\]\s.*3/s),
    'b.txt:1:needle',
    'a.txt\nb.txt',
  ])
})

test("a file that a link leads to on a machine is not passed off as this computer's @slow", async () => {
  const far = nextDoor()
  const hooks = { PostToolUse: [{ matcher: 'Write', hooks: [{ type: 'command', command: 'cat >> ~/seen' }] }] }
  const outside = join(far.base, '..', 'outside')
  const app = await scene(
    {
      go: [on('box', '#child')],
      child: [bash(`mkdir ${outside}; ln -s ${outside} out`), write('out/a', 'a'), write('b', 'b')],
    },
    { config: { hooks, machines: { box: far.machine } } },
  )
  const { key, runs } = await app.go()
  const seen = readFileSync(join(app.world.userHome, 'seen'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  expect(seen.map(({ tool_input, tool_response }) => [tool_input.file_path, tool_response.filePath])).toEqual(
    [`box:${outside}/a`, join(runs[1].cwd, 'b')].map((path) => [path, path]),
  )
  expect((await app.results(key))[0].text).toContain(`box:${outside}/a`)
})
