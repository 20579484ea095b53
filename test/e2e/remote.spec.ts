import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { expect } from '@playwright/test'
import { test } from '../support/browser'
import { call, gate } from '../support/model-server'
import { expectAccessible } from '../support/window'

const PHONE = { viewport: { width: 360, height: 720 }, isMobile: true, hasTouch: true }
const DESKTOP = { viewport: { width: 1280, height: 800 } }

/** Forwards another port to the server, as `ssh -L` does. It can lose the server's replies, and go down. */
async function tunnelTo(link) {
  const url = new URL(link)
  const port = Number(url.port)
  const sockets = new Set()
  const tunnel = { state: 'up', link: '', cut: () => sockets.forEach((socket) => void socket.destroy()) }
  const server = createServer((near) => {
    if (tunnel.state !== 'up') return near.destroy()
    const far = connect(port, '127.0.0.1')
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}).unref())
    near.pipe(far).on('data', (data) => tunnel.state === 'up' && near.write(data))
    far.on('close', () => near.end())
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  url.port = server.address().port
  return Object.assign(tunnel, { link: url.href })
}

/** Nothing that shows reaches past the screen, unless it is inside a box that clips or scrolls it, such as a diff. */
async function expectToFit(page, name) {
  const wide = () =>
    page.evaluate(() => {
      const isInBox = (element) =>
        element.clientWidth < 350 && getComputedStyle(element).overflowX !== 'visible'
          ? true
          : !!element.parentElement && isInBox(element.parentElement)
      const sticksOut = (element) => {
        const { left, right, width } = element.getBoundingClientRect()
        return width > 1 && (right > 361 || left < -1) && element.checkVisibility({ visibilityProperty: true })
      }
      return [...document.querySelectorAll('body *')]
        .filter(
          (element) => sticksOut(element) && !isInBox(element.parentElement) && !element.closest('[role=tablist]'),
        )
        .map((element) => element.outerHTML.slice(0, 120))
    })
  await expect.poll(wide, { message: name }).toEqual([])
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) })
}

const button = (scope, name) => scope.getByRole('button', { name, exact: true })

async function say(page, text) {
  await page.getByRole('textbox', { name: 'Message', exact: true }).fill(text)
  await button(page, 'Send').click()
}

test('a phone pairs, starts work, answers a grandchild, reviews and stops, through a dropped connection', async ({
  makeWorld,
  serve,
  visit,
}) => {
  const tools = ['subagent', 'ask_user', 'write']
  const [asking, never] = [gate(), gate()]
  async function* endless() {
    yield 'Still '
    await delay(300)
    yield 'polishing'
    await never.wait
  }
  const world = await makeWorld({
    async script({ first, turn }) {
      if (first.includes('Tidy the notes')) return call('subagent', { label: 'editor', task: 'do:edit', tools })
      if (first.includes('do:edit')) return call('subagent', { label: 'writer', task: 'do:write' })
      if (turn === 0) return asking.wait.then(() => call('ask_user', { question: 'Which colour?' }))
      if (turn === 1) return call('write', { path: 'notes.md', content: `# Teal\n${'a long line '.repeat(30)}\n` })
      return { text: endless() }
    },
  })
  const tunnel = await tunnelTo(await serve(world))
  const phone = await visit(world, tunnel.link, PHONE)
  await expect(phone.getByRole('heading', { name: 'What shall we do in project?' })).toBeVisible()
  expect(phone.url()).not.toContain('pair=')
  expect(await phone.context().cookies()).toEqual([])
  const devtools = await phone.context().newCDPSession(phone)
  const { installabilityErrors } = await devtools.send('Page.getInstallabilityErrors')
  expect(installabilityErrors.filter(({ errorId }) => errorId !== 'in-incognito')).toEqual([])
  await expectToFit(phone, 'welcome')

  // The server gets the message, but its reply is lost. The question then comes while the phone is offline.
  await phone.getByRole('textbox', { name: 'Message', exact: true }).fill('Tidy the notes')
  tunnel.state = 'down'
  await button(phone, 'Send').click()
  await expect.poll(() => world.server.requests).toHaveLength(3)
  tunnel.cut()
  await expect(phone.getByRole('alert')).toContainText('Reconnecting')
  asking.open()
  tunnel.state = 'up'
  const question = phone.getByRole('group', { name: 'Question from writer', exact: true })
  await expect(question).toContainText('Which colour?')
  expect(world.server.requests).toHaveLength(3)
  await expectToFit(phone, 'question')

  await button(phone, 'Needs you').click()
  await question.getByRole('textbox', { name: 'Answer' }).fill('Teal')
  await button(question, 'Reply').click()
  const approval = phone.getByRole('group', { name: 'Approval from writer', exact: true })
  await expect(approval).toContainText('# Teal')
  await expect(button(approval, 'Always in this project')).toHaveCount(0)
  await expectToFit(phone, 'approval')
  await expectAccessible(phone)
  await approval.getByRole('link', { name: 'writer' }).click()
  await expectToFit(phone, 'child')
  await button(phone, 'Needs you').click()
  await button(approval, 'Allow once').click()

  await button(phone, 'Conversations').click()
  await expectToFit(phone, 'conversations')
  await phone.getByRole('navigation', { name: 'Conversations' }).getByText('Tidy the notes').click()
  await expect(phone.getByRole('tabpanel')).toContainText('Still polishing')
  await phone.getByRole('navigation', { name: 'Breadcrumbs' }).getByText('Tidy the notes').click()
  await button(phone, 'Changes').click()
  await expect(phone.getByRole('region', { name: 'Review' })).toContainText('notes.md')
  await expectToFit(phone, 'changes')
  await button(phone, 'Close review').click()
  await phone
    .getByRole('button', { name: /budget/i })
    .first()
    .click()
  await expectToFit(phone, 'budget')
  await phone.keyboard.press('Escape')
  await button(phone, 'Stop all').click()
  await expect(button(phone, 'Stop all')).toBeDisabled()
  await world.server.requests.at(-1).closed
  never.open()

  await phone.reload()
  await expect(phone.getByRole('heading', { name: 'Tidy the notes' })).toBeVisible()
  await phone.keyboard.press('Control+e')
  const [saved] = await Promise.all([phone.waitForEvent('download'), button(phone, 'Export…').click()])
  expect(saved.suggestedFilename()).toBe('tidy-the-notes.html')
  await phone.keyboard.press('Control+o')
  await expectToFit(phone, 'folders')
  await phone
    .getByRole('dialog')
    .getByRole('button', { name: /^project/ })
    .click()
  await expect(phone.getByRole('heading', { name: 'What shall we do in project?' })).toBeVisible()
  const stranger = await visit(world, tunnel.link, PHONE)
  await expect(stranger.getByRole('alert')).toContainText('used already')
  await expectToFit(stranger, 'unpaired')
})

test('the desktop app serves a browser, which follows one of 64 streaming children cheaply until it is revoked @slow', async ({
  makeWorld,
  launch,
  visit,
}) => {
  let streaming = true
  async function* words() {
    yield 'So far. '.repeat(250)
    for (let count = 0; streaming; count++) yield await delay(100, `word${count} `)
  }
  const tasks = Array.from({ length: 64 }, (_, index) => ({ label: `part-${index}`, task: 'do:stream' }))
  const world = await makeWorld({
    config: { remote: { port: 0 }, subagents: { maxRunning: 64, budgetUsd: 0 } },
    script: ({ first }) => (first.includes('Stream it') ? call('subagent', { tasks }) : { text: words() }),
  })
  const { page: desk } = await launch(world)
  await button(desk, 'Settings').click()
  await button(desk, 'Remote access').click()
  await desk.getByRole('switch', { name: 'Serve this window' }).click()
  await desk.getByRole('switch', { name: 'Pair as an owner' }).click()
  await expect(desk.getByRole('img', { name: 'QR code of the pairing link' })).toBeVisible()
  const page = await visit(world, 'about:blank', DESKTOP)
  let bytes = 0
  page.on('websocket', (socket) => socket.on('framereceived', ({ payload }) => (bytes += Buffer.byteLength(payload))))
  await page.goto(await desk.getByText(/#pair=/).innerText())
  await expect(button(desk, 'Revoke')).toBeVisible()
  if (process.env.SCREENSHOTS) await desk.screenshot({ path: join(process.env.SCREENSHOTS, 'desk.png') })

  await say(page, 'Stream it')
  await expect.poll(() => world.server.requests).toHaveLength(65)
  await page.getByRole('link', { name: 'Subagent part-0', exact: true }).click()
  const panel = page.getByRole('tabpanel')
  await expect(panel).toContainText('word5 ')
  const shown = Number(/word(\d+)\D*$/.exec(await panel.innerText())[1])
  const [bytesBefore, began] = [bytes, Date.now()]
  await expect(panel).toContainText(`word${shown + 25} `)
  const perSecond = ((bytes - bytesBefore) / (Date.now() - began)) * 1000
  expect(perSecond).toBeGreaterThan(0)
  expect(perSecond).toBeLessThan(50_000)
  await button(page, 'Stop all').click()
  await expect(button(page, 'Stop all')).toBeDisabled()
  streaming = false

  // An owner reaches every page, so each is tried at the width of a phone.
  await page.setViewportSize(PHONE.viewport)
  for (const name of ['Agents', 'Usage', 'Settings']) {
    await button(page, 'Conversations').click()
    await button(page, name).click()
    await expect(page.getByRole('main').getByRole('heading').first()).toBeVisible()
    await expectToFit(page, name)
  }
  for (const section of await page.getByRole('navigation', { name: 'Sections' }).getByRole('button').all()) {
    await section.click()
    await expectToFit(page, `Settings ${await section.innerText()}`)
  }

  await button(desk, 'Revoke').click()
  await expect(page.getByRole('heading', { name: 'Pair this device' })).toBeVisible()
})
