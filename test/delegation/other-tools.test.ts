import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { stage } from './stage'

test("history finds and reads this project's earlier runs, and no other project's", async () => {
  const app = await stage({ parts: { earlier: 'The wombat lives in burrow 7.' } })
  const project = join(app.world.root, 'elsewhere')
  mkdirSync(project)
  const [here, there] = [await app.start('earlier'), await app.start('earlier', { project })]
  await Promise.all([here, there].map(app.settled))
  const history = (input) => app.lead.use('history', input)

  for (const input of [{ query: 'wombat' }, {}]) {
    const { text } = await history(input)
    expect(text).toContain(here)
    expect(text).not.toContain(there)
  }
  expect((await history({ id: here })).text).toContain('burrow 7')
  expect((await history({ id: there })).isError).toBe(true)
  expect(await history({ query: '"unbalanced AND (' })).toMatchObject({ isError: false })
})

const isAlive = (pid) => {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

/** Starts a job that runs until it is ended, and reads its process id from its output. */
async function startJob(actor) {
  const { text } = await actor.use('bash', { command: 'echo "pid $$"; sleep 600', background: true })
  return { job: text.match(/job-\d+/)[0], pid: Number(text.match(/pid (\d+)/)[1]) }
}

test("a conversation's background job lasts until it is stopped, and a child's ends with the child", async () => {
  skipWithout('unixProcesses')
  const app = await stage({ config: { mode: 'full', subagents: { budgetUsd: 0, maxSteps: 0 } } })
  const own = await startJob(app.lead)
  await app.lead.reply(call('subagent', { task: 'work' }))
  const childs = await startJob(app.actor('work'))
  await app.actor('work').reply('done')
  await app.lead.reply('done')
  await app.settled(app.root)
  await expect.poll(() => isAlive(childs.pid)).toBe(false)

  await app.send('s0', 'next')
  expect((await app.lead.use('bash', { job: own.job })).text).toContain('running')
  await app.lead.use('bash', { job: own.job, stop: true })
  await expect.poll(() => isAlive(own.pid)).toBe(false)
})
