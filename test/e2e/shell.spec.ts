import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { expectAccessible, launchOptions, test } from '../support/window'

const conversations = (page) => page.getByRole('navigation', { name: 'Conversations' })
// Blockers are numbered from 0 in the order of starting.
const keepsAwake = (app) =>
  app.evaluate(({ powerSaveBlocker }) => [...Array(20).keys()].some((id) => powerSaveBlocker.isStarted(id)))

// A virtual display has no notification service, and nothing to take the focus from the window.
const catchNotifications = (app) =>
  app.evaluate(({ BrowserWindow, Notification }) => {
    BrowserWindow.getAllWindows()[0].isFocused = () => false
    Notification.prototype.show = function () {
      globalThis.announced = this
    }
  })

test('requests are answered from Needs you by keyboard, then found, counted and tidied away', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({
    script({ first, turn, last }) {
      if (first.includes('Pick a colour'))
        return turn ? `Chose ${last}` : call('ask_user', { question: 'Which colour?' })
      if (first.includes('Make a folder')) return turn ? 'Made it.' : call('bash', { command: 'mkdir made' })
      if (turn) return 'Both are done.'
      const tasks = [
        { label: 'painter', task: 'Pick a colour' },
        { label: 'builder', task: 'Make a folder' },
      ]
      return call('subagent', { tasks })
    },
  })
  const { app, page, say } = await launch(world)
  await catchNotifications(app)
  await say('Decorate the shed')
  await expect(page.getByRole('button', { name: 'Needs you' })).toHaveAccessibleDescription('2')
  await expect(conversations(page).getByRole('link')).toHaveAccessibleName('Waiting for you Decorate the shed 0/2')

  await expect.poll(() => app.evaluate(() => globalThis.announced?.title)).toMatch(/ from (painter|builder)$/)
  await page.keyboard.press('ControlOrMeta+N')
  await app.evaluate(() => globalThis.announced.emit('click'))
  await expect(page.getByRole('heading', { name: 'Decorate the shed' })).toBeVisible()

  // The system refuses two notifications while the window is in the tray. Then the person comes back.
  const afterRefusal = await app.evaluate(({ app, BrowserWindow }) => {
    const [window] = BrowserWindow.getAllWindows()
    const flashes = []
    Object.assign(window, { isVisible: () => false, flashFrame: (on) => flashes.push(on) })
    for (const error of ['not signed', 'still not signed']) globalThis.announced.emit('failed', {}, error)
    delete window.isVisible
    window.emit('focus')
    return { isAlerted: Boolean(app.dock) || flashes.includes(true) }
  })
  expect(afterRefusal).toEqual({ isAlerted: true })
  await expect(page.getByText(/A notification could not be shown/)).toHaveText(/\(not signed\)/)

  await page.keyboard.press('ControlOrMeta+J')
  const items = page.getByRole('main').getByRole('listitem')
  await expect(items.first()).toBeFocused()
  await expectAccessible(page)
  await page.keyboard.press('ArrowDown')
  await expect(items.last()).toBeFocused()
  await page.getByRole('textbox', { name: 'Answer' }).fill('vermilion')
  await page.keyboard.press('Enter')
  await expect(items).toHaveCount(1)
  await expect(items).toBeFocused()
  await page.getByRole('button', { name: /in this conversation/ }).press('Enter')
  await expect(page.getByText('Nothing is waiting for you')).toBeVisible()
  await expect(conversations(page).getByRole('img', { name: 'Completed' })).toBeVisible()
  await expect.poll(() => keepsAwake(app)).toBe(false)

  await page.keyboard.press('ControlOrMeta+K')
  await page.keyboard.type('permissions')
  await page.keyboard.press('Enter')
  await page.getByRole('button', { name: /^Revoke bash mkdir/ }).click()
  await expect(page.getByRole('region', { name: 'Remembered approvals' })).toContainText('There are none.')

  await page.getByRole('button', { name: 'Usage' }).click()
  await expect(
    page.getByRole('table', { name: 'By outcome' }).getByRole('row', { name: /^Completed 3 / }),
  ).toBeVisible()
  await expectAccessible(page)

  await page.getByRole('button', { name: 'Search' }).click()
  await page.keyboard.type('chose "vermilion')
  const hit = page.getByRole('option', { name: /Decorate the shed › painter/ }).first()
  await expect(hit).toBeVisible()
  await expectAccessible(page)
  await hit.click()
  await expect(page.getByRole('tabpanel').getByText(/Chose.*vermilion/)).toBeInViewport()

  const choose = async (name) => {
    await conversations(page).getByRole('link').click({ button: 'right' })
    await page.getByRole('menuitem', { name }).click()
  }
  await choose('Rename')
  await page.getByRole('textbox', { name: 'Title' }).fill('The shed')
  await page.keyboard.press('Enter')
  const file = join(world.root, 'shed.json')
  await app.evaluate(({ dialog }, file) => {
    dialog.showSaveDialog = async () => ({ canceled: false, filePath: file })
    dialog.showOpenDialog = async () => ({ canceled: false, filePaths: [file] })
  }, file)
  const formats = {
    HTML: /^<!doctype html>.*vermilion/is,
    Markdown: /^# The shed.*vermilion/s,
    JSON: /^\{.*vermilion/s,
  }
  for (const [name, content] of Object.entries(formats)) {
    await choose('Export')
    await page.getByRole('radio', { name }).check()
    if (name === 'HTML') await expectAccessible(page)
    await page.getByRole('button', { name: 'Export…' }).click()
    await expect(page.getByRole('radio', { name })).toBeHidden()
    expect(readFileSync(file, 'utf8')).toMatch(content)
  }
  await expect(page.getByText(`Saved ${file}`)).toBeVisible()
  await choose('Pin')
  await expect(conversations(page).getByRole('link')).toHaveAccessibleName(/The shed Pinned/)
  await choose('Archive')
  await page.getByRole('button', { name: 'Show 1 archived' }).click()
  await choose('Delete')
  await page.getByRole('dialog', { name: 'Delete “The shed”?' }).getByRole('button', { name: 'Delete' }).click()
  await expect(conversations(page).getByRole('link')).toHaveCount(0)
  await expect(page.getByRole('heading', { name: 'What shall we do in project?' })).toBeVisible()

  await page.keyboard.press('ControlOrMeta+K')
  await page.keyboard.type('import a')
  await page.keyboard.press('Enter')
  await expect(page.getByRole('main').getByText('Both are done.')).toBeVisible()
})

test('work outlives a dead page and a closed window, and resumes after a quit', async ({ makeWorld, launch }) => {
  test.skip(!needs.unixProcesses)
  const world = await makeWorld({
    script({ last, turn }) {
      if (turn === 0) return call('fork', { note: 'Try the other way' })
      return last.includes('Try the other way') ? 'Finished.' : { fault: 'hang' }
    },
  })
  const first = await launch(world)
  await first.say('Take your time')
  await expect(conversations(first.page).getByRole('link').last()).toContainText('Forked by the agent')
  await first.app.evaluate(({ BrowserWindow }) =>
    BrowserWindow.getAllWindows()[0].setBounds({ x: 40, y: 30, width: 1000, height: 700 }),
  )
  const divider = first.page.getByRole('separator', { name: 'Width of the left panel' })
  await divider.press('ArrowLeft')
  await expect.poll(async () => (await divider.boundingBox()).x).toBeLessThan(240)
  const { x } = await divider.boundingBox()
  expect(await keepsAwake(first.app)).toBe(true)

  // Playwright cannot follow a page into a new process, so from here on the first window is read through main.
  const pageText = () =>
    first.app.evaluate(({ BrowserWindow }) =>
      BrowserWindow.getAllWindows()[0].webContents.executeJavaScript('document.body.innerText'),
    )
  await first.app.evaluate(({ BrowserWindow }) => {
    const { webContents } = BrowserWindow.getAllWindows()[0]
    process.kill(webContents.getOSProcessId(), 'SIGKILL')
    return new Promise((resolve) => webContents.once('did-finish-load', () => resolve(null)))
  })
  await expect.poll(pageText).toContain('Stop all')

  const asked = await first.app.evaluate(({ BrowserWindow, dialog }) => {
    const [window] = BrowserWindow.getAllWindows()
    return new Promise((resolve) => {
      dialog.showMessageBox = async (_parent, { message, buttons }) => {
        window.once('hide', () => resolve(message))
        return { response: buttons.indexOf('Keep working in the tray') }
      }
      window.close()
    })
  })
  expect(asked).toBe('Agents are still working')
  const main = first.app.process()
  main.kill('SIGTERM')
  expect(await once(main, 'exit')).toEqual([0, null])

  world.server.script = () => 'Finished.'
  const { page } = await launch(world)
  expect(await page.evaluate(() => [window.screenX, window.screenY, window.outerWidth])).toEqual([40, 30, 1000])
  expect((await page.getByRole('separator', { name: 'Width of the left panel' }).boundingBox()).x).toBeCloseTo(x, -1)
  await expect(conversations(page).getByRole('link').first()).toHaveAttribute('aria-current', 'page')
  await page.getByRole('button', { name: 'New conversation' }).click()
  await page.getByRole('button', { name: 'Resume' }).click()
  await expect(conversations(page).getByRole('img', { name: 'Completed' })).toHaveCount(2)
})

test('the page is confined, and a second start hands its folder to the first', async ({ makeWorld, launch }) => {
  test.skip(!needs.unixFiles)
  const world = await makeWorld()
  const [bin, opened, odd] = ['bin', 'opened', '--$(exit) a.sh'].map((name) => join(world.root, name))
  mkdirSync(bin)
  for (const editor of ['code', 'subl'])
    writeFileSync(join(bin, editor), `#!/bin/sh\nprintf '%s|' ${editor} "$@" > ${opened}`, { mode: 0o755 })
  for (const file of [opened, odd]) writeFileSync(file, '')
  const env = { PATH: `${bin}:${world.env.PATH}`, VISUAL: 'subl -w' }
  const { app, page } = await launch(world, { folder: 'missing', env })
  await expect(page.getByRole('alert')).toContainText(`Cannot open ${join(world.root, 'missing')}: it does not exist.`)

  mkdirSync(join(world.root, 'other project'))
  const { executablePath, args, ...options } = launchOptions(world, { folder: 'other project' })
  await promisify(execFile)(executablePath, args, options)
  await expect(page.getByRole('heading', { name: 'What shall we do in other project?' })).toBeVisible()

  await page.keyboard.press('ControlOrMeta+/')
  await expect(page.getByRole('dialog', { name: 'Keyboard shortcuts' })).toBeVisible()
  await expectAccessible(page)

  const reach = await page.evaluate(
    async (url) => ({
      node: typeof require,
      fetch: await fetch(url, { mode: 'no-cors' }).then(Boolean, () => false),
      popup: window.open(url),
      notifications: await Notification.requestPermission(),
      link: await window.offshoot.call('openExternal', { url: 'file:///' }),
      unknown: await window.offshoot.call('constructor', {}),
    }),
    `${world.server.url}/v1/models`,
  )
  expect(reach).toEqual({
    node: 'undefined',
    fetch: false,
    popup: null,
    notifications: 'denied',
    link: { error: 'Only web and mail links can be opened.' },
    unknown: { error: 'There is no call named "constructor".' },
  })

  const edit = (path) => page.evaluate((path) => window.offshoot.call('openInEditor', { path, line: 7 }), path)
  expect((await edit('--help')).error).toContain('not the full path')
  expect((await edit(`${odd}.gone`)).error).toContain('There is no file')
  await edit(odd)
  await expect.poll(() => readFileSync(opened, 'utf8')).toBe(`subl|${odd}:7|`)

  const navigationRefused = await app.evaluate(({ BrowserWindow }, url) => {
    const { webContents } = BrowserWindow.getAllWindows()[0]
    webContents.executeJavaScript(`location.href = ${JSON.stringify(url)}`)
    return new Promise((resolve) => webContents.once('will-navigate', (event) => resolve(event.defaultPrevented)))
  }, world.server.url)
  expect(navigationRefused).toBe(true)
})

test('a workflow that waits for approval is announced, and approved from Needs you', async ({ makeWorld, launch }) => {
  const steps = [
    { id: 'survey', task: 'Look around' },
    { id: 'sum', task: 'Sum it up', needs: ['survey'] },
  ]
  const world = await makeWorld({
    script: ({ first, turn }) =>
      first.includes('Plan it') && !turn ? call('workflow', { name: 'audit', steps }) : 'Done.',
  })
  const { app, page, say } = await launch(world)
  await catchNotifications(app)
  await page.keyboard.press('ControlOrMeta+K')
  await page.keyboard.type('usage')
  await expect(page.getByRole('combobox', { name: 'Search' })).toHaveValue('usage')
  await page.keyboard.press('Escape')
  await expect(page.getByRole('textbox', { name: 'Message' })).toBeFocused()

  await say('Plan it')
  await expect.poll(() => app.evaluate(() => globalThis.announced?.body)).toBe('Start “audit”, with 2 steps?')
  await page.keyboard.press('ControlOrMeta+J')
  await expect(page.getByRole('heading', { name: 'Needs you' })).toBeVisible()
  await expectAccessible(page)
  await page.getByRole('button', { name: 'Allow once' }).press('Enter')
  await expect(conversations(page).getByRole('img', { name: 'Completed' })).toBeVisible()
})
