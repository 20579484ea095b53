// Makes the pictures in docs/images from the real app, with a scripted model.
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { expect } from '@playwright/test'
import { test } from '../support/browser'
import { withRemote } from '../support/forge'
import { root } from '../support/paths'
import { writeFiles } from '../support/world'
import { FILES } from './sample-project'
import { PROMPTS, script, title } from './script'

const PHONE = { viewport: { width: 390, height: 560 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true }

const save = (page, name) => page.screenshot({ path: join(root, 'docs/images', name), animations: 'disabled' })

test('the pictures of the manual', async ({ makeWorld, launch, serve, visit }) => {
  const world = await makeWorld({ script, serverOptions: { title } })
  const provider = world.server.provider()
  world.writeConfig({
    model: 'demo/scripted',
    providers: { demo: { ...provider, models: [{ ...provider.models[0], id: 'scripted' }, provider.models[1]] } },
    permission: { edit: 'allow' },
    subagents: { budgetUsd: 3 },
  })
  world.project = join(world.userHome, 'payments-api')
  writeFiles(world.project, FILES)
  withRemote({ ...world, root: world.userHome })
  const { page, say, resize } = await launch(world)
  await resize(1400, 860)
  const button = (name, within = page) => within.getByRole('button', { name, exact: true })
  const listed = page.getByRole('navigation', { name: 'Conversations' }).getByRole('link')

  /** `prepare` sets the chips of the message box. */
  async function begin(name, prepare?) {
    await button('New conversation').click()
    await prepare?.()
    await say(PROMPTS[name])
    await listed.filter({ hasText: name }).waitFor()
  }

  async function shoot(name, colorScheme) {
    await page.emulateMedia({ colorScheme })
    await page.evaluate(() => document.activeElement.blur())
    await page.mouse.move(120, 600)
    await save(page, name)
  }

  await begin('Explain the webhook flow')
  await begin('Compare double-charge fixes', async () => {
    await button('Attempts').click()
    await page.getByRole('radio', { name: '4' }).click()
    await page.getByRole('textbox', { name: 'Check' }).fill('npm test')
    await page.keyboard.press('Escape')
  })
  await expect(page.getByRole('region', { name: '4 attempts' })).toContainText('makes every retry safe')
  await listed.filter({ hasText: 'Compare double' }).getByRole('img', { name: 'Completed' }).waitFor()
  await shoot('attempts.png', 'light')

  await begin('Audit the retry logic')
  await expect(page.getByRole('group', { name: /^(Question|Approval) from/ })).toHaveCount(2)
  await page.getByRole('link', { name: 'Subagent fix-queue' }).click()
  await expect(page.getByRole('tabpanel')).toContainText('The worker requeues on any error')
  await shoot('conversation.png', 'light')

  const phone = await visit(world, await serve(world), PHONE)
  await button('Needs you', phone).click()
  await expect(phone.getByRole('group', { name: /^(Question|Approval) from/ })).toHaveCount(2)
  await save(phone, 'phone.png')
  await phone.close()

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
  await button('Timeline').click()

  await begin('Charge each order once', async () => {
    await button('Current branch').click()
    await page.getByRole('switch', { name: 'A branch of its own' }).click()
    await page.getByRole('textbox', { name: 'Branch name' }).fill('fix/double-charge')
    await page.keyboard.press('Escape')
  })
  await page.getByText('so a retry cannot charge twice').waitFor()
  await button('Changes').click()
  const review = page.getByRole('region', { name: 'Review', exact: true })
  await review.getByText('Each charge carries the id').hover()
  await button('Comment on line 3').click()
  await review.getByRole('textbox', { name: 'Comment' }).fill('Say how long the gateway remembers a key.')
  await button('Add comment').click()
  await expect(review).toContainText('Two jobs for one order')
  await shoot('review.png', 'light')
})
