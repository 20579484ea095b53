import { once } from 'node:events'
import { existsSync, readdirSync, realpathSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { isQuarantined } from '../../src/system/quarantine'
import { needs } from '../support/needs'
import { skipWithout } from '../support/skip'
import { openWorkshop } from './workshop'

skipWithout('sandbox')

const COMMIT = 'git -c user.name=a -c user.email=a@example.com commit -q'

async function openSandbox(files, options) {
  const shop = openWorkshop(files, options)
  expect(await shop.pool.any().call('sandboxProblem', null)).toBeNull()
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

test.runIf(needs.bubblewrap)('without bubblewrap it says so, and runs nothing unconfined', async () => {
  const { pool, bash, project, home, at } = openWorkshop({}, { env: { PATH: '' } })
  expect(await pool.any().call('sandboxProblem', null)).toContain('needs bubblewrap')
  const result = await bash('touch a', { confinement: { project, writable: [project], home, network: false } })
  expect(result.isError).toBe(true)
  expect(existsSync(at('a'))).toBe(false)
})

test('writes reach the project, but not what grants rights or lies outside', async () => {
  const { bash, succeeding, project, home } = await openSandbox({ '.claude/a': '', 'sub/.codex/a': '' })
  await bash('git init -q; git init -q sub; rm -r sub/.git/hooks')
  const allowed = [
    'touch a',
    `git add a && ${COMMIT} -m a`,
    'touch $TMPDIR/a',
    'mkdir -p $XDG_CACHE_HOME/a',
    'touch ~/a',
  ]
  const forbidden = [
    ...['touch ../a', 'touch .claude/b', 'mv .claude b', 'touch sub/.codex/b'],
    ...['mkdir -p .offshoot && touch .offshoot/a', 'touch .git/hooks/a', 'git config a.b c', 'mv .git b'],
    'mkdir -p sub/.git/hooks && touch sub/.git/hooks/a',
  ]
  expect(await succeeding([...allowed, ...forbidden])).toEqual(allowed)
  expect(existsSync(`${home}/a`)).toBe(false)
  await succeeding(['echo ../b >.git/commondir'])
  expect(existsSync(`${project}/.git/commondir`)).toBe(false)
  expect(readdirSync(project).sort()).toEqual(['.claude', '.git', 'a', 'sub'])
})

test('an absent folder stays forbidden until the last command ends, on any host', async () => {
  const { begin, bash, confined, confinement, project } = await openSandbox({}, { dedicated: () => true })
  await bash('mkfifo go')
  const { outcome } = await begin('echo; read x <go; mkdir -p .offshoot/agents', { confinement })
  await confined('echo >go', {}, 'b')
  expect(await outcome).toMatchObject({ isError: true, text: expect.stringMatching(/\.offshoot.*`unsandboxed`/s) })
  expect(readdirSync(project)).toEqual(['go'])
})

test('read-only commands can use git, even where it tracks a hidden file, and change nothing', async () => {
  const { bash, succeeding } = await openSandbox({ a: 'one', '.env.test': 'A=1' })
  await bash(`git init -q; git add .; ${COMMIT} -m first; echo two >a`)
  const allowed = ['git log | grep first', 'test "$(git status -s)" = " M a"', 'git diff | grep +two']
  expect(
    await succeeding([...allowed, 'touch b', 'echo >a', 'git add a', 'grep A .env.test'], { writable: [] }),
  ).toEqual(allowed)
})

test.for(['project', 'worktree'])('git works around hidden files in a %s, and commits none', async (kind) => {
  const { bash, confined, root, project } = await openSandbox()
  const first = `git init -q; mkdir 'a b'; echo KEY=old | tee .env >'a b/.env.test'; echo one >a; git add .; ${COMMIT} -m a`
  const worktree = `mkdir ../main; cd ../main; ${first}; git worktree add -q ../project`
  await bash(kind === 'project' ? first : worktree)
  await bash('echo KEY=changed >.env; echo KEY=new >.env.local')
  const writable =
    kind === 'project' ? [project] : [project, `${root}/main/.git/worktrees/project`, `${root}/main/.git/objects`]
  const steps = [
    ...['git checkout -q --detach', 'test -z "$(git status -s)"', 'echo two >a', 'git diff --name-only'],
    ...(kind === 'project' ? ['git -c user.name=a -c user.email=a@example.com stash -q', 'git stash pop -q'] : []),
    ...[`${COMMIT} -am b`, 'touch b', 'env -i git add -A', `${COMMIT} -m c`, '! git add -f .env.local 2>/dev/null'],
    '! grep -rs KEY .env* a*',
  ]
  expect((await confined(steps.join(' && '), { writable })).text).toBe('a\n\n[Exit code 0]')
  const after = await bash('git diff --name-only HEAD~2 HEAD; git status -s; git ls-files -v | grep -v ^H; cat .env')
  expect(after.text).toBe('a\nb\n M .env\n?? .env.local\nKEY=changed\n\n[Exit code 0]')
})

test('of the home it sees toolchains, settings of git and what was allowed', async () => {
  const closed = [
    '.bash_history',
    'papers/a',
    '.bashrc',
    'code/other/a',
    '.local/share/app/a',
    'notes/.env',
    '.cargo/credentials.toml',
  ]
  const open = ['.nvm/versions/a', '.cargo/registry/a', '.m2/repository/a', 'go/pkg/mod/a', 'kit/lib/a', 'notes/a']
  const files = Object.fromEntries([...closed, ...open, '../out.txt'].map((path) => [`../home/${path}`, 'text']))
  const { bash, put, home, commandEnv, succeeding } = await openSandbox(files)
  put('../home/dotfiles/git', '[include]\n\tpath = ~/.identity\n')
  put('../home/.identity', '[user]\n\tname = text\n')
  put('../home/.m2/settings.xml', '<password>text</password>')
  symlinkSync('dotfiles/git', `${home}/.gitconfig`)
  await bash('mkdir ~/papers/bin ~/kit/bin ~/.local/bin')
  commandEnv.PATH += `:${home}/papers/bin:${home}/kit/bin:${home}/.local/bin:${home}`
  const reading = (paths) => paths.map((path) => `grep text ~/${path}`)
  const allowed = [...reading(open), 'git config user.name | grep text']
  const forbidden = [...reading([...closed, '../out.txt', '.m2/settings.xml']), 'touch ~/notes/b', 'touch ~/.nvm/b']
  expect(await succeeding([...allowed, ...forbidden], { visible: [`${home}/notes`] })).toEqual(allowed)
})

test('a project that is part of a checkout does not see the rest as deleted', async () => {
  const { bash, project, confinement } = await openSandbox({ 'app/a': '', b: '', '.env': 'KEY=1' })
  await bash(`git init -q; git add .; ${COMMIT} -m a`)
  const cwd = `${project}/app`
  const { text } = await bash('git status -s; grep KEY ../.env', {
    cwd,
    confinement: { ...confinement, project: cwd, writable: [] },
  })
  expect(text).toMatch(/^\(no output\)/)
})

test.runIf(needs.bubblewrap)('a new .mcp.json is set aside, even after a crash', async () => {
  const { confined, begin, confinement, pool, project, at, put } = await openSandbox()
  const files = () => readdirSync(project).filter((name) => name.includes('json'))
  const aside = expect.stringMatching(/^\.mcp\.json\.unapproved/)
  expect((await confined('test ! -e .mcp.json && echo {} >.mcp.json')).isError).toBe(false)
  expect(files()).toEqual([aside])

  const { outcome } = await begin('echo {} >.mcp.json; echo; sleep 600', { confinement })
  expect(isQuarantined(confinement.home, at('.mcp.json'))).toBe(true)
  process.kill(pool.inspect('a').pid, 'SIGKILL')
  await outcome
  await expect.poll(() => isQuarantined(confinement.home, at('.mcp.json'))).toBe(false)
  expect(files()).toEqual([aside, aside])

  put('.mcp.json', '{}')
  expect((await confined('echo >.mcp.json')).isError).toBe(true)
  expect(files()).toContain('.mcp.json')
  put('opencode.json', '{}')
  expect((await confined('echo >opencode.json')).isError).toBe(true)
})

test('a worktree can commit to a repository that is elsewhere', async () => {
  const { bash, succeeding, root, project } = await openSandbox()
  await bash(`git init -q ../main; cd ../main; ${COMMIT} --allow-empty -m a; git worktree add -q ../project`)
  const allowed = [`touch a; git add a; ${COMMIT} -m b`]
  const forbidden = ['git config a.b c', 'touch ../main/.git/hooks/a', 'echo >.git', 'touch ../main/a']
  const writable = [project, `${root}/main/.git`]
  expect(await succeeding([...allowed, ...forbidden], { writable })).toEqual(allowed)
})

test("a planted .git does not open another project's history", async () => {
  const { bash, confined, succeeding } = await openSandbox()
  await bash(`git init -q ../other; cd ../other; ${COMMIT} --allow-empty -m private; git worktree add -q ../second`)
  for (const plant of [
    'echo gitdir: ../other/.git >.git',
    'echo gitdir: ../other/.git/worktrees/second >.git',
    'ln -s ../other/.git .git',
    'mkdir .git; echo ref: refs/heads/a >.git/HEAD; echo ../../other/.git >.git/commondir',
  ]) {
    expect((await confined(plant)).isError).toBe(false)
    expect(await succeeding(['test -d ../other/.git/objects']), plant).toEqual([])
    await bash('rm -r .git')
  }
  await bash('git init -q --separate-git-dir ../apart')
  expect(await succeeding(['git status'])).toEqual(['git status'])
})

test('secrets cannot be read, and templates can', async () => {
  const secrets = ['.env', 'a/b/c/d/e/.env.local', '../home/.ssh/id', '../home/.netrc', '../home/.offshoot/config.json']
  secrets.push('.envrc', 'deploy/Prod.env', 'a/.npmrc', '.flaskenv', '.dev.vars', '.env~', 'prod.env.bak')
  const open = ['.env.example', 'example.env', 'python/.env/activate', '.npmrc']
  const { succeeding, put } = await openSandbox(Object.fromEntries([...secrets, ...open].map((p) => [p, 'text'])))
  put('a/.npmrc', '//registry.example/:_authToken=text-4f9a2c71\nregistry=https://registry.example/')
  put('.npmrc', `//text.example/:_authToken=\${NPM_TOKEN}\nalways-auth=true`)
  const reading = (paths) => paths.map((path) => `grep text ${path}`)
  expect(await succeeding([...reading([...secrets, ...open]), 'mv .env a/'])).toEqual(reading(open))
  if (needs.bubblewrap) expect(await succeeding(['grep ^registry= a/.npmrc'])).toHaveLength(1)
})

test("a run's temp folder lasts between its commands and is its own", async () => {
  const { confined } = await openSandbox()
  await confined('echo kept >$TMPDIR/a')
  expect((await confined('cat $TMPDIR/a')).text).toMatch(/^kept/)
  expect((await confined('cat $TMPDIR/a', {}, 'b')).isError).toBe(true)
})

test.runIf(needs.bubblewrap)('has its own loopback, and never reaches a Unix socket', async () => {
  const { succeeding, at } = await openSandbox()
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

test('in a folder that the person opened, secret files are hidden five levels deep', async () => {
  const [open, secret] = ['../other/a/b/c/d/notes', '../other/a/b/c/d/.env']
  const { succeeding, at } = await openSandbox({ [open]: 'text', [secret]: 'text' })
  const reading = [open, secret].map((path) => `grep text ${path}`)
  expect(await succeeding(reading, { visible: [realpathSync(at('../other'))] })).toEqual([reading[0]])
})

test.runIf(needs.bubblewrap)('two runs can listen on the same port', async () => {
  const { begin, confined, confinement } = await openSandbox()
  const listen = (then) => `ELECTRON_RUN_AS_NODE=1 '${process.execPath}' -e 'net.createServer().listen(4711, ${then})'`
  await begin(listen('() => console.log("up")'), { confinement })
  expect((await confined(listen('process.exit'), {}, 'b')).isError).toBe(false)
  expect((await confined(listen('process.exit'))).text).toContain('EADDRINUSE')
})
