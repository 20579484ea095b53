import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { expectAccessible, test } from '../support/window'
import { writeFiles } from '../support/world'

const button = (within, name) => within.getByRole('button', { name, exact: true })

/** Whether the end of a name that is too long for its element lies within it. */
const lastLettersShow = (name) =>
  name.evaluate((element) => {
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT)
    const range = document.createRange()
    while (texts.nextNode()) range.selectNode(texts.currentNode)
    return range.getBoundingClientRect().right <= element.getBoundingClientRect().right + 1
  })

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
  await expect(dialog.getByLabel('Input', { exact: true })).toBeVisible()
  await dialog.getByLabel('Mode').selectOption('full')
  await button(dialog, 'Start').click()
  await expect(dialog.getByRole('alert')).toContainText('needs an input')
  await button(dialog, 'Cancel').click()
  await expect(page.getByRole('main').getByText('Ask before changes')).toBeVisible()
})

test('edits and answers outlast the page, and no second click or key undoes them', async ({ makeWorld, launch }) => {
  const steps = [
    { id: 'migrate-the-service-of-billing', task: 'Port billing' },
    { id: 'migrate-the-service-of-orders', task: 'Port orders' },
  ]
  const turns = [
    call('workflow', { name: 'port', steps }),
    call('ask_user', { question: 'Which branch?' }),
    call('ask_user', { question: 'And why?' }),
    `${'A line.\n\n'.repeat(20)}Compare HEAD~1 with HEAD~2, fix~1 with fix~2, ~~not main~~.`,
  ]
  const world = await makeWorld({ script: ({ first, turn }) => (first.includes('Move on') ? turns[turn] : 'Ported.') })
  const { page, say, resize } = await launch(world)
  await resize(900, 600)
  await say('Move on')
  const approval = page.getByRole('group', { name: 'Approval from build' })
  for (const { id } of steps) expect(await lastLettersShow(button(approval, `Edit step ${id}`)), id).toBe(true)
  await button(approval, `Edit step ${steps[0].id}`).click()
  await approval.getByRole('textbox', { name: 'Task' }).fill('Port billing, gently')
  await page.keyboard.press('Escape')
  await expect(approval.getByRole('textbox', { name: 'Task' })).toBeHidden()
  await page.keyboard.press('Escape')
  await button(approval, `Edit step ${steps[1].id}`).click()
  await button(approval, 'Drop this step').dblclick()
  await page.reload()
  await expect(approval).toContainText('with 1 step?')
  await button(approval, 'Allow once').click()
  await world.server.until(({ first }) => first.includes('Port billing, gently'))

  const answer = page.getByRole('textbox', { name: 'Answer' })
  await answer.fill('Half a thou')
  await page.reload()
  await expect(answer).toHaveValue('Half a thou')
  await say('The release branch')
  await expect(page.getByRole('group', { name: 'Question from build' })).toContainText('And why?')
  // Unfolding something stops the transcript from following its end, until a card is answered.
  await page.getByRole('button', { name: /^ask_user Which branch/ }).click()
  await button(page, 'Decline').click()
  await expect(page.locator('main del')).toHaveText(['not main'])
  await expect(page.locator('main del')).toBeInViewport()
  expect(world.server.requests.at(-1).text).toMatch(/answered: The release branch.*chose not to answer/s)

  await page.keyboard.press('ControlOrMeta+N')
  await page.keyboard.press('ControlOrMeta+K')
  await page.getByRole('combobox', { name: 'Search' }).fill('release branch')
  await page.keyboard.press('Enter')
  await expect(page.getByRole('main').getByText('HEAD~1 with HEAD~2')).toBeVisible()
})
