import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { read, stage } from '../requests/playbook'
import { call } from '../support/model-server'

test("the person's fork of an isolated conversation goes on after that one is deleted", async () => {
  const app = await stage(
    { go: [call('fork', { note: 'rival', isolation: 'worktree' })], look: [read('a.txt')] },
    { files: { 'a.txt': 'still here' } },
  )
  execFileSync('git', ['init', '-q'], { cwd: app.world.project, env: app.world.env })
  const [, isolated] = (await app.play('go')).runs
  const fork = await app.call('fork', { run: isolated.key })
  await app.call('delete', { run: isolated.key })
  await app.call('send', { run: fork, text: 'look' })
  expect((await app.settled(fork)).runs).toMatchObject([{ status: 'completed' }])
  expect(app.results('look')[0].text).toContain('still here')
})
