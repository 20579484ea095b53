import { expect } from '@playwright/test'
import { expectAccessible, test } from '../support/window'
import { writeFiles } from '../support/world'

const button = (within, name) => within.getByRole('button', { name, exact: true })

test('an unread message is taken back into the box, or withdrawn after Stop all', async ({ makeWorld, launch }) => {
  const world = await makeWorld({ script: ({ last }) => (last.includes('never mind') ? 'Fine.' : { fault: 'hang' }) })
  const { page, say } = await launch(world)
  await say('Tidy up')
  await world.server.until(({ last }) => last.includes('Tidy up'))
  await button(page, 'Stop all').waitFor()
  await say('also delete the old migrations')
  const box = page.getByRole('textbox', { name: 'Message', exact: true })
  await box.fill('typed since')
  await page.getByTitle('Take it back into the message box').click()
  await expect(box).toHaveValue('also delete the old migrations\ntyped since')
  await expect(box).toBeFocused()
  await expect(page.getByText('Not read yet')).toBeHidden()

  await box.press('Enter')
  await expect(page.getByText('Not read yet')).toBeVisible()
  await button(page, 'Stop all').click()
  await expect(page.getByText('Undelivered: it will not be sent')).toBeVisible()
  await say('never mind')
  await expect(page.getByRole('main').getByText('Fine.')).toBeVisible()
  expect(world.server.requests.at(-1).text).not.toContain('migrations')
  await expectAccessible(page)
  await button(page, 'Withdraw').click()
  await expect(page.getByText('migrations')).toBeHidden()
})

test('a workflow that is refused leaves the mode as it was', async ({ makeWorld, launch }) => {
  const world = await makeWorld({ script: () => 'Hello there.' })
  writeFiles(world.home, { 'workflows/audit.json': JSON.stringify({ steps: [{ id: 'a', task: 'See {{input}}' }] }) })
  const { page, say } = await launch(world)
  await say('Hi')
  await expect(page.getByRole('main').getByText('Hello there.')).toBeVisible()
  await expect(button(page, 'Stop all')).toBeDisabled()
  await say('/workflow audit')
  const dialog = page.getByRole('dialog')
  await dialog.getByLabel('Mode').selectOption('full')
  await button(dialog, 'Start').click()
  await expect(dialog.getByRole('alert')).toContainText('needs an input')
  await button(dialog, 'Cancel').click()
  await expect(page.getByRole('main').getByText('Ask before changes')).toBeVisible()
})
