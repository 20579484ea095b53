import { execFileSync } from 'node:child_process'
import { expect } from '@playwright/test'
import { call, gate } from '../support/model-server'
import { expectAccessible, test } from '../support/window'

const button = (within, name) => within.getByRole('button', { name, exact: true })

test('attempts from the composer are compared, and applying one discards the others', async ({ makeWorld, launch }) => {
  const commands = ['echo right > a.txt', 'echo right > a.txt; rm test/a.test.js', 'echo other > a.txt']
  const working = gate()
  const world = await makeWorld({
    config: { mode: 'full' },
    files: { 'a.txt': 'wrong\n', 'test/a.test.js': '// a\n' },
    async script({ first, turn }) {
      await working.wait
      if (!first.includes('Rank these rival')) return turn ? 'Done.' : call('bash', { command: commands.shift() })
      const sections = first.split('## Attempt ').slice(1)
      const ranking = sections
        .map((text) => ({
          id: text.match(/s\d+/)[0],
          reason: text.includes('Warning') ? 'It removes a test.' : 'A clean fix.',
        }))
        .sort((a, b) => a.reason.localeCompare(b.reason))
      return call('submit', { result: { ranking } })
    },
  })
  const identity = ['-c', 'user.name=Tester', '-c', 'user.email=tester@example.com']
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'First']])
    execFileSync('git', args, { cwd: world.project, env: world.env, stdio: 'pipe' })
  const { page, say } = await launch(world)
  await button(page, 'Attempts').click()
  await page.getByRole('radio', { name: '3' }).click()
  await page.getByRole('textbox', { name: 'Check' }).fill('grep right a.txt || ! echo expected right')
  await page.keyboard.press('Escape')
  await page.getByRole('textbox', { name: 'Message' }).fill('Put it')
  await button(page, 'Settings').click()
  await button(page, 'New conversation').click()
  await expect(button(page, '3 attempts')).toBeVisible()
  await say('Put it right')
  await expect(page.getByText('Waiting for subagents')).toBeVisible()
  await expect(page.getByText('Turn interrupted')).toBeHidden()
  working.open()

  const card = page.getByRole('region', { name: '3 attempts' })
  const best = card.getByRole('listitem').filter({ hasText: "judge's pick" })
  await expect(best).toContainText('A clean fix.', { timeout: 30_000 })
  await expect(card).toContainText(/removed 1 test file.*expected right.*failed 3 times/)
  await expectAccessible(page)
  await button(card, 'Compare').click()
  await expect(page.getByRole('dialog')).toContainText(/A clean fix.*a\.txt.*It removes a test.*Not ranked.*other/)
  await page.keyboard.press('Escape')
  expect(world.read('a.txt')).toBe('wrong\n')
  await button(best, 'Apply').click()
  await expect(button(card, 'Bring back')).toHaveCount(2)
  expect(world.read('a.txt')).toBe('right\n')
  await button(page, 'New conversation').click()
  await expect(button(page, 'Attempts')).toBeVisible()
})
