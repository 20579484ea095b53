// In the window, with the large store: from the click or keystroke to the frame that shows the result.
import { repeat, report } from './harness/figures'
import { LONG, SHORT, useLargeStore } from './harness/large-store'
import { inScene } from './harness/scene'
import { TRANSCRIPT, windowIn } from './harness/window'

const LIMIT_MS = 100
const QUERIES = {
  'a rare phrase': 'long one ends',
  'common words': 'the retry queue',
  'the first letter of a word': 't',
}

await inScene(async (scene) => {
  await useLargeStore(scene)
  const { page, timeToShow } = await windowIn(scene)
  const button = (name) =>
    page.getByRole('complementary', { name: 'Offshoot' }).getByRole('button', { name, exact: true })
  const open = ({ label, ending }) => timeToShow(() => page.click(`a[title="${label}"]`), TRANSCRIPT, ending)

  const openLong = async () => {
    await open(SHORT)
    return open(LONG)
  }
  report('Open a conversation of 10,000 messages', await repeat(openLong), 'ms', LIMIT_MS)

  const openChild = (index) => {
    const part = index % LONG.children
    const click = () => page.getByRole('link', { name: `Subagent part-${part}`, exact: true }).click()
    return timeToShow(click, '[role="tabpanel"]', `That is all of part ${part}.`)
  }
  report('Open a child', await repeat(openChild), 'ms', LIMIT_MS)

  for (const [kind, query] of Object.entries(QUERIES)) {
    const search = async () => {
      await button('Search').click()
      const box = page.getByRole('combobox', { name: 'Search' })
      const time = await timeToShow(() => box.fill(query), '[aria-label="Results"]', 'In the text')
      await box.press('Escape')
      await box.waitFor({ state: 'detached' })
      return time
    }
    report(`Search 500,000 messages for ${kind}`, await repeat(search), 'ms', LIMIT_MS)
  }

  const openUsage = async () => {
    await open(SHORT)
    return timeToShow(() => button('Usage').click(), 'main', 'By outcome')
  }
  report('Open Usage', await repeat(openUsage), 'ms', LIMIT_MS)
})
