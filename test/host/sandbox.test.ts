import { once } from 'node:events'
import { existsSync, readdirSync } from 'node:fs'
import { createServer } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { openWorkshop } from './workshop'

const COMMIT = 'git -c user.name=a -c user.email=a@example.com commit -q'

/** On a machine with no sandbox, checks that the host says why and skips the rest of the test. */
async function openSandbox({ skip }, files, options) {
  const shop = openWorkshop(files, options)
  const problem = await shop.pool.any().call('sandboxProblem', null)
  if (problem !== null) {
    expect(problem).toMatch(/bubblewrap|sandbox does not start|no sandbox/)
    skip(problem)
  }
  const { project, home } = shop
  const confinement = { project, writable: [project], home: `${home}/.offshoot`, network: false }
  const confined = (command, changes, run) => shop.bash(command, { run, confinement: { ...confinement, ...changes } })
  /** Those of the commands that succeed in the sandbox. */
  const succeeding = async (commands, changes) => {
    const script = commands.map((command, index) => `if (${command}) >/dev/null 2>&1; then echo ok${index}.; fi`)
    const { text, isError } = await confined(script.join('\n'), changes)
    expect(isError, text).toBe(false)
    return commands.filter((_, index) => text.includes(`ok${index}.`))
  }
  return { ...shop, confinement, confined, succeeding }
}

test.runIf(process.platform === 'linux')('without bubblewrap it says so, and runs nothing unconfined', async () => {
  const { pool, bash, project, home, at } = openWorkshop({}, { env: { PATH: '' } })
  expect(await pool.any().call('sandboxProblem', null)).toContain('needs bubblewrap')
  const result = await bash('touch a', { confinement: { project, writable: [project], home, network: false } })
  expect(result.isError).toBe(true)
  expect(existsSync(at('a'))).toBe(false)
})

test('writes reach the project, but not what grants rights or lies outside', async (context) => {
  const { bash, succeeding, project } = await openSandbox(context, { '.claude/a': '', 'sub/.codex/a': '' })
  await bash('git init -q; git init -q sub; rm -r sub/.git/hooks')
  const allowed = ['touch a', `git add a && ${COMMIT} -m a`, 'touch $TMPDIR/a', 'mkdir -p $XDG_CACHE_HOME/a']
  const forbidden = [
    ...['touch ../a', 'touch ~/a', 'touch .claude/b', 'mv .claude b', 'touch sub/.codex/b', 'echo >.mcp.json'],
    ...['mkdir -p .offshoot && touch .offshoot/a', 'touch .git/hooks/a', 'git config a.b c', 'mv .git b'],
    'mkdir -p sub/.git/hooks && touch sub/.git/hooks/a',
  ]
  expect(await succeeding([...allowed, ...forbidden])).toEqual(allowed)
  await succeeding(['echo ../b >.git/commondir'])
  expect(existsSync(`${project}/.git/commondir`)).toBe(false)
  expect(readdirSync(project).sort()).toEqual(['.claude', '.git', 'a', 'sub'])
})

test('an absent folder stays forbidden until the last command ends, on any host', async (context) => {
  const { begin, bash, confined, confinement, project } = await openSandbox(context, {}, { dedicated: () => true })
  await bash('mkfifo go')
  const { outcome } = await begin('echo; read x <go; mkdir -p .offshoot/agents', { confinement })
  await confined('echo >go', {}, 'b')
  expect(await outcome).toMatchObject({ isError: true, text: expect.stringMatching(/\.offshoot.*`unsandboxed`/s) })
  expect(readdirSync(project)).toEqual(['go'])
})

test('read-only commands can use git, even where it tracks a hidden file, and change nothing', async (context) => {
  const { bash, succeeding } = await openSandbox(context, { a: 'one', '.env.test': 'A=1' })
  await bash(`git init -q; git add .; ${COMMIT} -m first; echo two >a`)
  const allowed = ['git log | grep first', 'test "$(git status -s)" = " M a"', 'git diff | grep +two']
  expect(
    await succeeding([...allowed, 'touch b', 'echo >a', 'git add a', 'grep A .env.test'], { writable: [] }),
  ).toEqual(allowed)
})

test('a worktree can commit to a repository that is elsewhere', async (context) => {
  const { bash, succeeding, root, project } = await openSandbox(context)
  await bash(`git init -q ../main; cd ../main; ${COMMIT} --allow-empty -m a; git worktree add -q ../project`)
  const allowed = [`touch a; git add a; ${COMMIT} -m b`]
  const forbidden = ['git config a.b c', 'touch ../main/.git/hooks/a', 'echo >.git', 'touch ../main/a']
  const writable = [project, `${root}/main/.git`]
  expect(await succeeding([...allowed, ...forbidden], { writable })).toEqual(allowed)
})

test('secrets cannot be read, and templates can', async (context) => {
  const secrets = ['.env', 'a/b/c/d/e/.env.local', '../home/.ssh/id', '../home/.netrc', '../home/.offshoot/config.json']
  const open = ['.env.example', '../home/notes', 'python/.env/activate']
  const { succeeding } = await openSandbox(context, Object.fromEntries([...secrets, ...open].map((p) => [p, 'text'])))
  const reading = (paths) => paths.map((path) => `grep text ${path}`)
  expect(await succeeding([...reading([...secrets, ...open]), 'mv .env a/'])).toEqual(reading(open))
})

test("a run's temp folder lasts between its commands and is its own", async (context) => {
  const { confined } = await openSandbox(context)
  await confined('echo kept >$TMPDIR/a')
  expect((await confined('cat $TMPDIR/a')).text).toMatch(/^kept/)
  expect((await confined('cat $TMPDIR/a', {}, 'b')).isError).toBe(true)
})

test.runIf(process.platform === 'linux')('has its own loopback, and never reaches a Unix socket', async (context) => {
  const { succeeding, at } = await openSandbox(context)
  const servers = [[0, '127.0.0.1'], [at('agent.sock')]].map((address) => createServer().listen(...address))
  onTestFinished(() => servers.forEach((server) => void server.close()))
  await Promise.all(servers.map((server) => once(server, 'listening')))
  const node = (code) => `ELECTRON_RUN_AS_NODE=1 '${process.execPath}' -e '${code}'`
  const tcp = node(`net.connect(${servers[0].address().port}, "127.0.0.1", process.exit)`)
  const unix = node('net.connect("agent.sock", process.exit)')
  const own = node('s = net.createServer().listen(0, () => net.connect(s.address().port, "127.0.0.1", process.exit))')
  const pipes = node('child_process.execSync("true")')
  expect(await succeeding([tcp, unix, own, pipes])).toEqual([own, pipes])
  expect(await succeeding([tcp, unix], { network: true })).toEqual([tcp])
})
