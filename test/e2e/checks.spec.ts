import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { expectAccessible, test } from '../support/window'

test('verdicts show on rows and in the report, and a command step is edited on its card', async ({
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
  const { page, say } = await launch(world)
  await say('Go on')
  const approval = page.getByRole('group', { name: 'Approval from build' })
  await approval.getByRole('button', { name: 'Edit step lint' }).click()
  await approval.getByRole('textbox', { name: 'Command' }).fill('echo edited')
  await approval.getByRole('button', { name: 'Allow once' }).click()
  await expect(page.getByRole('main').getByText('All over.')).toBeVisible()
  expect(world.server.requests.some(({ first }) => /<report>.*\nedited/.test(first))).toBe(true)
  for (const text of ['removed 1 test file', 'check failed 3 times'])
    await expect(page.getByText(text, { exact: true })).toBeVisible()
  await page.getByRole('link', { name: 'Subagent lint' }).click()
  await page.getByRole('link', { name: 'Subagent ledger-lock' }).click()
  await page.getByRole('tab', { name: 'Report' }).click()
  await expect(page.getByRole('tabpanel')).toContainText('expected 1 charge, got 2')
  await expectAccessible(page)
})
