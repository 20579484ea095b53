// From starting Electron to a typed character in the message box, with the large store; then the same window left alone.
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { writeFiles } from '../support/world'
import { median, now, repeat, report, timed } from './harness/figures'
import { useLargeStore } from './harness/large-store'
import { cpuOf } from './harness/processes'
import { inScene } from './harness/scene'
import { MESSAGE_BOX, windowIn } from './harness/window'

const SETTLE_MS = 3000
const IDLE_MS = 10_000
const EMPTY_APP = {
  'empty.html': '<textarea aria-label="Message"></textarea>',
  'empty.cjs': `const { app, BrowserWindow } = require('electron')
    app.whenReady().then(() => new BrowserWindow({ width: 1280, height: 800 }).loadFile(__dirname + '/empty.html'))`,
}

async function launchToTyping(scene, script?) {
  const began = now()
  const { app, page } = await windowIn(scene, script)
  await page.focus(MESSAGE_BOX)
  await page.keyboard.press('x')
  const time = now() - began
  if (!(await page.inputValue(MESSAGE_BOX)).includes('x')) throw new Error('The message box took no typing')
  await app.close()
  return time
}

await inScene(async (scene) => {
  await useLargeStore(scene)
  writeFiles(scene.root, EMPTY_APP)
  const pair = async () => [await launchToTyping(scene, join(scene.root, 'empty.cjs')), await launchToTyping(scene)]
  // The first start of each makes a profile and fills caches.
  await pair()
  const pairs = await repeat(pair)
  const [empty, ours] = [0, 1].map((side) => median(pairs.map((times) => times[side])))
  report('Launch to typing: an empty Electron window', empty, 'ms')
  report('Launch to typing: 5,000 conversations and 500,000 messages stored', ours, 'ms', 1.5 * empty + 300)

  const { app, page } = await windowIn(scene)
  await page.focus(MESSAGE_BOX)
  await delay(SETTLE_MS)
  const before = cpuOf(app.process().pid)
  const elapsed = await timed(() => delay(IDLE_MS))
  report('Idle window: CPU of all processes', (100 * (cpuOf(app.process().pid) - before)) / elapsed, '%', 1)
})
