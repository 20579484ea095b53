import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { needs } from '../support/needs'
import { expectAccessible, test } from '../support/window'
import { documents } from '../support/world'

test('a newcomer with no key and no folder takes the tour', async ({ makeWorld, launch }) => {
  const world = await makeWorld({ config: null, files: documents(6) })
  const { app, page } = await launch(world, { folder: null })
  await expect(page.getByRole('heading', { name: 'Welcome to Offshoot' })).toBeVisible()
  await expect(page.getByRole('button', { name: 'Enter a key' })).toBeVisible()
  await expectAccessible(page)

  await app.evaluate(({ dialog }, folder) => {
    dialog.showOpenDialog = async () => ({ canceled: false, filePaths: [folder] })
  }, world.project)
  await page.getByRole('button', { name: 'Take the tour' }).click()

  await expect(page.getByRole('link', { name: /^Subagent / }).first()).toBeVisible()
  await expect(page.getByRole('navigation', { name: 'Conversations' })).toContainText('reading guide')
  expect(readdirSync(world.project)).toEqual(['docs'])
  if (needs.unixFiles) expect(statSync(world.home).mode & 0o077).toBe(0)
  expect(existsSync(join(world.userHome, '.config/Offshoot'))).toBe(false)
})

test('a newcomer connects a local server, and the message typed before is not lost', async ({ makeWorld, launch }) => {
  const world = await makeWorld({ config: null, script: () => 'Hello from here.', serverOptions: { keyless: true } })
  const { page, say } = await launch(world)
  const box = page.getByRole('textbox', { name: 'Message' })
  await say('Say hello')

  await page.getByRole('button', { name: 'Use a local server' }).click()
  const server = page.getByRole('form', { name: 'llama.cpp' })
  await server.getByRole('textbox').fill('not an address')
  await server.getByRole('button', { name: 'Connect' }).click()
  await expect(server.getByRole('alert')).toContainText('http://')
  await server.getByRole('textbox').fill(`${world.server.url}/v1`)
  await server.getByRole('button', { name: 'Connect' }).click()

  await expect(page.getByRole('region', { name: 'Get started', includeHidden: true })).toHaveCount(0)
  await expect(box).toHaveValue('Say hello')
  await box.press('Enter')
  await expect(page.getByRole('main').getByText('Hello from here.')).toBeVisible()
})

test('a key in the environment just works, and trust is asked once', async ({ makeWorld, launch }) => {
  const files = { '.offshoot/agents/scout.md': '---\ndescription: Looks around\n---\nLook around.\n' }
  const world = await makeWorld({ config: null, files, script: () => 'Ready.' })
  const { baseUrl } = world.server.provider()
  world.writeConfig({ model: undefined, providers: { anthropic: { baseUrl } } })
  const { page, say } = await launch(world, { env: { ANTHROPIC_API_KEY: world.server.key } })

  const trust = page.getByRole('region', { name: 'Project trust' })
  await expect(trust).toContainText('scout')
  await trust.getByRole('button', { name: 'Trust this project' }).click()
  await expect(trust).toBeHidden()
  await say('Are you there?')
  await expect(page.getByRole('main').getByText('Ready.')).toBeVisible()

  await page.getByRole('button', { name: 'New conversation' }).click()
  await expect(page.getByRole('button', { name: 'Take the tour (scripted)' })).toBeVisible()
  await expect(trust).toBeHidden()
  await expect(page.getByRole('region', { name: 'Get started' })).toBeHidden()
})
