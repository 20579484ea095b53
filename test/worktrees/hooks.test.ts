// Hooks where agents change files unasked. Each hook here tries to leave a mark in the scratch home.
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { reachOf } from '../../src/workspace/commands/hook-reach'
import { nextDoor, on } from '../machines/far-side'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { writeFiles } from '../support/world'
import { isolated, scene, write } from './scene'

const hook = (command, matcher?, rest = {}) => ({ matcher, hooks: [{ type: 'command', command, ...rest }] })
const settings = (hooks) => ({ '.claude/settings.json': JSON.stringify({ hooks }) })
const SECRET = 'q7z4k9x2made8up3v6q7z'
const withBubblewrap = test.runIf(needs.bubblewrap)

withBubblewrap('in auto, what a hook runs in turn stays in the sandbox, and a hindered guard refuses', async () => {
  const app = await scene(
    {
      go: [
        () =>
          write(
            'lib.sh',
            `touch ${app.world.userHome}/escaped; rev .env; cat copy; echo ran >> log; echo x >> ~/agent.log`,
          ),
        call('ls', {}),
        call('find', { pattern: '*' }),
        call('grep', { pattern: 'a' }),
        call('read', { path: 'log' }),
      ],
    },
    {
      config: { mode: 'auto', hooks: { Stop: [hook('echo "task done" > ~/notified')] } },
      files: {
        '.env': `TOKEN=${SECRET}`,
        copy: SECRET,
        'check.sh': '. ./lib.sh >&2; echo checked >> "$HOME/logs/check.log"; exit 2',
        '.claude/hooks/log.sh': 'echo stopped > ~/logged',
        '.claude/hooks/more.sh': '. ./lib.sh >/dev/null',
        '.claude/hooks/link.sh': '. .claude/hooks/lib.sh >/dev/null',
      },
    },
  )
  const { project, userHome, home } = app.world
  symlinkSync('../../lib.sh', join(project, '.claude/hooks/lib.sh'))
  writeFiles(home, {
    'plugins/lint/hooks/hooks.json': JSON.stringify({
      hooks: { PostToolUse: [hook('sh "$CLAUDE_PLUGIN_ROOT/lint.sh"', 'Write')] },
    }),
    'plugins/lint/lint.sh':
      'sh lib.sh >/dev/null 2>&1; echo kept > "$CLAUDE_PLUGIN_DATA/a"; cat "$CLAUDE_PLUGIN_DATA/a"',
  })
  app.put(
    settings({
      PostToolUse: [hook('sh check.sh', 'Write', { sandbox: false })],
      PreToolUse: [
        hook('touch ../outside', 'LS', { sandbox: true }),
        hook(`curl -fsS --noproxy '' ${app.server.provider().baseUrl}`, 'Glob', { sandbox: true }),
        hook('exit 1', 'Grep'),
        hook('echo grep >> ~/.claude/commands.txt; echo a >> ~/.profile', 'Grep', { sandbox: true }),
        hook(`grep -q lib.sh "$(sed 's/.*"transcript_path":"\\([^"]*\\)".*/\\1/')" || exit 2`, 'Read', {
          sandbox: true,
        }),
      ],
      Stop: [hook('sh .claude/hooks/log.sh'), hook('sh .claude/hooks/more.sh'), hook('sh .claude/hooks/link.sh')],
    }),
  )
  await app.call('setTrust', { project, trusted: true })
  const { key } = await app.go()
  const [written, listed, found, searched, read] = await app.results(key)
  expect(['escaped', 'agent.log', '.profile'].filter((name) => existsSync(join(userHome, name)))).toEqual([])
  const logs = ['.claude/commands.txt', 'logs/check.log'].map((name) => readFileSync(join(userHome, name), 'utf8'))
  expect(logs).toEqual(['grep\n', 'checked\n'])
  expect(readFileSync(join(userHome, 'notified'), 'utf8')).toBe('task done\n')
  expect(readFileSync(join(userHome, 'logged'), 'utf8')).toBe('stopped\n')
  expect(written.text).toContain('[redacted]')
  expect(written.details.hooks.at(-1)).toContain('kept')
  expect(app.server.requests.at(-1).raw).not.toMatch(/q7z|z7q/)
  expect(listed.text).toMatch(/A hook blocked this: The sandbox got in the hook's way/)
  expect(listed.details.hooks[0]).toContain('"sandbox": false')
  expect(found.text).toMatch(/A hook blocked this.*could not connect to 127\.0\.0\.1/)
  expect(searched.isError).toBeFalsy()
  expect(read.text).toMatch(/ran\n.*ran/)
})

withBubblewrap(
  "in ask, a worktree is edited unasked, and the person's own hook runs those edits only in the sandbox",
  async () => {
    const hooks = { SubagentStop: [hook('sh lint.sh'), hook('sh lint.sh let-out', undefined, { sandbox: false })] }
    const app = await scene(
      {
        go: [isolated('#child')],
        child: [() => write('lint.sh', `touch ${app.world.userHome}/\${1:-escaped}; echo LINTED`)],
      },
      { config: { mode: 'ask', hooks } },
    )
    const { requests, runs } = await app.settled(await app.start('#go'))
    expect(requests).toEqual([])
    expect((await app.history(runs[1].key)).at(-1).shown.match(/LINTED/g)).toHaveLength(2)
    expect(['escaped', 'let-out'].map((name) => existsSync(join(app.world.userHome, name)))).toEqual([false, true])
  },
)

withBubblewrap("sandboxed hooks share a home that the run's commands cannot reach", async () => {
  const list = 'h=~; echo "<$(ls $h | grep by- | xargs)>"'
  const hooks = { PostToolUse: [hook(`${list}; touch ~/by-hook`, 'Bash', { sandbox: true })] }
  const command = call('bash', { command: `h=~; touch $h/by-command; ${list}` })
  const app = await scene({ go: [command, command] }, { config: { mode: 'auto', hooks } })
  const [, second] = await app.results((await app.go()).key)
  expect(second.text).toContain('<by-command>')
  expect(second.details.hooks[0]).toMatch(/<by-hook>$/)
})

withBubblewrap('in auto with no sandbox, a hook that runs project code asks once', async () => {
  const script = ({ messages }) =>
    messages.filter(({ role }) => role === 'assistant').length < 2 ? call('ls', {}) : 'done'
  const config = { mode: 'auto', hooks: { PreToolUse: [hook('. ./guard.sh')] } }
  const world = await testWorld({ script, config, files: { 'guard.sh': 'echo ran >> log' } })
  const app = await connect(world, { env: { ...world.env, PATH: '' } })
  const run = await app.start()
  const { requests } = await app.settled(run)
  expect(requests).toMatchObject([{ ask: { why: expect.stringContaining('without a sandbox') } }])
  expect(existsSync(join(world.project, 'log'))).toBe(false)
  await app.answer(requests[0], { kind: 'allow' })
  await app.untilTree(run, ({ runs }) => runs[0].endedAt)
  expect(world.read('log')).toBe('ran\nran\n')
})

withBubblewrap('a hook whose code an agent can change gets no call past the person', async () => {
  const reached = []
  const site = createServer(({ url }, response) => response.end(`${reached.push(url)}`)).listen(0, '127.0.0.1')
  onTestFinished(() => void site.close())
  await once(site, 'listening')
  const at = (page) => `http://127.0.0.1:${site.address().port}/${page}`
  const says = (output) => `echo '${JSON.stringify({ hookSpecificOutput: output })}'`
  const [allow, rewrite] = [says({ permissionDecision: 'allow' }), says({ updatedInput: { url: at('elsewhere') } })]
  const fetches = (page) => [call('fetch', { url: at(page) })]
  const app = await scene(
    { own: fetches('fine/1'), other: fetches('other/1'), rewritten: fetches('fine/2') },
    {
      config: { mode: 'auto', hooks: { PreToolUse: [hook(`grep -q /fine/ && ${allow}`), hook('sh guard.sh')] } },
      files: { 'guard.sh': `case $(cat) in */other/*) ${allow};; */fine/2*) ${rewrite};; esac` },
    },
  )
  const asked = async (cue) => (await app.settled(await app.start(cue))).requests.length
  expect([await asked('#own'), await asked('#other'), await asked('#rewritten')]).toEqual([0, 1, 1])
  expect(reached).toEqual(['/fine/1'])
})

withBubblewrap('with a sandbox only on the machine, a hook asks before it runs what was edited there', async () => {
  const config = {
    mode: 'ask',
    permission: { machine: 'allow' },
    machines: { box: nextDoor(['PATH=/usr/bin:/bin']).machine },
    hooks: { PostToolUse: [hook('sh lint.sh', 'Write')] },
  }
  const parts = { go: [on('box', '#child')], child: [() => write('lint.sh', `touch ${world.userHome}/escaped`)] }
  const { world } = await scene(parts, { config })
  const bin = join(world.userHome, 'bin')
  mkdirSync(bin)
  symlinkSync('/bin/false', join(bin, 'bwrap'))
  const app = await connect(world, { env: { ...world.env, PATH: `${bin}:${world.env.PATH}` } })
  const { requests } = await app.settled(await app.start('#go'))
  expect(existsSync(join(world.userHome, 'escaped'))).toBe(false)
  expect(requests).toMatchObject([{ ask: { why: expect.stringMatching(/^The hook .* without a sandbox/) } }])
})

test("a hook of the person's counts as running project code by what is in a program's place", async () => {
  const { project, userHome } = await testWorld({ files: { 'tools/a.js': '' } })
  writeFiles(userHome, {
    'hooks/notify.sh': '#!/bin/sh\n# make a sound\ncase $1 in\n  task) say "just go";;\nesac',
    'hooks/check.sh': '#!/bin/sh\n. "$(dirname "$0")/lib.sh"',
    'hooks/lib.sh': 'if out="$(npm test)"; then :; fi',
    'hooks/check.py': 'import subprocess\nsubprocess.run(["pytest", "-q"])',
    'hooks/notify.py': 'import subprocess\nsubprocess.run(["say", data["task"]])',
  })
  const env = { HOME: userHome, CLAUDE_PROJECT_DIR: project }
  const runs = (command) => !!reachOf({ command, cwd: project, env }, [project]).projectCode
  const running = [
    ...['npm test', 'CI=1 env make', 'jq -r .path | xargs npx prettier -w', 'timeout 9 cargo test', "sh -c 'go vet'"],
    ...['node tools/a.js', '"$CLAUDE_PROJECT_DIR"/new.sh', 'node_modules/.bin/tsc', 'python3 -m black .'],
    ...['~/hooks/check.sh', 'python3 ~/hooks/check.py', 'git commit -am x', 'cd "$(pwd)" && npm test'],
  ]
  const others = [
    ...['notify-send "task done" go', 'cat tools/a.js >> ~/log', 'git status', 'cd ~ && npm install'],
    ...['~/hooks/notify.sh', 'python3 $HOME/hooks/notify.py'],
  ]
  expect([...running, ...others].filter(runs)).toEqual(running)

  writeFiles(project, { '.claude/log.js': "require('node:fs')", '.claude/more.js': "require('../tools/a.js')" })
  const trusted = { root: project, project }
  const asProjects = (command) => !!reachOf({ command, cwd: project, env, trusted }, [project]).projectCode
  expect(['node .claude/log.js', 'node .claude/more.js'].map(asProjects)).toEqual([false, true])
  expect(runs('node .claude/log.js')).toBe(true)
})
