import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { expectAccessible, test } from '../support/window'
import { writeFiles } from '../support/world'

test('agents are found among hundreds, and duplicated, edited, created and deleted', async ({ makeWorld, launch }) => {
  const world = await makeWorld({ config: { permission: { bash: { 'rm *': 'deny' } } } })
  const many = Array.from({ length: 500 }, (_, n) => [`a${n}.md`, `---\ndescription: Knows topic ${n}\n---\nHelp.\n`])
  writeFiles(join(world.userHome, '.claude/agents'), {
    ...Object.fromEntries(many),
    'auditor.md': '---\ndescription: Audits payments\ntools: Read, Bash, Teleport\n---\nBe thorough.\n',
  })
  const { page } = await launch(world)
  const press = (name) => page.getByRole('button', { name, exact: true }).last().click()
  const shown = (name) => page.getByRole('article', { name, exact: true })

  await press('Agents')
  await expect(page.getByText('507 agents · 1 with warnings')).toBeVisible()
  expect(await page.getByRole('option').count()).toBeLessThan(40)
  await page.getByRole('listbox').press('End')
  await expect(page.getByRole('option', { selected: true })).toHaveAttribute('aria-posinset', '507')

  await page.getByRole('searchbox').fill('claude PAYMENTS')
  await expect(shown('auditor').getByRole('list', { name: 'Warnings' })).toContainText('Teleport')
  await expect(page.getByRole('list', { name: 'Tools with no rules' })).toHaveText('read')
  await expect(page.getByRole('list', { name: 'Tools with rules' })).toContainText(/bash.*deny rm \* from your config/)
  await expect(page.getByRole('button', { name: 'Edit' })).toBeHidden()
  await expectAccessible(page)

  await press('Duplicate…')
  await page.getByRole('textbox', { name: 'Name' }).fill('mine')
  await press('Duplicate')
  const file = join(world.home, 'agents/mine.md')
  await shown('mine').getByRole('switch', { name: 'delegation' }).click()
  await expect(page.getByRole('switch', { name: 'delegation' })).not.toBeChecked()
  await press('Edit')
  const definition = page.getByRole('textbox', { name: 'Definition' })
  await expect(definition).toHaveValue(/plugins: \[\]/)
  await definition.fill('---\ndescription: Mine now\nmode: sometimes\n---\nBe quick.\n')
  await expect(definition).toHaveAccessibleDescription(/mode/)
  await expect(page.getByRole('button', { name: 'Save' })).toBeDisabled()
  await expectAccessible(page)

  const text = '---\ndescription: Mine now\n---\nBe quick.\n'
  await definition.fill(text)
  await press('Usage')
  await press('Agents')
  await press('Save')
  await expect(shown('mine')).toContainText('Be quick.')
  expect(readFileSync(file, 'utf8')).toBe(text)

  await press('Delete…')
  await press('Delete')
  await expect(shown('mine')).toBeHidden()
  expect(existsSync(file)).toBe(false)

  await press('New agent')
  await press('Save')
  await expect(shown('my-agent')).toContainText('Yours')
})
