import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { expectAccessible, test } from '../support/window'
import { writeFiles } from '../support/world'

test('a check is set from the message box, verdicts show on rows and in the report, and a command step is edited on its card', async ({
  makeWorld,
  launch,
}) => {
  const tasks = [
    { label: 'no-retries', task: 'Drop the tests', check: 'test ! -f test/queue.test.js' },
    { label: 'ledger-lock', task: 'Claim it', check: 'echo expected 1 charge, got 2; false' },
  ]
  const steps = [
    { id: 'lint', run: 'echo first' },
    { id: 'fix', task: 'Claim it', check: 'true', needs: ['lint'] },
  ]
  const world = await makeWorld({
    files: { 'test/queue.test.js': '' },
    config: { permission: { bash: 'allow' } },
    script({ first, turn }) {
      if (first.includes('Go on'))
        return [call('subagent', { tasks }), call('workflow', { steps })][turn] ?? 'All over.'
      return first.includes('Drop the') && !turn ? call('bash', { command: 'rm test/queue.test.js' }) : 'It passes.'
    },
  })
  const { page, say, resize } = await launch(world)
  await page.getByRole('button', { name: 'Check', exact: true }).click()
  await page.getByRole('textbox', { name: 'Command that must pass' }).fill('test ! -f test/queue.test.js')
  await page.keyboard.press('Enter')
  await say('Go on')
  const approval = page.getByRole('group', { name: 'Approval from build' })
  await approval.getByRole('button', { name: 'Edit step lint' }).click()
  await approval.getByRole('textbox', { name: 'Command' }).fill('until [ -f go ]; do sleep 0.05; done; echo edited')
  await approval.getByRole('button', { name: 'Allow once' }).click()
  // Both subagents have ended, and the command step is at work.
  await expect(page.getByRole('navigation', { name: 'Conversations' })).toContainText('2/3')
  writeFiles(world.project, { go: '' })
  await expect(page.getByRole('main').getByText('All over.')).toBeVisible()
  expect(world.server.requests.some(({ first }) => /<report>.*\nedited/.test(first))).toBe(true)
  await expect(page.locator('main header').first()).toContainText('check passed')
  await expect(page.getByText('check failed 3 times', { exact: true })).toBeVisible()
  // On the subagent's row, and in the header for the conversation's own check.
  await expect(page.getByText('removed 1 test file', { exact: true })).toHaveCount(2)
  await resize(900, 600)
  await page.getByRole('link', { name: 'Subagent no-retries' }).click()
  await expect(page.getByRole('button', { name: 'Stop all' })).toBeInViewport({ ratio: 1 })
  await page.getByRole('button', { name: 'Check: test ! -f test/queue.test.js' }).click()
  await page.getByRole('button', { name: 'Remove', exact: true }).click()
  await expect(page.getByRole('button', { name: 'Check', exact: true })).toBeVisible()
  await page.getByRole('link', { name: 'Subagent lint' }).click()
  await page.getByRole('link', { name: 'Subagent ledger-lock' }).click()
  await page.getByRole('tab', { name: 'Report' }).click()
  await expect(page.getByRole('tabpanel')).toContainText('expected 1 charge, got 2')
  await expectAccessible(page)
})
