import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { expect } from '@playwright/test'
import { historyWriter } from '../bench/harness/history'
import { call, gate } from '../support/model-server'
import { test } from '../support/window'

const STREAMS = 16
const DELTA_MS = 10

async function callEngine(page, name, input) {
  const { value, error } = await page.evaluate((args) => window.offshoot.call(...args), [name, input])
  expect(error).toBeUndefined()
  return value
}

/** Imports a copy of the one conversation that there is, with `messages` added to its end. */
async function importLonger(page, world, label, messages) {
  const [{ key }] = (await callEngine(page, 'overview', {})).conversations
  const archive = JSON.parse(await callEngine(page, 'exportRun', { run: key, format: 'json' }))
  const [run] = archive.runs
  for (const message of messages)
    archive.messages.push({ prev: run.head, id: ++run.head, run: key, at: run.endedAt, message })
  run.label = label
  const file = join(world.root, 'long.json')
  writeFileSync(file, JSON.stringify(archive))
  await callEngine(page, 'importRun', { file })
}

test('the window stays usable under sixteen fast streams over a huge history, and catches up after a crash @slow', async ({
  makeWorld,
  launch,
}) => {
  const pageKilled = gate()
  async function* endless() {
    for (let word = 0; ; word++) yield await delay(DELTA_MS, `word${word} `)
  }
  async function* untilKilled() {
    yield 'Waiting.\n\n'
    await pageKilled.wait
    yield 'Said while the page was gone.'
    await new Promise(() => {})
  }
  const world = await makeWorld({
    model: { contextWindow: 10_000_000 },
    config: { subagents: { maxRunning: STREAMS + 1, budgetUsd: 0 } },
    script({ first, last }) {
      if (first.includes('Stream on')) return { text: endless() }
      if (first.includes('Wait for the crash')) return { text: untilKilled() }
      if (!last.includes('Fan out')) return 'A short answer.'
      const streams = Array.from({ length: STREAMS }, (_, index) => ({ label: `part-${index}`, task: 'Stream on' }))
      return call('subagent', { tasks: [...streams, { label: 'witness', task: 'Wait for the crash' }] })
    },
  })
  const { app, page, say } = await launch(world)
  const transcript = page.getByRole('region', { name: 'Transcript', exact: true })
  const box = page.getByRole('textbox', { name: 'Message', exact: true })
  const open = (title) => page.getByRole('navigation', { name: 'Conversations' }).getByTitle(title).click()
  const openChild = (label) => page.getByRole('link', { name: `Subagent ${label}`, exact: true }).click()

  await say('Short')
  await expect(transcript).toContainText('A short answer.')
  const history = historyWriter().messages(10_000, { ending: 'x'.repeat(2_000_000) })
  history.at(-400).text = 'Asked long ago'
  await importLonger(page, world, 'Long', history)
  await open('Long')
  await expect(transcript.getByRole('button', { name: /^Show more/ })).toBeVisible()
  await say('Fan out')
  await expect.poll(() => world.server.inFlight).toBe(STREAMS + 1)

  await openChild('part-15')
  await expect(page.getByRole('tabpanel')).toContainText('word20 ')
  await box.pressSequentially('Still typing')
  await expect(box).toHaveValue('Still typing')
  const scrollUp = () =>
    transcript.evaluate((element) => {
      const text = element.textContent
      element.scrollBy({ top: -2 * element.clientHeight })
      return text
    })
  await expect.poll(scrollUp, { intervals: [50] }).toContain('Asked long ago')
  await open('Short')
  await expect(transcript).toContainText('A short answer.')
  await open('Long')
  await expect(box).toHaveValue('Still typing')
  await openChild('witness')
  await expect(page.getByRole('tabpanel')).toContainText('Waiting.')

  // Playwright cannot follow a page into a new process, so from here on it is driven through main.
  const inPage = (code) =>
    app.evaluate(
      ({ BrowserWindow }, code) => BrowserWindow.getAllWindows()[0].webContents.executeJavaScript(code),
      code,
    )
  const reloaded = app.evaluate(({ BrowserWindow }) => {
    const { webContents } = BrowserWindow.getAllWindows()[0]
    process.kill(webContents.getOSProcessId(), 'SIGKILL')
    return new Promise((resolve) => webContents.once('did-finish-load', () => resolve(null)))
  })
  await page.waitForEvent('crash')
  pageKilled.open()
  await reloaded
  await expect.poll(() => inPage('document.body.innerText')).toContain('Said while the page was gone.')
  expect(world.server.inFlight).toBe(STREAMS + 1)

  await inPage(`[...document.querySelectorAll('button')].find((button) => button.innerText === 'Stop all').click()`)
  await expect.poll(() => world.server.inFlight).toBe(0)
  await expect.poll(() => inPage('document.body.innerText')).toContain(`${STREAMS + 1} unfinished`)
  // No stream was begun again: two turns of the conversations, and one of each child.
  expect(world.server.requests).toHaveLength(2 + STREAMS + 1)
})
