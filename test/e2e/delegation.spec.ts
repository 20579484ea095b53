import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect } from '@playwright/test'
import { call, gate } from '../support/model-server'
import { expectAccessible, test } from '../support/window'

const transcriptOf = (page) => page.getByRole('region', { name: 'Transcript', exact: true })
const linkTo = (page, label) => page.getByRole('link', { name: `Subagent ${label}`, exact: true })
const rowOf = (page, label) => page.getByRole('listitem').filter({ has: linkTo(page, label) })

async function* heldAfter(text, until) {
  yield text
  await until
  yield ' Done.'
}

test('the person steers a child, interrupts the parent alone, cancels from the list and stops the rest', async ({
  makeWorld,
  launch,
}) => {
  const finishing = gate()
  const world = await makeWorld({
    script({ first, turn, last, closed }) {
      if (first.includes('Scan the code')) {
        return last.includes('Check the tests too')
          ? 'The tests retry twice.'
          : { text: heldAfter('Scanning.', finishing.wait) }
      }
      if (first.includes('Keep watch')) return { text: heldAfter('Watching.', closed) }
      const tasks = [
        { label: 'scan', task: 'Scan the code' },
        { label: 'logs', task: 'Keep watch on the logs' },
        { label: 'queue', task: 'Keep watch on the queue' },
      ]
      return turn === 0 ? call('subagent', { tasks }) : 'Unexpected turn.'
    },
  })
  const { page, say } = await launch(world)
  await say('Audit the retries')
  const panel = page.getByRole('tabpanel')
  await linkTo(page, 'scan').click()
  await page.keyboard.press('Escape')
  await expect(panel).toBeHidden()
  await expect(page.getByRole('button', { name: 'Interrupt this turn' })).toBeVisible()
  await linkTo(page, 'scan').click()
  await expect(panel).toContainText('Scanning.')
  await page.getByRole('textbox', { name: 'Write to scan' }).fill('Check the tests too')
  await page.keyboard.press('Enter')
  await expect(panel).toContainText('From you · Not read yet')

  const box = page.getByRole('textbox', { name: 'Message', exact: true })
  await box.press('Escape')
  await expect(panel).toBeHidden()
  await expect(page.getByRole('button', { name: 'Interrupt this turn' })).toBeVisible()
  await box.press('Escape')
  await expect(page.getByText('3 subagents carry on')).toBeVisible()
  await linkTo(page, 'scan').click()
  finishing.open()
  await expect(rowOf(page, 'scan')).toContainText('The tests retry twice.')
  await expect(panel).not.toContainText('Not read yet')

  await say('/subagents')
  const list = page.getByRole('dialog', { name: 'Subagents' })
  await expect(list.getByRole('listbox')).toBeFocused()
  await page.keyboard.type('j\n')
  await expect(list.getByRole('region', { name: 'Transcript of logs' })).toContainText('Watching.')
  await page.keyboard.press('m')
  await list.getByRole('textbox').press('Tab')
  await expect(list.getByRole('button', { name: 'When it finishes', pressed: true })).toBeVisible()
  await page.keyboard.press('Escape')
  await page.keyboard.type('cq')
  await expect(list.getByRole('option', { name: /^Cancelled logs/ })).toBeVisible()
  await expectAccessible(page)
  await page.keyboard.press('Escape')
  await expect(rowOf(page, 'queue').getByRole('img', { name: 'Running' })).toBeVisible()

  await page.getByRole('button', { name: 'Stop all' }).click()
  await expect(rowOf(page, 'queue').getByRole('img', { name: 'Cancelled' })).toBeVisible()
  await expect.poll(() => world.server.inFlight).toBe(0)
  await expect(transcriptOf(page)).not.toContainText('Unexpected turn.')
  await expect(page.getByText('1 report waits for your next message')).toBeVisible()
})

test('reviews read as verdicts with merged findings, and a plan as its steps', async ({ makeWorld, launch }) => {
  const finding = { path: 'queue.ts', line: 12, severity: 'high', text: 'Charges twice on a timeout' }
  const results = {
    'Review safety': {
      verdict: 'does_not_hold',
      checks: [{ point: 'Retries are safe', holds: false }],
      findings: [finding],
    },
    'Review style': { verdict: 'holds_with_caveats', findings: [{ ...finding, severity: 'low' }, { text: 'Naming' }] },
    'Plan it': {
      name: 'Safe retries',
      why: 'Look first.',
      steps: [
        { id: 'look', task: 'Survey' },
        { id: 'fix', task: 'Mend', needs: ['look'] },
      ],
    },
  }
  const tasks = [
    { label: 'safety', agent: 'review', task: 'Review safety' },
    { label: 'style', agent: 'review', task: 'Review style' },
    { label: 'steps', agent: 'planner', task: 'Plan it' },
  ]
  const world = await makeWorld({
    script({ first, turn }) {
      const task = tasks.find(({ task }) => first.includes(task))?.task
      if (task) return call('submit', { result: results[task] })
      return turn === 0 ? call('subagent', { tasks }) : 'Reviewed.'
    },
  })
  const { page, say } = await launch(world)
  await say('Check the change')
  await expect(rowOf(page, 'safety')).toContainText('Does not hold')
  await expect(rowOf(page, 'style')).toContainText('Holds with caveats')
  await expect(page.getByRole('list', { name: 'Findings' }).getByRole('listitem')).toHaveText([
    /high.*queue\.ts:12.*safety, style.*Charges twice/,
    /style.*Naming/,
  ])
  await linkTo(page, 'safety').click()
  await page.getByRole('tab', { name: 'Report' }).click()
  await expect(page.getByRole('tabpanel')).toContainText(/Does not hold.*Retries are safe.*queue\.ts:12/)
  await linkTo(page, 'steps').click()
  await page.getByRole('tab', { name: 'Report' }).click()
  await expect(page.getByRole('tabpanel').getByRole('listitem')).toHaveText([/look.*Survey/, /fix.*after look.*Mend/])
})

test("a model's text loads nothing, runs nothing and keeps its angle brackets", async ({ makeWorld, launch }) => {
  let hits = 0
  const counter = createServer((_, response) => response.end(String(++hits))).unref()
  await once(counter.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${counter.address().port}/seen`
  const text = [
    `![inline](${url}) ![by reference][ref] <img src="${url}"> takes Array<string> and [a script](javascript:alert(1))`,
    `<script>document.title = 'ran'</script>`,
    '| Path | Tries |\n|---|---|\n| queue | 3 |',
    '```ts\nconst tries = 3\n```',
    `[ref]: ${url}`,
  ].join('\n\n')
  const world = await makeWorld({
    files: { 'art.md': text },
    script({ first, turn }) {
      if (turn > 0) return text
      if (!first.includes('Show pictures')) return call('read', { path: 'art.md' })
      return call('subagent', {
        tasks: ['art', `![](${url})`, `<img src=${url}>`].map((label) => ({ label, task: `Draw ![](${url})` })),
      })
    },
  })
  const { app, page, say } = await launch(world)
  await say('Show pictures')
  const transcript = transcriptOf(page)
  await expect(transcript.getByRole('cell', { name: 'queue' })).toBeVisible()
  await expect(transcript.getByRole('paragraph').filter({ hasText: 'takes Array<string> and a script' })).toBeVisible()
  await expect(transcript.getByRole('link', { name: 'a script' })).toHaveCount(0)
  await transcript.getByRole('button', { name: 'Copy code' }).click()
  await expect.poll(() => app.evaluate(({ clipboard }) => clipboard.readText())).toBe('const tries = 3')
  await expect(linkTo(page, `![](${url})`)).toBeVisible()
  await page.getByRole('button', { name: 'Exchanges with art' }).click()
  await expect(page.getByRole('region', { name: 'Exchanges with art' })).toContainText('inline (not loaded)')
  await linkTo(page, 'art').click()
  await page.getByRole('button', { name: /^read art/ }).click()
  await expect(page.getByRole('tabpanel')).toContainText(`![inline](${url})`)
  await expect(page.locator('#root img')).toHaveCount(0)
  await page.getByRole('tab', { name: 'Report' }).click()
  await expect(page.getByRole('tabpanel').getByRole('link', { name: 'inline (not loaded)' })).toBeVisible()
  await expect(page.locator('#root :is(img, script)')).toHaveCount(0)
  expect(hits).toBe(0)
  counter.close()
})

test('the composer keeps refused text, and its commands, chips and images reach the model', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({ script: ({ model, turn }) => `Turn ${turn} on ${model}.` })
  const { page, say } = await launch(world)
  const box = page.getByRole('textbox', { name: 'Message', exact: true })
  await say('/model nowhere/none')
  await say('Hello')
  await expect(page.getByRole('alert')).toContainText('nowhere')
  await expect(box).toHaveValue('Hello')
  await page.getByRole('button', { name: /^Model:/ }).click()
  await page.getByRole('textbox', { name: 'Find a model' }).fill('cheap')
  await page.keyboard.press('Enter')
  await box.press('Enter')
  await expect(transcriptOf(page)).toContainText('Turn 0 on cheap.')

  await say('/supervise on')
  await expect(page.getByRole('button', { name: 'Supervising' })).toBeVisible()
  await say('/model local/m')
  await expect(page.getByRole('button', { name: 'Model: m' })).toBeVisible()
  await box.pressSequentially('Ask @expl')
  await box.press('Tab')
  await box.pressSequentially('about')
  await box.press('Shift+Enter')
  await box.pressSequentially('this')
  await box.evaluate(async (element) => {
    const canvas = new OffscreenCanvas(8, 8)
    canvas.getContext('2d')
    const clipboardData = new DataTransfer()
    clipboardData.items.add(new File([await canvas.convertToBlob()], 'shot.png', { type: 'image/png' }))
    element.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true }))
  })
  await expect(page.getByRole('list', { name: 'Attachments' })).toBeVisible()
  await box.press('Enter')
  await expect(transcriptOf(page)).toContainText(/Now build on local\/m.*Turn 1 on m\./s)
  await expect(transcriptOf(page).getByRole('img', { name: 'Attachment 1' })).toBeVisible()
  expect(world.server.requests.at(-1).last).toContain('Ask @explore about\nthis')
})

test('a transcript goes on following a reply after the window narrows', async ({ makeWorld, launch }) => {
  const prose = 'These words wrap anew in a narrower column. '.repeat(150)
  const narrowed = gate()
  const world = await makeWorld({
    script: ({ turn }) => (turn < 2 ? { text: prose, ...call('ls') } : narrowed.wait.then(() => 'That is all.')),
  })
  const { page, say, resize } = await launch(world)
  await say('Say a lot')
  await expect(transcriptOf(page).getByRole('button', { name: /^ls/ }).nth(1)).toBeInViewport()
  await world.server.until(({ turn }) => turn === 2)
  await resize(900, 600)
  await page.waitForFunction(() => innerWidth <= 900)
  narrowed.open()
  await expect(page.getByText('That is all.')).toBeInViewport()
})

test('a long transcript draws only what is near, pages in its past, and holds still while a reply streams', async ({
  makeWorld,
  launch,
}) => {
  const more = gate()
  async function* reply() {
    yield 'Summing up.'
    await more.wait
    yield `\n\n${'x'.repeat(2_000_000)}`
  }
  const reads = (turn) =>
    Array.from({ length: 60 }, (_, index) => ({ name: 'read', input: { path: `gone-${turn}-${index}` } }))
  const world = await makeWorld({
    model: { contextWindow: 2_000_000 },
    script: ({ turn }) => (turn < 5 ? { calls: reads(turn) } : { text: reply() }),
  })
  const { page, say } = await launch(world)
  await say('Read everything')
  const transcript = transcriptOf(page)
  await expect(transcript.getByText('Summing up.')).toBeInViewport()
  await page.reload()
  await expect(transcript.getByText('Summing up.')).toBeInViewport()
  expect(await transcript.getByRole('button').count()).toBeLessThan(80)

  await expect(async () => {
    await transcript.evaluate((element) => element.scrollTo({ top: 0 }))
    await expect(transcript.getByText('Read everything')).toBeInViewport({ timeout: 300 })
  }).toPass()
  const row = transcript.getByRole('button', { name: /gone-0-3 / })
  const before = await row.boundingBox()
  more.open()
  await expect(page.getByRole('button', { name: 'Stop all' })).toBeDisabled()
  expect(await row.boundingBox()).toEqual(before)
  await page.getByRole('button', { name: 'Latest' }).click()
  await expect(transcript.getByRole('button', { name: /^Show more/ })).toBeInViewport()

  await page.getByRole('button', { name: 'Timeline' }).click()
  await page
    .getByRole('region', { name: 'Timeline' })
    .getByRole('button', { name: /: model/ })
    .first()
    .press('Enter')
  await expect(transcript.getByRole('button', { name: /gone-0-0 / })).toBeInViewport()
})
