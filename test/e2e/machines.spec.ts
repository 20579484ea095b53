import { execFileSync } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { electronPath } from '../support/paths'
import { expectAccessible, test } from '../support/window'

test('a machine is added and tested, its first use asks, and rows and the timeline name it', async ({
  makeWorld,
  launch,
}) => {
  test.skip(!needs.machines)
  const script = ({ messages }) => {
    if (messages.some(({ role }) => role === 'assistant')) return 'Done.'
    if (messages.some(({ text }) => text?.includes('Write it'))) return call('write', { path: 'b.txt', content: 'b\n' })
    return call('subagent', { task: 'Write it', label: 'writer', machine: 'box' })
  }
  const world = await makeWorld({ script, files: { 'a.txt': 'a\n' } })
  execFileSync('git', ['init', '-q'], { cwd: world.project, env: world.env })
  const far = join(world.root, 'far')
  mkdirSync(far)
  const { page, say } = await launch(world)

  await page.getByRole('button', { name: 'Settings' }).click()
  await page.getByRole('navigation', { name: 'Sections' }).getByRole('button', { name: 'Machines' }).click()
  await page.getByRole('button', { name: 'Add a machine…' }).click()
  const dialog = page.getByRole('dialog')
  await dialog.getByLabel('Name').first().fill('box')
  await dialog.getByText('Command', { exact: true }).click()
  await dialog.getByRole('textbox', { name: /^Command/ }).fill(`env ELECTRON_RUN_AS_NODE=1 HOME=${far}`)
  await dialog.getByLabel('Path of Node').fill(electronPath)
  await dialog.getByRole('button', { name: 'Add', exact: true }).click()
  await page.getByRole('button', { name: 'Test box' }).click()
  await expect(page.getByText(/^Connected: \w+ \w+, Node \d+/)).toBeVisible()
  await expectAccessible(page)

  await page
    .getByRole('button', { name: /New conversation/ })
    .first()
    .click()
  await say('Go')
  await expect(page.getByText(/are sent to the machine "box"/)).toBeVisible()
  await page
    .getByRole('button', { name: /^Allow/ })
    .first()
    .click()
  await expect(page.getByText(/^on box/)).toBeVisible()
  await expect(page.getByText('worktree · +1 −0')).toBeVisible()
  await page.getByRole('button', { name: 'Timeline' }).click()
  await expect(page.getByRole('region', { name: 'Timeline' }).getByText('box', { exact: true })).toBeVisible()
})
