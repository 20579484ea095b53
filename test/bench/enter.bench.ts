// From pressing Enter in the window to the whole request at the server, with the large store.
import { now, REPEATS, repeat, report } from './harness/figures'
import { useLargeStore } from './harness/large-store'
import { inScene } from './harness/scene'
import { MESSAGE_BOX, TRANSCRIPT, windowIn } from './harness/window'

await inScene(async (scene) => {
  await useLargeStore(scene)
  const { page } = await windowIn(scene)
  let sent = 0

  async function send() {
    const text = `Answer ${++sent}.`
    const cue = await scene.cue({ text })
    await page.fill(MESSAGE_BOX, '')
    await page.locator(MESSAGE_BOX).pressSequentially(cue.text, { delay: 10 })
    const pressed = now()
    await page.keyboard.press('Enter')
    const [{ at }] = await cue.requests()
    await page.locator(TRANSCRIPT).getByText(text).waitFor()
    await page.getByRole('button', { name: 'Stop all', disabled: true }).waitFor()
    return at - pressed
  }

  async function sendAnew() {
    await page.getByRole('button', { name: 'New conversation', exact: true }).click()
    await page.locator(TRANSCRIPT).waitFor({ state: 'detached' })
    return send()
  }

  report('Enter to the model request: the first after launch', await send(), 'ms', 30)
  report('Enter to the model request: a new conversation', await repeat(sendAnew, 2 * REPEATS), 'ms', 30)
  report('Enter to the model request: a follow-up', await repeat(send, 2 * REPEATS), 'ms', 30)
})
