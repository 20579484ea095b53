import { expect } from '@playwright/test'
import { call, gate } from '../support/model-server'
import { expectAccessible, test } from '../support/window'
import { documents } from '../support/world'

const files = documents(93)
const PROMPT = 'Write a reading guide to the design notes. The password is heliotrope.'
const parts = Array.from({ length: 10 }, (_, index) => ({
  label: `part-${index}`,
  paths: Object.keys(files).slice(index * 10, index * 10 + 10),
}))

/** Each child reads its documents and reports their titles; the guide is made only of what the reports say. */
function readingGuide(reading) {
  return async ({ first, turn, last, text }) => {
    const titles = (source) => source.match(/Design note \d+/g)
    if (first.includes(PROMPT)) {
      const tasks = parts.map(({ label, paths }) => ({ label, task: `List the titles of ${paths.join(' ')}` }))
      if (turn === 0) return { text: 'I will split the notes ten ways.', ...call('subagent', { tasks }) }
      return `## Reading guide\n\n${[...new Set(titles(last))].map((title) => `1. ${title}`).join('\n')}`
    }
    const { label, paths } = parts.find(({ paths }) => first.includes(paths[0]))
    if (turn === 0) return { calls: paths.map((path) => ({ name: 'read', input: { path } })) }
    await reading.wait
    if (turn === 1 && label === 'part-3') return call('ask_user', { question: 'Who is the guide for?' })
    if (turn === 1 && label === 'part-7') return call('bash', { command: 'echo counted > count.txt' })
    return titles(text).join(', ')
  }
}

test('ten children read 93 documents, two are answered, and the guide is still there after a restart', async ({
  makeWorld,
  launch,
}) => {
  const reading = gate()
  const world = await makeWorld({ files, script: readingGuide(reading) })
  const { app, page, say } = await launch(world)
  await say(PROMPT)

  await expect(page.getByRole('link', { name: /^Subagent part-\d$/ })).toHaveCount(10)
  await expect(page.getByRole('button', { name: '10 working' })).toBeVisible()
  await page.getByRole('link', { name: 'Subagent part-3', exact: true }).click()
  await expect(page.getByRole('button', { name: /read docs\/031\.md/ })).toBeVisible()
  await page.getByRole('tab', { name: 'Assignment', exact: true }).click()
  await expect(page.getByRole('tabpanel')).toContainText('List the titles of docs/031.md')
  await expect(page.getByRole('tabpanel')).not.toContainText('heliotrope')
  await page.getByRole('tab', { name: 'Process', exact: true }).click()
  await expect(page.getByRole('tabpanel')).toContainText(/Process id\d+/)
  await page.getByRole('tab', { name: 'Conversation', exact: true }).click()

  reading.open()
  const question = page.getByRole('group', { name: 'Question from part-3', exact: true })
  const approval = page.getByRole('group', { name: 'Approval from part-7', exact: true })
  await expect(question).toContainText('Who is the guide for?')
  await expect(approval).toContainText('echo counted > count.txt')
  await expectAccessible(page)
  await question.getByRole('textbox', { name: 'Answer' }).fill('New hires')
  await question.getByRole('textbox', { name: 'Answer' }).press('Enter')
  await approval.getByRole('button', { name: 'Allow once' }).click()

  const guideOn = (shown) => shown.getByRole('listitem').filter({ hasText: /^Design note \d+$/ })
  await expect(guideOn(page)).toHaveCount(93)
  await expect(guideOn(page).last()).toBeInViewport()
  expect(world.read('count.txt')).toBe('counted\n')
  const told = world.server.requests.filter(({ last }) => last.includes('New hires'))
  expect(told.map(({ first }) => first.includes('docs/031.md'))).toEqual([true])
  const ofChildren = world.server.requests.filter(({ first }) => first.includes('List the titles'))
  expect(ofChildren.filter(({ raw }) => raw.includes('heliotrope'))).toEqual([])

  await page.getByRole('textbox', { name: 'Message', exact: true }).fill('Half a thought')
  const requests = world.server.requests.length
  await app.close()
  const { page: again } = await launch(world, { folder: null })
  await expect(guideOn(again)).toHaveCount(93)
  await expect(again.getByRole('textbox', { name: 'Message', exact: true })).toHaveValue('Half a thought')
  await again.getByRole('link', { name: 'Subagent part-9', exact: true }).click()
  await again.getByRole('tab', { name: 'Report', exact: true }).click()
  await expect(again.getByRole('tabpanel')).toContainText('Design note 091, Design note 092, Design note 093')
  expect(world.server.requests).toHaveLength(requests)
})
