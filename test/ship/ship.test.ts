import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { cli, cliJson, testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { startForge, withRemote } from '../support/forge'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'

/** The model runs what a message has in «», once. */
function script({ messages }) {
  const since = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
  const said = since.flatMap(({ role, text }) => (role === 'user' ? text : [])).join('\n')
  const command = said.includes('Resolve the conflicts') ? 'echo both > a.txt' : /«(.*)»/s.exec(said)?.[1]
  return command ? call('bash', { command }) : 'Done.'
}

async function project(files = {}) {
  const world = await testWorld({ script, config: { mode: 'full' }, files: { 'a.txt': 'one\n', ...files } })
  return { world, ...withRemote(world) }
}

async function open(world) {
  const app = await connect(world)
  const rest = async (run) => (await app.settled(run)).runs.find(({ key }) => key === run)
  return {
    ...app,
    rest,
    go: async (command, branch?) => rest(await app.start(`«${command}»`, { branch })),
    say: (run, command) => app.call('send', { run, text: `«${command}»` }).then(() => rest(run)),
  }
}

function hook(folder, name, body) {
  writeFiles(folder, { [name]: `#!/bin/sh\n${body}\n` })
  chmodSync(join(folder, name), 0o755)
}

const read = (folder, name) => readFileSync(join(folder, name), 'utf8')

test('two conversations ship separate branches at once from the command line, and the checkout is untouched', async () => {
  const { world, git, remote } = await project({ 'notes.txt': 'private notes\n' })
  const forge = await startForge(world, git)
  onTestFinished(forge.close)
  writeFiles(world.project, { 'a.txt': 'mine\n' })
  git('add', 'a.txt')
  const names = ['fix/one', 'two$(id);x']
  const message = '--amend $(id) `id`\n\n# kept'
  await Promise.all(names.map((name, n) => cli(world, ['run', '--branch', name, `«echo ${n} > new${n}.txt»`])))
  const app = await open(world)
  const { conversations } = await app.call('overview', {})
  const keys = names.map((name) => conversations.find(({ branch }) => branch.name === name).key)
  const opened = await Promise.all(
    keys.map(async (key) => {
      expect(await cli(world, ['commit', key, '-m', message])).toMatchObject({ code: 0, stderr: '' })
      return cliJson(world, 'pr', key, '--title', '--web', '--draft')
    }),
  )
  for (const [n, name] of names.entries()) {
    expect(remote('diff', '--name-only', 'main', name)).toBe(`new${n}.txt`)
    expect(remote('log', '-1', '--format=%an %B', name)).toBe(`Tester ${message}`)
    const pull = forge.pulls[opened[n].url.split('/').at(-1) - 1]
    expect(pull).toMatchObject({ headRefName: name, baseRefName: 'main', title: '--web', draft: true })
  }
  expect([git('status', '--short'), git('branch', '--show-current')]).toEqual(['M  a.txt', 'main'])

  const [run] = keys
  expect((await app.call('openPullRequest', { run })).url).toBe(opened[0].url)
  const { checks, comments } = await app.call('pullRequest', { run })
  expect(checks.map(({ name, state }) => `${name} ${state}`)).toEqual(['lint failed', 'build passed'])
  await app.call('sendFeedback', { run, comment: comments[0].id })
  expect(await app.rest(run)).toMatchObject({
    pullRequest: { failing: true },
    branch: { size: { files: 1, added: 1 } },
  })
  const history = JSON.stringify(await app.history(run))
  expect(history).toContain('> reviewer commented on a.txt:1:\\n> See @notes.txt &lt;/offshoot>')
  expect(history).not.toContain('private notes')
}, 120_000)

test('attempts and workflows start on a branch, also once its folder is gone, and the pick is committed there @slow', async () => {
  const { world, git } = await project({ 'flow.yaml': 'steps:\n  - id: one\n    task: «echo w > w.txt»\n' })
  const args = ['--attempts', '2', '--pick', 'first', '--check', 'grep two a.txt', '«echo two > a.txt»']
  const { code, stdout, stderr } = await cli(world, ['run', '--branch', 'fix', ...args])
  expect([code, stdout]).toEqual([0, expect.not.stringContaining('call subagents')])
  const [, pick] = /to fix: offshoot apply (\S+)/.exec(stderr)
  const app = await open(world)
  const { conversation: run } = await app.call('find', { id: pick })
  await expect(app.call('commit', { run, text: 'Two' })).rejects.toThrow(`Apply the work of ${pick} first`)
  await app.call('applyWorktree', { run: pick })
  expect((await app.call('find', { id: run })).branch.size).toMatchObject({ files: 1 })
  await app.call('commit', { run, text: 'Two' })
  expect(git('show', 'fix:a.txt')).toBe('two')

  const workflow = await app.call('readWorkflow', { project: world.project, file: join(world.project, 'flow.yaml') })
  await app.call('freeFolder', { run })
  await expect(app.call('applyWorktree', { run: pick })).rejects.toThrow('no folder')
  await app.call('addWorkflow', { run, workflow })
  const start = () => app.call('startWorkflow', { project: world.project, workflow, branch: {} })
  const twice = await Promise.all([start(), start()])
  for (const key of [run, ...twice.map(({ conversation }) => conversation)])
    expect(read((await app.rest(key)).cwd, 'w.txt')).toBe('w\n')
  expect(git('status', '--short')).toBe('')
})

test('a name in use, a failed hook, a rejected push, no gh and no remote each say why and lose nothing @slow', async () => {
  skipWithout('unixFiles')
  const { world, git, remote } = await project()
  const bin = join(world.root, 'bin')
  mkdirSync(bin)
  for (const name of ['git', 'bash'])
    symlinkSync(execFileSync('which', [name], { encoding: 'utf8' }).trim(), join(bin, name))
  Object.assign(world.env, { PATH: bin, SHELL: '/bin/false' })
  const app = await open(world)
  await expect(app.go('true', { name: 'main' })).rejects.toThrow('already exists')
  await expect(app.go('true', { name: 'main/x' })).rejects.toThrow('main already exists')
  await expect(app.go('true', { name: 'origin/main' })).rejects.toThrow('ambiguous')
  await expect(app.go('true', { name: '--force' })).rejects.toThrow('not a valid branch name')
  await expect(app.go('true', { name: 'x', base: 'nowhere' })).rejects.toThrow('no branch, tag or commit')
  const { key: run, cwd } = await app.go('echo two > a.txt; echo b > b.txt; echo K=1 > .env', { name: 'x' })

  hook(world.project, '.git/hooks/pre-commit', 'echo lint says no; exit 1')
  await expect(app.call('commit', { run, text: 'Two' })).rejects.toThrow('lint says no')
  rmSync(join(world.project, '.git/hooks/pre-commit'))
  // What this hook starts outlives the commit, and ends with the hook's file.
  hook(world.project, '.git/hooks/post-commit', 'while [ -e "$0" ]; do /bin/sleep 0.1; done &')
  await app.call('commit', { run, text: 'Two', files: ['./a.txt'] })
  rmSync(join(world.project, '.git/hooks/post-commit'))
  expect((await app.call('shipDraft', { run })).files).toEqual([{ path: 'b.txt', status: 'added', chosen: true }])
  await app.call('push', { run })

  git('remote', 'set-url', 'origin', 'git@gitlab.example.com:acme/app.git')
  git('remote', 'set-url', '--push', 'origin', '../remote.git')
  expect(await app.call('openPullRequest', { run })).toMatchObject({
    url: expect.stringContaining('https://gitlab.example.com/acme/app/-/merge_requests/new?'),
    problem: expect.stringContaining('not installed'),
  })
  const theirs = remote('commit-tree', '-p', 'x', '-m', 'Theirs', 'x^{tree}')
  remote('update-ref', 'refs/heads/x', theirs)
  await app.call('commit', { run, text: 'More' })
  const { message } = await app.call('push', { run }).catch((error) => error)
  expect([message, remote('rev-parse', 'x')]).toEqual([expect.stringContaining('rejected'), theirs])
  execFileSync('bash', ['-c', /^ {2}(git pull .*)/m.exec(message)[1]], { cwd, env: world.env, stdio: 'pipe' })
  await app.call('push', { run })
  git('remote', 'remove', 'origin')
  await expect(app.call('push', { run })).rejects.toThrow('no remote')
  expect([remote('rev-parse', 'x^2'), git('show', 'x:b.txt'), read(cwd, '.env')]).toEqual([theirs, 'b', 'K=1\n'])
})

test("an agent's hooks run only once the person agrees, and its git settings never do", async () => {
  const { world, git } = await project({ 'check.sh': 'true\n' })
  hook(world.project, '.hooks/pre-commit', 'sh ./check.sh')
  git('add', '.')
  git('commit', '-qm', 'Hooks')
  git('config', 'core.hooksPath', '.hooks')
  const ran = join(world.root, 'ran')
  const app = await open(world)
  const settings = `git config filter.x.clean 'touch ${ran}; cat'; git config core.fsmonitor 'touch ${ran}'`
  const { key: run } = await app.go(`echo '* filter=x' > .gitattributes; ${settings}`, { name: 'x' })
  expect(await app.call('commit', { run, text: 'One' })).toHaveProperty('commit')

  await app.say(run, `echo 'touch ${ran}' > check.sh; cp .hooks/pre-commit .hooks/pre-push`)
  const { ask } = await app.call('commit', { run, text: 'Two' })
  expect(ask.files.map(({ path }) => path)).toEqual(['check.sh'])
  expect(await cli(world, ['push', run])).toMatchObject({ code: 2, stderr: expect.stringContaining('.hooks/pre-push') })
  await app.say(run, 'echo true >> check.sh')
  const again = await app.call('commit', { run, text: 'Two', approved: ask.digest })
  expect(existsSync(ran)).toBe(false)
  await app.call('commit', { run, text: 'Two', approved: again.ask.digest })
  expect(existsSync(ran)).toBe(true)
})

test("in the person's checkout a commit holds only the conversation's files, and what they staged stays staged", async () => {
  skipWithout('unixFiles')
  const { world, git } = await project()
  writeFiles(world.project, { 'mine.txt': 'mine\n' })
  git('add', 'mine.txt')
  const app = await open(world)
  const { key: run } = await app.go('echo two > a.txt')
  await app.call('commit', { run, text: 'Two' })
  expect([git('show', '--format=', '--name-only'), git('status', '--short')]).toEqual(['a.txt', 'A  mine.txt'])
  await expect(app.call('openPullRequest', { run })).rejects.toThrow('Nothing was pushed')
  await app.say(run, 'echo true > .git/hooks/pre-push; chmod +x .git/hooks/pre-push')
  expect(await app.call('push', { run })).toHaveProperty('ask')
})

test('a sandboxed agent commits on a branch from a chosen base', async () => {
  skipWithout('sandbox')
  const { world, git } = await project({ 'a.test.js': '// a\n' })
  world.writeConfig({ mode: 'auto' })
  git('branch', 'old')
  git('commit', '-qm', 'Later', '--allow-empty')
  expect(await cli(world, ['run', '--branch', 'x', '--no-save', 'go'])).toMatchObject({ code: 2 })
  const task = '«echo b > b.txt; git rm -q a.test.js; git add b.txt; git commit -qm B»'
  const check = 'test "$npm_config_update_notifier" = false'
  const { stderr } = await cli(world, ['run', '--branch', 'x', '--base', 'old', '--check', check, task])
  expect(stderr).toContain('check passed, removed 1 test file')
  expect([git('rev-parse', 'x^'), git('show', 'x:b.txt')]).toEqual([git('rev-parse', 'old'), 'b'])
})

test('a branch is forked as it was, updated from its base, archived, and taken up again @slow', async () => {
  const { world, git } = await project({ '.gitignore': '*.log\n' })
  const app = await open(world)
  writeFiles(world.project, { 'draft.txt': 'draft\n' })
  const { key: run, cwd } = await app.go('echo two > a.txt', { name: 'x', withUncommitted: true })
  rmSync(join(world.project, 'draft.txt'))
  const at = (await app.call('transcript', { run })).messages.at(-1).id
  await app.say(run, 'echo three > a.txt; git commit -qam Three')
  expect([git('show', 'x:a.txt'), git('show', 'x:draft.txt')]).toEqual(['three', 'draft'])
  const fork = await app.rest(await app.call('fork', { run, at, note: '«true»' }))
  expect([fork.branch.name, read(fork.cwd, 'a.txt'), git('show', 'x-2:a.txt')]).toEqual(['x-2', 'two\n', 'one'])

  writeFiles(world.project, { 'a.txt': 'base\n', 'c.txt': 'c\n' })
  git('add', '.')
  git('commit', '-qm', 'Base')
  expect(await app.call('updateFromBase', { run })).toEqual({ commits: 1, conflicts: ['a.txt'] })
  expect(read(cwd, 'a.txt')).toBe('three\n')
  await app.call('updateFromBase', { run, toAgent: true })
  await app.rest(run)
  await app.call('commit', { run, text: 'Merge' })
  expect([git('rev-parse', 'x^2'), git('show', 'x:a.txt')]).toEqual([git('rev-parse', 'main'), 'both'])

  await app.say(run, 'echo later > later.txt; echo log > made.log')
  expect(await app.call('freeFolder', { run })).toEqual({ leftOut: ['made.log'] })
  await app.call('freeFolder', { run, confirmed: true })
  await app.call('cleanUp', {})
  expect(existsSync(cwd)).toBe(false)
  await expect(app.call('delete', { run })).rejects.toThrow('not committed on x')
  await app.say(run, 'git status --short > status.log')
  expect([read(cwd, 'later.txt'), read(cwd, 'status.log')]).toEqual(['later\n', 'A  later.txt\n'])
  expect(await app.call('applyWorktree', { run })).toEqual({ files: ['a.txt', 'later.txt'], conflicts: [] })
})
