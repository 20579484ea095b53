// Review on 500 files and 50,000 changed lines: from the click to the first diff, and the frames of a steady scroll.
import { percentile, repeat, report } from './harness/figures'
import { inScene } from './harness/scene'
import { TRANSCRIPT, windowIn } from './harness/window'

const FILES = 500
/** Half of them are replaced, which makes 100 changed lines. */
const LINES = 100
const FRAMES = 300
const PIXELS_A_FRAME = 60

const source = (file) =>
  Array.from({ length: LINES }, (_, line) => {
    const verb = line % 20 < 10 ? 'before' : 'stays'
    return `export const value${line} = await ${verb}('part ${file}', { tries: ${line} })\n`
  }).join('')
const files = Object.fromEntries(
  Array.from({ length: FILES }, (_, file) => [`src/d${Math.floor(file / 20)}/f${file}.ts`, source(file)]),
)

async function scroll([frames, step]) {
  const list = document.querySelector('[data-review-list]')
  const times = []
  while (times.length <= frames) {
    times.push(await new Promise(requestAnimationFrame))
    list.scrollTop += step
  }
  return times.slice(1).map((time, index) => time - times[index])
}

await inScene(
  async (scene) => {
    const command = "perl -pi -e 's/before/afterwards/' src/*/*.ts"
    const cue = await scene.cue({ calls: [{ name: 'bash', input: { command } }] })
    const { page, say, timeToShow } = await windowIn(scene)
    await say(cue.text)
    await page.locator(TRANSCRIPT).getByText('Done.').waitFor({ timeout: 120_000 })

    const toggle = () => page.getByRole('button', { name: 'Changes', exact: true }).click()
    const times = await repeat(async (index) => {
      if (index) await toggle()
      const time = await timeToShow(toggle, '[data-review-list]', 'afterwards')
      await page.getByText(`+${(FILES * LINES) / 2}`).waitFor({ timeout: 120_000 })
      return time
    })
    report('Open Review on 500 files and 50,000 changed lines, the first time', times[0], 'ms', 300)
    report('Open it again', times.slice(-Math.max(1, times.length - 1)), 'ms', 300)

    const gaps = await page.evaluate(scroll, [FRAMES, PIXELS_A_FRAME])
    report('A frame while Review scrolls, on average', gaps.reduce((sum, gap) => sum + gap) / FRAMES, 'ms', 17)
    report('A frame while Review scrolls, 95th percentile', percentile(gaps, 0.95), 'ms')
  },
  { files, config: { mode: 'full' } },
)
