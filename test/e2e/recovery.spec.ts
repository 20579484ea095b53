import { once } from 'node:events'
import { _electron as electron, expect } from '@playwright/test'
import { call } from '../support/model-server'
import { launchOptions, test } from '../support/window'

test('after a kill the interrupted conversation opens, and its children are continued or stopped one by one', async ({
  makeWorld,
  launch,
}) => {
  const tasks = ['kept', 'dropped'].map((label) => ({ label, task: 'Take long' }))
  const world = await makeWorld({
    script: ({ first }) => (first.includes('Begin') ? call('subagent', { tasks }) : { fault: 'hang' }),
  })
  const killed = await electron.launch(launchOptions(world))
  try {
    const before = await killed.firstWindow()
    await before.getByRole('textbox', { name: 'Message' }).fill('Begin')
    await before.keyboard.press('Enter')
    await expect(before.getByRole('button', { name: '2 working' })).toBeVisible()
  } finally {
    const main = killed.process()
    main.kill('SIGKILL')
    await once(main, 'exit')
  }

  world.server.script = ({ first }) => (first.includes('Begin') ? 'Both have ended.' : 'Done.')
  const { page } = await launch(world)
  await page.getByRole('link', { name: 'Subagent kept' }).click()
  await page.getByRole('button', { name: 'Continue' }).click()
  await expect(page.getByRole('button', { name: '1 done' })).toBeVisible()
  await expect(page.getByRole('button', { name: '1 paused' })).toBeVisible()
  await page.getByRole('link', { name: 'Subagent dropped' }).click()
  await page.getByRole('button', { name: 'Stop', exact: true }).click()
  await expect(page.getByText('Both have ended.')).toBeVisible()
  expect(world.server.requests.at(-1).last).toMatch(/kept.*completed.*dropped.*cancelled/s)
})
