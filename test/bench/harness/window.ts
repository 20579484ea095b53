import { _electron as electron } from '@playwright/test'
import { launchOptions } from '../../support/window'

export const MESSAGE_BOX = 'textarea[aria-label="Message"]'
export const TRANSCRIPT = '[aria-label="Transcript"]'

/** Looks in every frame. Playwright's own waiting backs off, which would add up to half a second. */
function drawn([selector, text]) {
  return new Promise((resolve) => {
    const shows = () => [...document.querySelectorAll(selector)].some(({ textContent }) => textContent.includes(text))
    const look = () => (shows() ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look))
    requestAnimationFrame(look)
  })
}

/** Opens the app, or another main script, and resolves when its message box is drawn. It closes with the scene. */
export async function windowIn(scene, script?) {
  const options = launchOptions(scene)
  const args = script ? [...options.args.filter((arg) => arg.startsWith('--')), script] : options.args
  const app = await electron.launch({ ...options, args })
  scene.onClose(() => app.close())
  const page = await app.firstWindow()
  await page.waitForURL(({ protocol }) => protocol !== 'about:', { waitUntil: 'commit' })
  await page.evaluate(drawn, [MESSAGE_BOX, ''])

  return {
    app,
    page,
    async say(text) {
      await page.fill(MESSAGE_BOX, text)
      await page.keyboard.press('Enter')
    },
    /** Milliseconds from the click or input that `act` causes to the end of the first frame with `text` in `selector`. */
    async timeToShow(act, selector, text = '') {
      const first = await page.evaluateHandle(() => ({
        at: new Promise((resolve) => {
          for (const type of ['click', 'input'])
            addEventListener(type, (event) => resolve(event.timeStamp), { capture: true, once: true })
        }),
      }))
      const [shownAt] = await Promise.all([page.evaluate(drawn, [selector, text]), act()])
      const time = shownAt - (await first.evaluate(({ at }) => at))
      if (time < 0) throw new Error(`${selector} showed "${text}" already`)
      return time
    },
  }
}
