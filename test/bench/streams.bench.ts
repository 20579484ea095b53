// In the window: 64 children each stream 100 deltas a second, one of them open at the right, while the person types.
import { setTimeout as delay } from 'node:timers/promises'
import { now, percentile, REPEATS, repeat, report } from './harness/figures'
import { fanOut, inScene } from './harness/scene'
import { MESSAGE_BOX, windowIn } from './harness/window'

const CHILDREN = 64
const KEYS = 60
const KEY_GAP_MS = 60

/** From sending each key to the end of the frame that shows it. */
async function echoes(page) {
  await page.focus(MESSAGE_BOX)
  const echo = await page.evaluateHandle((selector) => {
    const echo = { times: [] }
    const afterFrame = (resolve) =>
      requestAnimationFrame(() => setTimeout(() => resolve(performance.timeOrigin + performance.now())))
    document.querySelector(selector).addEventListener('input', () => echo.times.push(new Promise(afterFrame)))
    return echo
  }, MESSAGE_BOX)
  const pressed = await repeat(async () => {
    await delay(KEY_GAP_MS)
    const at = now()
    await page.keyboard.press('x')
    return at
  }, KEYS)
  const shown = await echo.evaluate(({ times }) => Promise.all(times))
  return pressed.map((at, index) => shown[index] - at)
}

async function round(scene, { app, page, say }) {
  const child = await scene.cue({ perSecond: 100 })
  await page.getByRole('button', { name: 'New conversation', exact: true }).click()
  const stalls = await app.evaluateHandle(() => {
    const histogram = process.getBuiltinModule('node:perf_hooks').monitorEventLoopDelay({ resolution: 1 })
    histogram.enable()
    return histogram
  })
  await say((await scene.cue(fanOut(CHILDREN, child))).text)
  await child.requests(CHILDREN)
  await page
    .getByRole('link', { name: /^Subagent part-/ })
    .last()
    .click()
  await page.getByRole('tabpanel').getByText('word').first().waitFor()
  const echo = percentile(await echoes(page), 0.95)

  await page.getByRole('button', { name: 'Stop all' }).hover()
  const clicked = now()
  await page.mouse.down()
  await page.mouse.up()
  const requests = await child.requests(CHILDREN, { ended: true })
  await page.getByRole('button', { name: 'Stop all', disabled: true }).waitFor()
  const stall = await stalls.evaluate((histogram) => histogram.disable() && histogram.max / 1e6)
  return { echo, stall, stop: Math.max(...requests.map(({ endedAt }) => endedAt)) - clicked }
}

await inScene(async (scene) => {
  const window = await windowIn(scene)
  const rounds = await repeat(() => round(scene, window), Math.min(REPEATS, 3))
  const all = (name) => rounds.map((figures) => figures[name])
  report('64 streaming children: typing echo, 95th percentile', all('echo'), 'ms', 50)
  report('64 streaming children: longest main-process stall, launch to stop', all('stall'), 'ms', 50)
  report('64 streaming children: Stop all to the last stream closed', all('stop'), 'ms', 500)
})
