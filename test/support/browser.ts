import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium, expect } from '@playwright/test'
import { electronPath, launcherPath, outDir } from './paths'
import { test as base } from './window'

export const test = base.extend({
  /** `visit(world, link, size)` opens a link in a fresh profile of the system's Chromium, or else its Chrome. */
  async visit({ makeWorld: _ }, use) {
    const executablePath = process.env.PATH.split(delimiter)
      .map((folder) => join(folder, 'chromium'))
      .find(existsSync)
    const errors = []
    let browser = null
    await use(async (world, link, size) => {
      browser ??= await chromium.launch({
        executablePath,
        channel: executablePath ? undefined : 'chrome',
        env: world.env,
      })
      const page = await (await browser.newContext(size)).newPage()
      page.on('pageerror', (error) => errors.push(String(error)))
      await page.goto(link)
      return page
    })
    await browser?.close()
    expect(errors).toEqual([])
  },
  /** Starts `offshoot serve`, and gives its link. */
  async serve({ makeWorld: _ }, use) {
    let child = null
    await use(async (world) => {
      const env = { ...world.env, OFFSHOOT_OUT: outDir, ELECTRON_RUN_AS_NODE: '1' }
      child = spawn(electronPath, [launcherPath, 'serve', world.project, '--port', '0'], { env, cwd: world.root })
      return String((await once(child.stdout, 'data'))[0]).trim()
    })
    if (child?.kill()) await once(child, 'exit')
  },
})
