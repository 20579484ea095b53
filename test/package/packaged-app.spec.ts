import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { _electron as electron, expect } from '@playwright/test'
import { needs } from '../support/needs'
import { root } from '../support/paths'
import { launchOptions, test } from '../support/window'
import { documents } from '../support/world'
import { expectJobDone, isWindows, jobWorld, run } from './job'

const dist = join(root, 'dist')
const made = (pattern) => join(dist, readdirSync(dist).find((name) => pattern.test(name)) ?? `nothing like ${pattern}`)

const LAYOUT = {
  linux: { program: 'offshoot-app', command: 'offshoot' },
  darwin: {
    folder: /^mac/,
    program: 'Offshoot.app/Contents/MacOS/Offshoot',
    command: 'Offshoot.app/Contents/Resources/bin/offshoot',
  },
  win32: { folder: /^win.*unpacked$/, program: 'Offshoot.exe', command: 'resources/bin/offshoot.cmd' },
}[process.platform]

// Outside the checkout, whose modules would stand in for missing ones, and with a space in the path.
let app: string
test.beforeAll(async () => {
  app = mkdtempSync(join(tmpdir(), 'offshoot app-'))
  if (LAYOUT.folder) cpSync(made(LAYOUT.folder), app, { recursive: true, verbatimSymlinks: true })
  else await run('tar', ['-xzf', made(/\.tar\.gz$/), '--strip-components=1', '-C', app])
  writeFileSync(join(app, 'node'), '#!/bin/sh\nexit 127\n', { mode: 0o755 })
})
test.afterAll(() => rmSync(app, { recursive: true, force: true }))

/** With a `node` that fails, ahead of the real one. */
const envOf = (world) => ({ ...world.env, PATH: app + delimiter + world.env.PATH })

test('the command delegates, searches, runs a confined command and calls an MCP server', async ({ makeWorld }) => {
  const world = await jobWorld(makeWorld)
  const offshoot = (...args) => run(join(app, LAYOUT.command), args, { cwd: world.project, env: envOf(world) })
  expectJobDone(await offshoot('run', 'Delegate'))
  expect(existsSync(join(world.root, 'outside'))).toBe(isWindows)
  expect(JSON.parse(await offshoot('usage', '--json')).runs).toBe(2)
})

test('the window opens on a folder and takes the tour', async ({ makeWorld }) => {
  const world = await makeWorld({ config: null, files: documents(6) })
  const options = launchOptions(world, { env: envOf(world) })
  const args = [...options.args.filter((arg) => arg.startsWith('--')), world.project]
  const window = await electron.launch({ ...options, executablePath: join(app, LAYOUT.program), args })
  try {
    expect(await window.evaluate(({ app }) => app.isPackaged)).toBe(true)
    const page = await window.firstWindow()
    await page.getByRole('button', { name: /^Take the tour/ }).click()
    await expect(page.getByRole('link', { name: /^Subagent / }).first()).toBeVisible()
    await expect(page.getByRole('group', { name: /^Question from / })).toBeVisible()
  } finally {
    await window.close()
  }
})

test('the .deb brings the command, the desktop entry and both sandboxes', async () => {
  test.skip(!needs.linuxPackages)
  const deb = made(/\.deb$/)
  const contents = await run('dpkg-deb', ['--contents', deb])
  expect(contents).toMatch(/^-rwsr-xr-x root\/root .* \.\/opt\/offshoot\/chrome-sandbox$/m)
  expect(contents).toContain('./usr/bin/offshoot -> /opt/offshoot/offshoot\n')
  expect(contents).toContain('./opt/offshoot/offshoot -> resources/bin/offshoot\n')
  expect(contents).toContain('./usr/share/applications/offshoot.desktop\n')
  expect(contents).not.toMatch(/\.(tsx?|map|pdb)$|node_modules\/(electron|react)\//m)
  expect(await run('dpkg-deb', ['--field', deb, 'Depends'])).toContain('bubblewrap')
})
