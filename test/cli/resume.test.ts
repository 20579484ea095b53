import { expect, test } from 'vitest'
import { cli, cliJson, startCli, testWorld } from '../support/cli'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'

test.each([
  ['SIGKILL', null],
  ['SIGTERM', 130],
])('after %s, resume finishes the work and repeats none of it', async (signal, code) => {
  skipWithout('unixProcesses')
  let hangs = true
  const world = await testWorld({
    script(request) {
      if (request.first.includes('Quick job')) return 'quick done'
      if (request.first.includes('Slow job')) return hangs ? { fault: 'hang' } : 'slow done'
      const tasks = [{ task: 'Quick job', label: 'quick' }, { task: 'Slow job' }]
      return request.turn === 0 ? call('subagent', { tasks }) : [...new Set(request.last.match(/\w+ done/g))].join()
    },
  })
  const { child, output, done } = startCli(world, ['run', 'Do both'])
  await world.server.until((request) => request.first.includes('Slow job'))
  await expect.poll(() => output.stderr).toContain('quick  completed')
  child.kill(signal)
  expect(await done).toMatchObject({ code, stdout: '' })
  expect(await cliJson(world, 'list')).toMatchObject([{ interrupted: true }])

  hangs = false
  expect(await cli(world, ['resume'])).toMatchObject({ code: 0, stdout: 'quick done,slow done\n' })
  expect(world.server.requests.filter((request) => request.first.includes('Quick job'))).toHaveLength(1)
})

test('--budget stays for later messages, which join a pause, and the advice lifts it for the whole tree @slow', async () => {
  const world = await testWorld({
    script({ first, turn }) {
      if (first.includes('Costly job')) return turn ? 'Done.' : { ...call('ls'), usage: { output: 100_000 } }
      return turn === 1 ? call('subagent', { task: 'Costly job' }) : 'Fine.'
    },
  })
  expect(await cli(world, ['run', '--budget', '1', 'Hello'])).toMatchObject({ code: 0 })
  expect(await cli(world, ['run', '--continue', 'Delegate'])).toMatchObject({ code: 3 })
  const asked = await cli(world, ['run', '--continue', '--json', 'How far are you?'])
  expect(world.server.requests).toHaveLength(3)
  const result = JSON.parse(asked.stdout.trim().split('\n').at(-1))
  expect(result).toMatchObject({ status: 'paused', limitUsd: 1, costUsd: expect.closeTo(1.5, 1) })
  expect(result.reason).toContain(`$${result.costUsd.toFixed(2)} of $1.00`)

  const [, advice] = /To go on: offshoot (resume --budget .*)/.exec(asked.stderr)
  expect(await cli(world, advice.split(' '))).toMatchObject({ code: 0, stdout: 'Fine.\n' })
})

test('a budget pause exits 3, and the command that it prints goes on', async () => {
  const world = await testWorld({
    script: (request) => (request.turn === 0 ? { ...call('ls'), usage: { output: 100_000 } } : 'Finished.'),
  })
  const paused = await cli(world, ['run', '--budget', '1', 'Spend'])
  expect(paused).toMatchObject({ code: 3, stdout: '' })
  expect(paused.stderr).not.toContain('no known price')
  expect(await cli(world, ['resume'])).toMatchObject({ code: 3 })
  expect(world.server.requests).toHaveLength(1)

  const [, advice] = /To go on: offshoot (resume --budget .*)/.exec(paused.stderr)
  expect(await cli(world, advice.split(' '))).toMatchObject({ code: 0, stdout: 'Finished.\n' })
})

test('--budget says that it cannot limit a model with no price, and --budget-tokens does limit it', async () => {
  const script = ({ turn }) => (turn % 2 ? 'Done.' : { ...call('ls'), usage: { output: 100_000 } })
  const world = await testWorld({ script, model: { cost: undefined } })
  const { code, stderr } = await cli(world, ['run', '--budget', '0.01', 'Spend'])
  expect(code).toBe(0)
  expect(stderr).toMatch(/^offshoot: local\/m has no known price.*--budget-tokens/)
  for (const more of [['--continue'], []]) {
    const paused = await cli(world, ['run', ...more, '--budget-tokens', '50000', 'Spend'])
    expect(paused).toMatchObject({ code: 3, stderr: expect.stringContaining('resume --budget-tokens') })
  }
})

test('an empty account pauses the work, and resume finishes it', async () => {
  const replies = [{ status: 402 }, { status: 529, headers: { 'retry-after': '1' } }, 'Done.']
  const world = await testWorld({ script: () => replies.shift() })
  const paused = await cli(world, ['run', 'Go'])
  expect(paused).toMatchObject({ code: 3, stderr: expect.stringMatching(/out of credit[\s\S]*offshoot resume/) })
  const resumed = await cli(world, ['resume'])
  expect(resumed).toMatchObject({ code: 0, stdout: 'Done.\n', stderr: expect.stringContaining('Trying again') })
})
