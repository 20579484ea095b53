import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { startForge, withRemote } from '../support/forge'
import { call } from '../support/model-server'
import { expectAccessible, test } from '../support/window'

const button = (within, name) => within.getByRole('button', { name, exact: true })

test('two conversations ship branches of their own from the window', async ({ makeWorld, launch }) => {
  test.slow()
  const world = await makeWorld({
    config: { mode: 'full' },
    files: { 'a.txt': 'one\n' },
    script({ first, turn, last }) {
      if (last.includes('fix the cause')) return 'Looking at lint.'
      const [, name] = /Write (\w+)/.exec(first)
      return turn === 0 ? call('bash', { command: `echo ${name} > ${name}.txt; echo K=1 > .env` }) : `Wrote ${name}.`
    },
  })
  const { git, remote } = withRemote(world)
  const forge = await startForge(world, git)
  const { page, say } = await launch(world)
  const panel = page.getByRole('navigation', { name: 'Conversations' })
  const review = page.getByRole('region', { name: 'Review', exact: true })
  // A toast is a dialog too, but has no heading.
  const dialog = page.getByRole('dialog').filter({ has: page.getByRole('heading') })

  await button(page, 'Current branch').click()
  await page.getByRole('switch', { name: 'A branch of its own' }).click()
  await page.getByRole('textbox', { name: 'Branch name' }).fill('fix/red')
  await page.keyboard.press('Escape')
  await say('Write red')
  await expect(panel).toContainText('fix/red')
  await page.keyboard.press('ControlOrMeta+n')
  await expect(button(page, 'New branch')).toBeVisible()
  await say('Write blue')

  for (const [name, branch] of Object.entries({ red: 'fix/red', blue: 'offshoot/write-blue' })) {
    const row = panel.getByRole('link', { name: `Write ${name}` })
    await expect(row).toContainText('+1 −0')
    await row.click()
    await expect(page.getByRole('heading', { name: `Write ${name}` })).toBeVisible()
    if (!(await review.isVisible())) await button(page, 'Changes').click()
    await button(review, 'Commit').click()
    await expect(dialog.getByRole('textbox', { name: 'Commit message' })).toHaveValue(`Write ${name}\n\nWrote ${name}.`)
    const message = dialog.getByRole('textbox', { name: 'Commit message' })
    await message.fill(`Add ${name}`)
    await page.mouse.click(5, 300)
    await expect(message).toBeVisible()
    await message.press('Escape')
    await button(review, 'Commit').click()
    await expect(message).toHaveValue(`Add ${name}`)
    await button(dialog, 'Commit').click()
    await expect(page.getByRole('textbox', { name: 'Commit message' })).toBeHidden()
    await button(review, 'Open pull request').click()
    await button(dialog, 'Open pull request').click()
    await expect(review).toContainText('lint failed')
    await expect(row).toContainText('failing')
    expect(remote('diff', '--name-only', 'main', branch)).toBe(`${name}.txt`)
  }
  await expectAccessible(page)
  await button(review, 'Send the failure to the agent').click()
  await expect(page.getByRole('region', { name: 'Transcript', exact: true })).toContainText('Looking at lint.')

  await panel.getByRole('link', { name: 'Write red' }).click({ button: 'right' })
  await page.getByRole('menuitem', { name: 'Archive' }).click()
  await expect(dialog).toContainText('.env')
  await button(dialog, 'Remove and archive').click()
  await expect.poll(() => git('worktree', 'list')).not.toContain('fix/red')
  expect([git('show', 'fix/red:red.txt'), existsSync(join(world.project, 'red.txt'))]).toEqual(['red', false])
  forge.close()
})
