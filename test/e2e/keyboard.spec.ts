import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { test } from '../support/window'

test('fifty calls in one reply make one list, which the keyboard alone can open, leave and answer', async ({
  makeWorld,
  launch,
}) => {
  const inputs = Array.from({ length: 50 }, (_, index) => ({ label: `part-${index}`, task: `Read ${index}` }))
  const calls = [...inputs, { task: 'Read', agent: 'nobody' }].map((input) => ({ name: 'subagent', input }))
  const world = await makeWorld({
    script({ first, turn }) {
      if (first.includes('Begin')) return turn === 0 ? { calls } : 'All have reported.'
      return first.includes('Read 49') && turn === 0 ? call('ask_user', { question: 'Which?' }) : 'Read.'
    },
  })
  const { page, say } = await launch(world)
  await say('Begin')
  await expect(page.getByRole('button', { name: '49 done' })).toBeVisible()
  await expect(page.getByRole('link', { name: /^Subagent part-/ })).toHaveCount(50)
  await expect(page.getByRole('button', { name: /^subagent Read.*✕.*nobody/ })).toBeVisible()

  const link = page.getByRole('link', { name: 'Subagent part-0' })
  await link.press('Enter')
  await expect(page.getByRole('tab', { name: 'Conversation' })).toBeFocused()
  await page.keyboard.press('Escape')
  await expect(link).toBeFocused()
  await expect(page.getByRole('tablist')).toBeHidden()

  const box = page.getByRole('textbox', { name: 'Message' })
  await page.getByRole('textbox', { name: 'Answer' }).pressSequentially('That one\n')
  await expect(page.getByText('All have reported.')).toBeVisible()
  await expect(box).toBeFocused()

  await page.keyboard.type('/subagents usage\n')
  await expect(page.getByRole('radio', { name: 'This conversation' })).toBeChecked()
})
