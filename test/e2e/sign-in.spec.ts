import { expect } from '@playwright/test'
import { accountServer } from '../sign-in/stand-ins'
import { expectAccessible, test } from '../support/window'

test('Settings signs in to ChatGPT and to an MCP server', async ({ makeWorld, launch }) => {
  const server = await accountServer()
  const world = await makeWorld()
  world.writeConfig({
    providers: { local: world.server.provider(), 'chatgpt-plan': { baseUrl: server.url, signInUrl: server.url } },
    mcp: { tracker: { url: `${server.url}/mcp` } },
  })
  const { app, page } = await launch(world)
  await app.evaluate(({ shell }) => {
    shell.openExternal = async (url) => void Object.assign(globalThis, { opened: url })
  })
  const click = (name) => page.getByRole('button', { name, exact: true }).click()
  async function agreeInBrowser() {
    await expect(page.getByRole('dialog')).toContainText('Go on in your browser')
    await expectAccessible(page)
    await fetch(await app.evaluate(() => globalThis.opened))
    await expect(page.getByRole('dialog')).toBeHidden()
  }
  await page.getByRole('button', { name: 'Settings' }).click()
  await click('Continue with ChatGPT')
  await agreeInBrowser()
  await expect(page.getByText('Signed in', { exact: true })).toBeVisible()

  await click('MCP servers')
  await click('Start tracker')
  await click('Sign in')
  await agreeInBrowser()
  await expect(page.getByRole('button', { name: 'Sign out of tracker' })).toBeVisible()
  server.close()
})
