import { AxeBuilder } from '@axe-core/playwright'
import { test as base, _electron as electron, expect } from '@playwright/test'
import { appPath, electronPath } from './paths'
import { createWorld } from './world'

const CHROMIUM_FLAGS = ['--disable-gpu', ...(process.getuid?.() === 0 ? ['--no-sandbox'] : [])]

/** How to start the app for a world. Of this process's variables it gets only those that lead to the display. */
export function launchOptions(world, { folder = world.project, env = {} } = {}) {
  const display = Object.entries(process.env).filter(([name]) => name === 'DISPLAY' || name === 'XAUTHORITY')
  return {
    executablePath: electronPath,
    args: [...CHROMIUM_FLAGS, appPath, ...(folder ? [folder] : [])],
    env: { ...world.env, ...Object.fromEntries(display), ...env },
    cwd: world.root,
  }
}

/** Opens the real app on the world's project, or on `folder` (null names none). `errors` collects the page's. */
async function launchWindow(world, options = {}) {
  const app = await electron.launch({ ...launchOptions(world, options), colorScheme: null })
  const page = await app.firstWindow()
  const errors: string[] = []
  page.on('pageerror', (error) => errors.push(String(error)))
  await page.getByRole('navigation', { name: 'Conversations' }).waitFor()
  return {
    app,
    page,
    errors,
    /** Types into the message box and sends. */
    async say(text) {
      const box = page.getByRole('textbox', { name: 'Message', exact: true }).first()
      await box.fill(text)
      await box.press('Enter')
    },
    resize: (width, height) =>
      app.evaluate(({ BrowserWindow }, size) => BrowserWindow.getAllWindows()[0].setSize(...size), [width, height]),
  }
}

/**
 * Adds the fixtures `makeWorld(options)` and `launch(world, options)`. What they made is closed after the test, which
 * fails if a page threw.
 */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  async makeWorld({}, use) {
    const worlds = []
    await use(async (options) => {
      const world = await createWorld(options)
      worlds.push(world)
      return world
    })
    for (const world of worlds) await world.close()
  },
  // It names `makeWorld` so that windows close before their worlds do.
  async launch({ makeWorld: _ }, use) {
    const windows = []
    await use(async (world, options) => {
      const window = await launchWindow(world, options)
      windows.push(window)
      return window
    })
    for (const { app } of windows) await app.close()
    expect(windows.flatMap(({ errors }) => errors)).toEqual([])
  },
})

/** Fails on any serious or critical finding of axe on what the page shows now, in the light and the dark theme. */
export async function expectAccessible(page) {
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme })
    // The default mode opens a second page, which Electron cannot. Only colours differ the second time round.
    const axe = new AxeBuilder({ page }).setLegacyMode()
    const { violations } = await (colorScheme === 'dark' ? axe.withRules('color-contrast') : axe).analyze()
    const findings = violations
      .filter(({ impact }) => impact === 'serious' || impact === 'critical')
      .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`))
    expect(findings, `in the ${colorScheme} theme`).toEqual([])
  }
  await page.emulateMedia({ colorScheme: null })
}
