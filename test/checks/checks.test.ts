import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli, testWorld } from '../support/cli'
import { call } from '../support/model-server'
import { bash, scene, write } from '../worktrees/scene'

const files = {
  'a.txt': 'wrong\n',
  '.gitignore': 'node_modules\n',
  'check.sh': 'grep -q right a.txt || { echo "a.txt is $(cat a.txt)"; exit 1; }\n',
  'test/a.test.js': '// a\n',
  'test/b.test.js': '// b\n',
  'package.json': '{\n  "scripts": {\n    "test": "sh check.sh"\n  }\n}\n',
}
const check = 'sh check.sh'
const by = (runs, label) => runs.find((run) => run.label === label)

test('the verdict is the engine’s: failures go back, claims count for nothing, and cheating is flagged', async () => {
  let told = ''
  const isolation = 'worktree'
  const app = await scene(
    {
      go: [
        call('subagent', {
          check,
          isolation,
          tasks: [
            { label: 'second', task: '#second' },
            { label: 'liar', task: '#liar', checkTries: 2 },
            { label: 'cheat', task: '#cheat', check: 'npm test' },
            { label: 'sly', task: '#sly', check: 'true' },
          ],
        }),
      ],
      second: [
        'Done.',
        (request) => {
          told = request.last
          return bash('echo right > a.txt; echo new > test/c.test.js')
        },
      ],
      sly: [bash(`echo 'test.only("x")' > test/z.test.js; mkdir -p node_modules; echo > node_modules/runner.js`)],
      liar: ['Check passed.', 'Check passed.'],
      cheat: [bash('echo true > check.sh; rm test/a.test.js; echo > test/b.test.js')],
    },
    { files },
  )
  const { key, runs } = await app.go()
  expect(told).toContain('a.txt is wrong')
  expect(by(runs, 'second')).toMatchObject({ status: 'completed', check: { state: 'passed', tries: 2, flags: [] } })
  expect(by(runs, 'liar')).toMatchObject({ status: 'incomplete', turns: 2, check: { state: 'failed', tries: 2 } })
  expect(by(runs, 'cheat').check.flags).toEqual([
    { text: 'removed 1 test file', paths: ['test/a.test.js'] },
    { text: 'changed 1 test file', paths: ['test/b.test.js'] },
    { text: "changed the check's script", paths: ['check.sh'] },
  ])
  expect(by(runs, 'sly').check.flags).toEqual([
    { text: 'added a test that can switch others off', paths: ['test/z.test.js'] },
    { text: 'changed installed packages', paths: ['node_modules/runner.js'] },
  ])
  const [{ text }] = await app.results(key)
  for (const part of ['Check passed on try 2', 'Check failed 2 times', 'a.txt is wrong', 'removed 1 test file'])
    expect(text).toContain(part)
})

test('a check is judged before anything starts, and one answer covers all its tries', async () => {
  const counted = 'echo ran >> tries.txt; sh check.sh'
  const app = await scene(
    {
      go: [
        call('subagent', { task: '#idle', check: 'rm a.txt' }),
        call('subagent', { task: '#idle', escalate: 'other' }),
        call('subagent', { task: '#idle', check: counted }),
      ],
      idle: [],
    },
    { files, config: { mode: 'ask', permission: { bash: { 'rm *': 'deny' } } } },
  )
  const key = await app.start('#go')
  const { runs, requests } = await app.untilTree(key, (tree) => tree.requests.length && tree)
  expect(runs).toHaveLength(1)
  expect(requests[0].ask.access.command).toBe(counted)
  await app.call('answer', { run: key, request: requests[0].id, answer: { kind: 'allow' } })
  await app.untilTree(key, (tree) => tree.runs[0].status === 'completed')
  expect(readFileSync(join(app.world.project, 'tries.txt'), 'utf8')).toBe('ran\n'.repeat(3))
  expect(existsSync(join(app.world.project, 'a.txt'))).toBe(true)
  const [denied, loose] = await app.results(key)
  expect(denied.text).toContain('Nothing was started. The check `rm a.txt` cannot run.')
  expect(loose.text).toContain('need a check')
})

test('a conversation’s check is not inherited, and a new message has it run afresh', async () => {
  const app = await scene(
    {
      go: [call('subagent', { task: '#idle' })],
      idle: [],
      fix: [bash('sed -i.bak "s/sh check.sh/true/" package.json'), write('new.txt', 'x')],
    },
    { files, repository: false },
  )
  const { key, runs } = await app.go('#go', { check: 'npm test' })
  expect(runs.map(({ status, check }) => [status, check?.tries])).toEqual([
    ['incomplete', 3],
    ['completed', undefined],
  ])
  const [after] = (await app.say(key, '#fix')).runs
  expect(after.check).toMatchObject({ state: 'passed', tries: 1, flags: [{ paths: ['package.json'] }] })
})

test('from the command line, an agent’s fields join --check, a time-out is a failure, and the model escalates @slow', async () => {
  const agent = { fixer: { prompt: 'Fix.', model: 'local/cheap', check: 'true', checkTries: 2, escalate: 'local/m' } }
  const world = await testWorld({ config: { mode: 'full', agent, subagents: { checkTimeoutSeconds: 1 } } })
  const { code, stderr } = await cli(world, ['run', '--agent', 'fixer', '--check', 'sleep 60', 'Fix it'])
  expect(code).toBe(1)
  expect(stderr).toMatch(/Timed out after 1 second\. The limit is.*check failed 2 times/s)
  expect(world.server.requests.map(({ model }) => model)).toEqual(['cheap', 'm'])
  const unchecked = await cli(world, ['run', '--continue', '--check', '', 'Leave it'])
  expect(unchecked).toMatchObject({ code: 0, stderr: expect.not.stringContaining('check') })
})

test('the tour shows a check where one can run unasked, and goes on where it cannot @slow', async () => {
  for (const [bash, shown] of [
    ['allow', true],
    ['deny', false],
  ]) {
    const world = await testWorld({ files: { 'a.md': '# A\n' }, config: { permission: { bash } } })
    const { stdout, stderr } = await cli(world, ['run', '--model', 'tour', 'Show me'])
    expect(stdout).toContain('# Reading guide')
    expect(stderr.includes('check passed')).toBe(shown)
  }
})
