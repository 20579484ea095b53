import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { expectAccessible, test } from '../support/window'

const button = (within, name) => within.getByRole('button', { name, exact: true })
const source = (changes = {}) =>
  Array.from({ length: 40 }, (_, n) => `${changes[n + 1] ?? `const step${n + 1} = await charge(job, 'card')`}\n`).join(
    '',
  )
const KEYED = "const step10 = await charge(job, 'card', { key: job.id })"
const FINDING = { path: 'src/worker.ts', line: 30, severity: 'medium', text: 'Nothing limits how often it is queued.' }

test('a plan is built, reviewed, partly reverted, and commented on across a restart', async ({ makeWorld, launch }) => {
  const world = await makeWorld({
    config: { mode: 'full' },
    files: { 'src/worker.ts': source() },
    script({ first, turn }) {
      const work = [
        call('write', { path: 'test/retry.test.ts', content: "import { work } from '../src/worker'\n" }),
        call('edit', { path: 'src/worker.ts', old: "const step10 = await charge(job, 'card')", new: KEYED }),
        call('edit', { path: 'src/worker.ts', old: "const step30 = await charge(job, 'card')", new: 'requeue(job)' }),
      ]
      if (first.includes('Mend the queue')) return work[turn] ?? 'Mended.'
      if (first.includes('Judge it'))
        return call('submit', { result: { verdict: 'holds_with_caveats', findings: [FINDING] } })
      const steps = [
        'First the queue, then a review.',
        call('subagent', { label: 'queue', task: 'Mend the queue' }),
        call('subagent', { label: 'judge', agent: 'review', task: 'Judge it' }),
      ]
      return steps[turn] ?? 'Built.'
    },
  })
  let { app, page, say, resize } = await launch(world)
  await resize(1400, 800)
  await say('/agent plan')
  await say('Stop double charges')
  await button(page, 'Approve and build').click()
  await expect(page.getByText('Built.')).toBeVisible()
  await expect(button(page, 'Approve and build')).toBeHidden()

  await button(page, 'Changes').click()
  let review = page.getByRole('region', { name: 'Review' })
  await expect(review).toContainText(/2 files\+3−2.*src\/worker\.ts.*by queue.*requeue\(job\).*judge.*Nothing limits/)
  await expect
    .poll(async () => (await review.locator('.diff-code-edit').allTextContents()).join(''))
    .toMatch(/^, { key: job.id }/)
  await button(review, '6 unchanged lines').click()
  await review.getByText('step2 =').hover()
  await button(review, 'Comment on line 2').dblclick()
  await expect(review.getByRole('textbox', { name: 'Comment' })).toHaveCount(1)
  await review.getByText('step3 =').hover()
  await button(review, 'Comment on line 3').click({ modifiers: ['Shift'] })
  await review.getByRole('textbox', { name: 'Comment' }).fill('Is this safe?')
  await button(review, 'Add comment').click()
  await expect(button(review, 'Send 1 comment')).toBeVisible()

  for (const key of ['n', 'Shift+ArrowDown', 'Shift+ArrowDown', 'c']) await page.keyboard.press(key)
  await review.getByRole('textbox', { name: 'Comment' }).fill('Key them all.')
  await page.keyboard.press('Control+Enter')
  await expect(review).toContainText('lines 10–11 · not sent yet')
  await expectAccessible(page)

  await button(review, 'Revert this hunk').last().dblclick()
  await expect(review.getByText('requeue(job)')).toBeHidden()
  expect(world.read('src/worker.ts')).toBe(source({ 10: KEYED }))
  await expect(page.getByRole('dialog', { name: 'Problem' })).toBeHidden()
  await button(review, 'Undo revert').click()
  await expect.poll(() => world.read('src/worker.ts')).toContain('requeue(job)')
  await review.getByRole('navigation').getByRole('button', { name: /retry/ }).click()
  await page.keyboard.press('v')

  await app.close()
  ;({ page } = await launch(world, { folder: null }))
  review = page.getByRole('region', { name: 'Review' })
  await expect(
    review
      .getByRole('img', { name: 'Viewed', includeHidden: true })
      .or(review.getByRole('checkbox', { checked: true }))
      .first(),
  ).toBeAttached()
  await review.getByRole('combobox', { name: 'Send to' }).selectOption('To queue')
  await button(review, 'Send 2 comments').click()
  const sent = () => world.server.requests.find(({ last }) => last.includes('Is this safe?'))
  await expect.poll(sent).toBeDefined()
  expect(sent().first).toContain('Mend the queue')
  expect(sent().last).toMatch(
    /src\/worker\.ts:2-3\n.*step2 =.*safe\?.*src\/worker\.ts:10-11\n.*job\.id.*Key them all\./s,
  )
  await expect(review).not.toContainText('not sent yet')
})
