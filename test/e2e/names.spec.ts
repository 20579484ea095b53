// Scripts outside the project find things by these roles and names, in Playwright's default, inexact way.
import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { test } from '../support/window'

test('each documented name finds one thing in a busy window, and Resume continues every conversation', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({
    script({ first, turn }) {
      if (turn > 0) return 'Done.'
      if (first.includes('Wait a while')) return { fault: 'hang' }
      if (first.includes('Ask me')) return call('ask_user', { question: 'Which one?' })
      if (first.includes('Run it')) return call('bash', { command: 'mkdir made' })
      const tasks = [
        { label: 'asker', task: 'Ask me' },
        { label: 'runner', task: 'Run it' },
      ]
      return call('subagent', { tasks })
    },
  })
  const first = await launch(world)
  await first.say('Wait a while')
  await world.server.until(({ first }) => first.includes('Wait a while'))
  await first.page.getByRole('button', { name: 'New conversation' }).click()
  await first.say('Split it up')
  await first.page.getByRole('link', { name: 'Subagent asker' }).click()
  await first.page.getByRole('link', { name: 'Subagent runner' }).click()

  const names = {
    button: [
      'New conversation',
      'Search',
      'Needs you',
      'Agents',
      'Usage',
      'Settings',
      'Stop all',
      'Allow once',
      'Deny',
    ],
    navigation: ['Conversations'],
    textbox: ['Message', 'Answer'],
    tab: ['Conversation', 'Assignment', 'Report', 'Changes', 'Process'],
    group: ['Question from asker', 'Approval from runner'],
    link: ['Subagent asker', 'Subagent runner'],
  }
  for (const [role, all] of Object.entries(names))
    for (const name of all) await expect(first.page.getByRole(role, { name })).toBeVisible()
  await expect(first.page.getByLabel('Message')).toBeVisible()
  await expect(first.page.getByRole('group', { name: 'Approval from' }).getByText('mkdir made')).toBeVisible()
  await first.page.getByRole('button', { name: 'Back' }).click()
  await expect(first.page.getByRole('heading', { name: 'asker' })).toBeVisible()

  await first.app.close()
  world.server.script = () => 'Done.'
  const { page } = await launch(world)
  await page.getByRole('button', { name: 'Resume' }).click()
  await page.getByRole('textbox', { name: 'Answer' }).fill('That one')
  await page.keyboard.press('Enter')
  await page.getByRole('button', { name: 'Deny' }).click()
  const conversations = page.getByRole('navigation', { name: 'Conversations' })
  await expect(conversations.getByRole('img', { name: 'Completed' })).toHaveCount(2)
})
