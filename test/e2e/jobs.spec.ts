import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { test } from '../support/window'

const SERVER =
  "require('http').createServer((_, to) => to.end('served')).listen(0, '127.0.0.1', () => console.log('ready'))"
const todos = [
  { content: 'Read the code', status: 'completed' },
  { content: 'Start the server', status: 'in_progress' },
]

test('to-do lists show, and jobs can be opened and stopped', async ({ makeWorld, launch }) => {
  test.skip(!needs.sandbox)
  const world = await makeWorld({
    config: { mode: 'auto' },
    files: { 'server.cjs': SERVER },
    script: ({ first, turn }) =>
      [
        call('todo', { todos }),
        ...(first.includes('Plan it')
          ? []
          : [
              call('subagent', { task: 'Plan it', label: 'plan' }),
              call('bash', { command: 'node server.cjs', background: true }),
              call('bash', { command: 'echo watching; sleep 600', background: true }),
            ]),
      ][turn] ?? 'It is up.',
  })
  const { app, page, say } = await launch(world)
  await say('Serve it')
  const jobs = page.getByRole('region', { name: 'Jobs' }).getByRole('listitem')
  await expect(jobs).toHaveText([/node server.cjs.*ready/, /watching.*watching/], { timeout: 20_000 })
  await expect(page.getByRole('list', { name: 'To-do list' })).toContainText('Start the server')
  await expect(page.getByRole('listitem').filter({ hasText: 'Subagent plan' })).toContainText('1/2')

  await app.evaluate(({ shell }) => {
    shell.openExternal = async (url) => void Object.assign(globalThis, { opened: url })
  })
  await jobs.getByRole('link', { name: /^Port/ }).click()
  const opened = () => app.evaluate(() => globalThis.opened)
  await expect.poll(opened).toBeTruthy()
  expect(await (await fetch(await opened())).text()).toBe('served')

  await jobs.first().getByRole('button', { name: 'Stop', exact: true }).click()
  await expect(jobs).toHaveCount(1)
  await page.getByRole('button', { name: 'Stop all' }).click()
  await expect(jobs).toHaveCount(0)
  await expect(page.getByRole('button', { name: 'Stop all' })).toBeDisabled()
})
