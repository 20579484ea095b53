import { expect, test } from 'vitest'
import { cli, eventsOf, testWorld } from '../support/cli'
import { startModelServer } from '../support/model-server'
import { writeFiles } from '../support/world'

const refusal = (message) => ({ code: 2, stdout: '', stderr: expect.stringMatching(message) })

test.each([
  ['run', /prompt is empty/],
  ['run --mode wild Hi', /read-only, ask, auto, full/],
  ['run --budget -1 Hi', /must be dollars/],
  ['run --cwd nowhere Hi', /nowhere does not exist/],
  ['run --model nonesuch Hi', /nonesuch/],
  ['run --agent nobody Hi', /nobody/],
  ['run --continue Hi', /no conversation to continue/],
  ['resume', /no interrupted or paused conversation/],
  ['show zzzz', /zzzz/],
])('`%s` exits 2 with the cause, and asks no model', async (line, message) => {
  const world = await testWorld()
  expect(await cli(world, line.split(' '))).toEqual(refusal(message))
  expect(world.server.requests).toEqual([])
})

test('an oversized prompt is refused', async () => {
  expect(await cli(await testWorld(), ['run', '-'], { input: 'x'.repeat(9_000_000) })).toEqual(refusal(/too long/))
})

test('with no key it says how to give one, and --json still ends in a result', async () => {
  const { code, stdout, stderr } = await cli(await testWorld({ config: null }), ['run', '--json', 'Hi'])
  expect(code).toBe(2)
  expect(stderr).toMatch(/API_KEY/)
  expect(eventsOf(stdout)).toMatchObject([{ type: 'result', status: 'error', exitCode: 2 }])
})

test('a broken config is named with its line and key', async () => {
  const world = await testWorld()
  writeFiles(world.home, { 'config.json': '{\n  "mode": "wild"\n}' })
  expect(await cli(world, ['run', 'Hi'])).toEqual(refusal(/config\.json\D+2\b.*mode/))
})

test('an unreachable server exits 1 and keeps the message, which resume then sends', async () => {
  const gone = await startModelServer(() => 'ok')
  await gone.close()
  const world = await testWorld({ config: { providers: { local: gone.provider() } } })
  const failed = await cli(world, ['run', 'Keep this message'])
  expect(failed).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(new URL(gone.url).host) })

  world.writeConfig({})
  const [, advice] = /To go on: offshoot (.*)/.exec(failed.stderr)
  expect(await cli(world, advice.split(' '))).toMatchObject({ code: 0, stdout: 'ok\n' })
  expect(world.server.requests[0].first).toContain('Keep this message')
})

test('a refusal by the model exits 1', async () => {
  const world = await testWorld({ script: () => ({ text: 'I will not.', stop: 'refusal' }) })
  expect(await cli(world, ['run', 'Hi'])).toMatchObject({ code: 1, stderr: expect.stringContaining('incomplete') })
})

test('--help and --version succeed', async () => {
  const world = await testWorld()
  expect(await Promise.all([cli(world, ['run', '--help']), cli(world, ['--version'])])).toMatchObject([
    { code: 0, stdout: expect.stringContaining('--budget <usd>') },
    { code: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/) },
  ])
})
