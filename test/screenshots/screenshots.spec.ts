// Makes the pictures in docs/images from the real app, with a scripted model.
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { expect } from '@playwright/test'
import { root } from '../support/paths'
import { test } from '../support/window'
import { writeFiles } from '../support/world'
import { FILES } from './sample-project'
import { PROMPTS, script } from './script'

test('the pictures of the manual', async ({ makeWorld, launch }) => {
  const world = await makeWorld({ script })
  const provider = world.server.provider()
  world.writeConfig({
    model: 'demo/scripted',
    providers: { demo: { ...provider, models: [{ ...provider.models[0], id: 'scripted' }] } },
    permission: { edit: 'allow' },
    subagents: { budgetUsd: 3 },
  })
  const folder = join(world.userHome, 'payments-api')
  writeFiles(folder, FILES)
  const { page, say, resize } = await launch(world, { folder })
  await resize(1400, 860)
  const button = (name) => page.getByRole('button', { name, exact: true })
  const listed = page.getByRole('navigation', { name: 'Conversations' }).getByRole('link')

  async function begin(title) {
    await button('New conversation').click()
    await say(PROMPTS[title])
    await listed.filter({ hasText: PROMPTS[title].slice(0, 20) }).click({ button: 'right' })
    await page.getByRole('menuitem', { name: 'Rename' }).click()
    await page.getByRole('textbox', { name: 'Title' }).fill(title)
    await button('Rename').click()
  }

  async function shoot(name, colorScheme) {
    await page.emulateMedia({ colorScheme })
    await page.evaluate(() => document.activeElement.blur())
    await page.mouse.move(120, 600)
    await page.screenshot({ path: join(root, 'docs/images', name), animations: 'disabled' })
  }

  await begin('Explain the webhook flow')
  await begin('Audit the retry logic')
  await page.getByRole('link', { name: 'Subagent fix-queue' }).click()
  await expect(page.getByRole('group', { name: /^(Question|Approval) from/ })).toHaveCount(2)

  await begin('Migrate to the v2 client')
  await button('Allow once').click()
  await button('In cents').waitFor()
  // The person reads the question.
  await delay(2000)
  await button('In cents').click()
  await button('Timeline').click()
  await expect(
    page.getByRole('region', { name: 'Workflow v2-client' }).getByRole('img', { name: 'Completed' }),
  ).toHaveCount(3)
  await expect(page.getByRole('region', { name: 'Timeline' }).getByRole('img', { name: 'Completed' })).toHaveCount(3)
  await shoot('workflow.png', 'dark')

  await listed.filter({ hasText: 'Audit the retry logic' }).click()
  await page.getByRole('link', { name: 'Subagent fix-queue' }).click()
  await expect(page.getByRole('tabpanel')).toContainText('The worker requeues on any error')
  await shoot('conversation.png', 'light')
})
