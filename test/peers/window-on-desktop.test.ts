// The real window on a Linux desktop: notifications shown by dunst, GTK's folder chooser, and the keychain.
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { _electron as electron } from '@playwright/test'
import { beforeEach, expect, onTestFinished, test } from 'vitest'
import { testWorld } from '../support/cli'
import { call, gate } from '../support/model-server'
import { launchOptions } from '../support/window'
import { writeFiles } from '../support/world'
import { lacking, startDesktop } from './desktop'

const problem = lacking('dunst', 'gnome-keyring-daemon', 'secret-tool', 'Xvfb', 'xdotool')
beforeEach(({ skip }) => skip(Boolean(problem), problem))

const DUNSTRC = `[global]
markup = full
format = "%s | %b"
mouse_left_click = do_action, close_current
[urgency_normal]
timeout = 0
`

async function openWindow(world, options = {}) {
  const app = await electron.launch(launchOptions(world, { ...options, env: { DISPLAY: world.env.DISPLAY } }))
  onTestFinished(() => app.close())
  const page = await app.firstWindow()
  await page.getByRole('navigation', { name: 'Conversations' }).waitFor()
  return { app, page }
}

test('a request is announced as plain text while the window is behind, opens its run, and is withdrawn once answered', async () => {
  const asks = { Paint: gate(), Build: gate(), Sweep: gate(), Front: gate() }
  const questions = { Paint: '<b>Red</b> &amp; <a href="x">blue</a> && green?' }
  const world = await testWorld({
    async script({ first, turn }) {
      const job = Object.keys(asks).find((name) => first.includes(`${name} the shed`))
      if (turn) return 'Done.'
      await asks[job].wait
      return call('ask_user', { question: questions[job] ?? `${job} now?` })
    },
  })
  const desktop = await startDesktop(world)
  await desktop.startDisplay()
  writeFiles(world.root, { dunstrc: DUNSTRC })
  const options = ['-print', '-config', join(world.root, 'dunstrc')]
  const dunst = await desktop.serve('org.freedesktop.Notifications', 'dunst', options)
  const announced = () => [...dunst.printed.matchAll(/formatted: '(.*)/g)].map(([, text]) => text.replace(/'$/, ''))
  const shown = () => desktop.windows('--class', 'dunst')

  const { app, page } = await openWindow(world)
  for (const job of Object.keys(asks)) {
    await page.keyboard.press('Control+N')
    const box = page.getByRole('textbox', { name: 'Message', exact: true })
    await page.getByRole('heading', { name: / the shed$/ }).waitFor({ state: 'hidden' })
    await box.fill(`${job} the shed`)
    await box.press('Enter')
    await page.getByRole('heading', { name: `${job} the shed` }).waitFor()
  }
  // With no window manager, the focus goes where it is put. On the root, it goes on to whatever is under the pointer.
  const [window] = await desktop.windows('--name', 'Offshoot')
  const [root] = await desktop.windows('--maxdepth', '0', '--name', '')
  async function focus(id) {
    await desktop.run('xdotool', 'mousemove', '1599', '999', 'windowfocus', id)
    const isFocused = () => app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].isFocused())
    await expect.poll(isFocused).toBe(id === window)
  }
  async function answer(job) {
    await page.getByRole('link', { name: `${job} the shed` }).click()
    await page.getByRole('heading', { name: `${job} the shed` }).waitFor()
    await page.getByRole('textbox', { name: 'Answer' }).fill('Yes')
    await page.keyboard.press('Enter')
    await page.getByRole('main').getByText('Done.').waitFor()
  }

  await focus(window)
  // The badge is set in the step that would announce the request.
  await app.evaluate(({ app }) => {
    app.setBadgeCount = (count) => Object.assign(globalThis, { count })
  })
  asks.Front.open()
  await expect.poll(() => app.evaluate(() => globalThis.count)).toBe(1)
  await focus(root)
  asks.Paint.open()
  await expect.poll(announced).toHaveLength(1)
  // This is the markup that dunst draws, in which it has escaped the bare ampersands itself.
  expect(announced()[0]).toMatch(/^Question from .* \| ‹b›Red‹\/b› ＆amp; ‹a href="x"›blue‹\/a› &amp;&amp; green\?$/)

  await expect.poll(shown).toHaveLength(1)
  await desktop.run('xdotool', 'mousemove', '--window', ...(await shown()), '40', '20', 'click', '1')
  await page.getByRole('heading', { name: 'Paint the shed' }).waitFor()
  await expect.poll(shown).toEqual([])

  await focus(root)
  asks.Build.open()
  await expect.poll(() => announced().at(-1)).toContain('Build now?')
  asks.Sweep.open()
  await expect.poll(() => announced().at(-1)).toContain('Sweep now?')
  await expect.poll(() => desktop.run('dunstctl', 'count', 'displayed')).toBe('1')

  // As from a phone: the window stays behind, so a request that still waits takes the answered one's place.
  await answer('Sweep')
  await expect.poll(() => announced().at(-1)).toContain('Build now?')
  await focus(window)
  await answer('Build')
  await expect.poll(shown).toEqual([])
}, 90_000)

test("a folder is opened through the system's own dialog", async () => {
  const world = await testWorld()
  const folder = join(world.root, 'garden shed')
  mkdirSync(folder)
  const desktop = await startDesktop(world)
  await desktop.startDisplay()
  const { app, page } = await openWindow(world, { folder: null })
  const dialogs = () => desktop.windows('--name', 'Choose a project folder')

  await page.keyboard.press('Control+O')
  await expect.poll(dialogs).toHaveLength(1)
  // Typing would race with GTK's completion.
  await app.evaluate(({ clipboard }, text) => clipboard.writeText(text), `${folder}/`)
  await desktop.run('xdotool', 'windowfocus', '--sync', ...(await dialogs()), 'key', 'ctrl+l', 'ctrl+v')
  // GTK ignores Open until it has looked the folder up.
  await expect.poll(() => desktop.run('xdotool', 'key', 'alt+o').then(dialogs), { interval: 250 }).toEqual([])
  await expect.poll(() => page.getByTitle('Work in another folder').allInnerTexts()).toEqual([folder])
}, 90_000)

test('a key from the window reaches the keychain', async () => {
  const world = await testWorld()
  const desktop = await startDesktop(world)
  await Promise.all([desktop.startDisplay(), desktop.startKeyring()])
  const { page } = await openWindow(world)
  await page.evaluate(() => window.offshoot.call('setKey', { provider: 'openai', key: 'sk-made-up' }))
  expect(await desktop.run('secret-tool', 'lookup', 'service', 'Offshoot')).toBe('sk-made-up')
}, 90_000)
