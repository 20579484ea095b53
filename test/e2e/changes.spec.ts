import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, existsSync, readdirSync, watch } from 'node:fs'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { kill, processesOf } from '../reliability/processes'
import { call } from '../support/model-server'
import { needs } from '../support/needs'
import { launcherPath, outDir } from '../support/paths'
import { expectAccessible, test } from '../support/window'
import { writeFiles } from '../support/world'

const button = (within, name) => within.getByRole('button', { name, exact: true })
const transcriptOf = (page) => page.getByRole('region', { name: 'Transcript', exact: true })

function commitAll({ project, env }) {
  const identity = ['-c', 'user.name=Tester', '-c', 'user.email=tester@example.com']
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'First']])
    execFileSync('git', args, { cwd: project, env, stdio: 'pipe' })
}

test('rival worktrees are applied, sent back with a conflict, and discarded', async ({ makeWorld, launch }) => {
  const tasks = ['three', 'five', 'nine'].map((label) => ({ label, task: `Set ${label}`, isolation: 'worktree' }))
  const world = await makeWorld({
    config: { mode: 'full' },
    files: { 'retry.ts': 'tries = one\n' },
    script({ first, turn, last }) {
      if (first.includes('Try some limits')) return turn === 0 ? call('subagent', { tasks }) : 'The attempts are in.'
      const value =
        turn === 0 ? first.match(/Set (three|five|nine)/)[1] : last.includes('Resolve the conflicts') && 'four'
      return value ? call('bash', { command: `echo 'tries = ${value}' > retry.ts` }) : 'Set.'
    },
  })
  commitAll(world)
  const { page, say } = await launch(world)
  await say('Try some limits')
  await expect(transcriptOf(page)).toContainText('The attempts are in.')
  const worktree = (label) => page.getByRole('group', { name: `Worktree of ${label}` })

  await page.getByRole('link', { name: 'Subagent three' }).click()
  await expect(page.getByRole('tab', { name: 'Changes' })).toHaveText('Changes 1')
  await page.getByRole('tab', { name: 'Changes' }).click()
  await expect(page.getByRole('tabpanel')).toContainText(/retry\.ts.*tries = one.*tries = three/)
  expect(world.read('retry.ts')).toBe('tries = one\n')
  await button(worktree('three'), 'Apply').click()
  await expect(worktree('three')).toContainText('Applied')
  expect(world.read('retry.ts')).toBe('tries = three\n')
  await button(page, 'Close panel').click()

  await button(page, 'Changes').click()
  await button(worktree('five'), 'Apply').click()
  await expect(worktree('five').getByRole('alert')).toContainText(/Nothing was applied.*retry\.ts/)
  expect(world.read('retry.ts')).toBe('tries = three\n')
  await expectAccessible(page)
  await button(worktree('five'), 'Send back to the child').click()
  await expect(page.getByText('tries = four', { exact: true })).toBeVisible()
  await button(worktree('five'), 'Apply').click()
  await expect(worktree('five')).toContainText('Applied')
  expect(world.read('retry.ts')).toBe('tries = four\n')

  await button(worktree('nine'), 'Discard').click()
  await button(page.getByRole('dialog', { name: 'Discard the work of nine?' }), 'Discard').click()
  await expect(button(page, 'Apply')).toBeHidden()
  await button(worktree('nine'), 'Bring back').click()
  await expect(worktree('nine')).toContainText('not applied yet')
  expect(world.read('retry.ts')).toBe('tries = four\n')
})

test("undo and redo cover a message's commands and children, and name a file that the person changed since", async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({
    config: { mode: 'full' },
    files: { 'a.txt': 'old\n', 'b.txt': 'old\n', 'c.txt': 'old\n' },
    script({ first, turn }) {
      if (first.includes('Add a note'))
        return turn === 0 ? call('write', { path: 'note.md', content: 'Hello\n' }) : 'Added.'
      const calls = [
        call('bash', { command: 'echo new | tee a.txt b.txt c*' }),
        call('subagent', { label: 'scribe', task: 'Add a note' }),
      ]
      return calls[turn] ?? 'Renewed.'
    },
  })
  const { page, say } = await launch(world)
  await say('Renew the files')
  const transcript = transcriptOf(page)
  await expect(transcript).toContainText(/4 files changed.*Renewed\./)

  await button(page, 'Changes').click()
  await expect(page.getByRole('region', { name: 'Review' })).toContainText(/a\.txt.*b\.txt.*note\.md.*scribe.*Hello/)
  await page.keyboard.press('Escape')

  writeFiles(world.project, { 'b.txt': 'mine\n' })
  await button(transcript, 'Undo').click()
  const preview = page.getByRole('dialog', { name: 'Undo the changes of this message?' })
  await expect(preview).toContainText(/c\.txt.*May be yours.*a\.txt.*note\.md.*Delete.*b\.txt stays/)
  await expectAccessible(page)
  await button(preview, 'Leave them out').click()
  await button(preview, 'Undo').dblclick()
  await expect(transcript).toContainText('b.txt was left alone because it has been changed since.')
  expect(['a.txt', 'b.txt', 'c.txt'].map(world.read)).toEqual(['old\n', 'mine\n', 'new\n'])
  expect(existsSync(join(world.project, 'note.md'))).toBe(false)
  await expectAccessible(page)

  await button(transcript, 'Redo').click()
  await expect(transcript).toContainText('4 files changed')
  expect(['a.txt', 'b.txt', 'note.md'].map(world.read)).toEqual(['new\n', 'mine\n', 'Hello\n'])
})

test('an apply that a kill cut off is met at the next start and finished, and Clean up spares its Undo', async ({
  makeWorld,
  launch,
}) => {
  test.skip(!needs.proc)
  const world = await makeWorld({
    config: { mode: 'full' },
    files: { 'pages/index': '', 'untouched.txt': 'Copied before a command, and needed by no Undo.' },
    script({ first, turn }) {
      if (turn > 0) return 'Done.'
      if (first.includes('Write them'))
        return call('bash', { command: 'for n in $(seq 40); do echo $n > pages/$n; done' })
      return call('subagent', { label: 'pages', task: 'Write them', isolation: 'worktree' })
    },
  })
  commitAll(world)
  // An apply ends by summing up the work. This git never does, so the kill cannot come too late.
  const slowGit = join(world.root, 'bin')
  writeFiles(slowGit, {
    git: `#!/bin/sh\ncase "$*" in *--numstat*) sleep 60;; esac\nPATH='${world.env.PATH}' exec git "$@"\n`,
  })
  chmodSync(join(slowGit, 'git'), 0o755)
  const offshoot = async (...args) => {
    const PATH = args[0] === 'apply' ? `${slowGit}:${world.env.PATH}` : world.env.PATH
    const env = { ...world.env, PATH, OFFSHOOT_OUT: outDir }
    const child = spawn(process.execPath, [launcherPath, ...args], { cwd: world.project, env })
    return (await Promise.all([child.stderr.toArray(), once(child, 'close')]))[0].join('')
  }
  const pages = join(world.project, 'pages')
  await offshoot('run', 'Make the site')
  const watcher = watch(pages, (_, name) => {
    if (!name.startsWith('.')) for (const { pid } of processesOf(world)) kill(pid)
  })
  await offshoot('apply', 's1')
  watcher.close()
  expect(await offshoot('list')).toMatch(/work of pages was cut off.*offshoot apply \w+\/s1/)

  const { page } = await launch(world)
  await page.getByRole('button', { name: 'Needs you' }).click()
  await button(page, 'Finish or roll back').click()
  await button(page, 'Finish applying').click()
  await expect(page.getByRole('group', { name: 'Worktree of pages' })).toContainText('Applied')
  expect(readdirSync(pages)).toHaveLength(41)

  const stored = () => readdirSync(join(world.home, 'snapshots'), { recursive: true }).length
  const before = stored()
  await page.getByRole('button', { name: 'Settings' }).click()
  await page.getByText('Execution & history').click()
  await button(page, 'Clean up').click()
  await expect.poll(stored).toBeLessThan(before)
  await expect(button(page, 'Clean up')).toHaveAttribute('aria-busy', 'false')
  await offshoot('undo')
  expect(readdirSync(pages)).toEqual(['index'])
})
