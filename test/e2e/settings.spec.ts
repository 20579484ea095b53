import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { parse } from 'jsonc-parser'
import { expectAccessible, test } from '../support/window'

async function openSettings(world, launch, section) {
  const window = await launch(world)
  const file = join(world.home, 'config.json')
  const show = (name) => window.page.getByRole('navigation', { name: 'Sections' }).getByRole('button', { name }).click()
  await window.page.getByRole('button', { name: 'Settings' }).click()
  await show(section)
  const text = () => readFileSync(file, 'utf8')
  return { ...window, file, show, text, saved: () => parse(text()) }
}

test('limits and the theme follow the config file both ways, which keeps its comments', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld()
  const { app, page, file, show, text, saved } = await openSettings(world, launch, 'Execution & history')
  const forks = page.getByRole('region', { name: 'Subagents' }).getByRole('spinbutton', { name: 'Forks per task' })
  await expect(forks).toHaveValue('16')

  writeFileSync(file, '// Mine\n{ "subagents": { "forksPerTask": 5 } }\n')
  await expect(forks).toHaveValue('5')

  await forks.fill('-1')
  await forks.press('Enter')
  await expect(page.getByRole('alert')).toHaveText('Enter a whole number, 0 or more. It stays at 5.')
  await expectAccessible(page)
  await forks.fill('0')
  await page.getByRole('switch').click()
  await page.getByRole('spinbutton', { name: 'Budget per message' }).fill('2.5')
  await expect.poll(() => saved().subagents).toEqual({ forksPerTask: 0, fork: false, budgetUsd: 2.5 })
  await expect(page.getByRole('alert')).toBeHidden()

  await show('Appearance')
  await page.getByRole('radio', { name: 'Dark' }).click()
  await expect(page.locator('body')).toHaveCSS('background-color', 'rgb(24, 24, 22)')
  expect(await app.evaluate(({ nativeTheme }) => nativeTheme.themeSource)).toBe('dark')
  expect(text()).toContain('// Mine')

  const broken = '{\n  "mode": "sometimes"\n}\n'
  writeFileSync(file, broken)
  await expect(page.getByRole('alert')).toContainText(/config\.json.*2.*mode/)
  await expect(page.getByRole('radio', { name: 'Dark' })).toBeChecked()
})

test('rules are added, changed, reordered and removed in the order that they are judged', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({ config: { permission: { bash: 'ask', fetch: 'deny' } } })
  const { page, saved } = await openSettings(world, launch, 'Permissions')
  const expectRules = (rules) => expect.poll(() => JSON.stringify(saved().permission)).toBe(JSON.stringify(rules))

  const form = page.getByRole('form', { name: 'New rule' })
  await form.getByLabel('Tool').fill('bash')
  await form.getByLabel('Pattern').fill('rm *')
  await form.getByRole('button', { name: 'Add' }).click()
  await page.getByLabel('Action for bash rm *').selectOption('deny')
  await expectRules({ bash: { '*': 'ask', 'rm *': 'deny' }, fetch: 'deny' })
  await expectAccessible(page)

  await page.getByRole('button', { name: 'Move bash rm * up' }).click()
  await expectRules({ bash: { 'rm *': 'deny', '*': 'ask' }, fetch: 'deny' })
  await expect(page.getByRole('button', { name: 'Move bash rm * up' })).toBeDisabled()
  await page.getByRole('button', { name: 'Move fetch * up' }).click()
  await expectRules({ fetch: 'deny', bash: { 'rm *': 'deny', '*': 'ask' } })
  await page.getByRole('button', { name: 'Remove bash *' }).click()
  await expectRules({ fetch: 'deny', bash: { 'rm *': 'deny' } })

  await page.getByLabel('Default mode').selectOption('read-only')
  await expect.poll(() => saved().mode).toBe('read-only')
})

test('a custom provider and its key, entered in Settings, answer a message', async ({ makeWorld, launch }) => {
  const world = await makeWorld({ config: null, script: () => 'Through the gateway.' })
  const { page, say, text } = await openSettings(world, launch, 'Models')

  await page.getByRole('button', { name: 'Add a custom provider' }).click()
  const dialog = page.getByRole('dialog')
  await dialog.getByLabel('Name').fill('work')
  await dialog.getByLabel('Address').fill(world.server.provider('openai-completions').baseUrl)
  await dialog.getByLabel('API key').fill(world.server.key)
  await dialog.getByRole('button', { name: 'Add' }).click()
  await expect(dialog.getByRole('alert')).toHaveText('Name at least one model.')
  await dialog.getByLabel('Models').fill('m, cheap')
  await dialog.getByRole('button', { name: 'Add' }).click()

  await expect(page.getByRole('region', { name: 'Providers' })).toContainText(/Key in .*keychain.* · 2 models/)
  expect(text()).not.toContain(world.server.key)
  await page.getByLabel('Default model').selectOption('work/cheap')
  await expect(page.getByText('Conversations start with work/cheap.')).toBeVisible()
  await expectAccessible(page)

  await page.keyboard.press('ControlOrMeta+N')
  await say('Hello')
  await expect(page.getByRole('main').getByText('Through the gateway.')).toBeVisible()
  expect(world.server.requests[0].model).toBe('cheap')
})
