import { expect, test } from 'vitest'
import { cli, testWorld } from '../support/cli'
import { connect } from '../support/engine'

test('a command that is refused leaves the mode and the agent of its conversation as they were', async () => {
  const flow = JSON.stringify({ steps: [{ id: 'a', task: 'Look at {{input}}' }] })
  const world = await testWorld({ script: () => 'Done.', files: { 'flow.json': flow } })
  const app = await connect(world)
  const key = await app.start()
  await app.settled(key)
  const expectRefused = async (args, reason) => {
    expect((await cli(world, [...args, '--mode', 'full'])).stderr).toMatch(reason)
    expect(await app.tree(key)).toMatchObject({ mode: 'ask', runs: [{ profile: { agent: 'build' } }] })
  }

  await expectRefused(['run', '--continue', '--agent', 'plan', '--workflow', 'flow.json'], /needs an input/)
  world.writeConfig({ providers: { other: world.server.provider() }, model: 'other/m' })
  await expectRefused(['run', '--continue', 'more'], /local/)
  await expectRefused(['resume', key], /local/)

  expect(await cli(world, ['run', '--continue', '--model', 'other/m', '--mode', 'auto', 'more'])).toMatchObject({
    code: 0,
  })
  expect(await app.tree(key)).toMatchObject({ mode: 'auto', runs: [{ profile: { model: 'other/m' } }] })
})
