import { readdirSync } from 'node:fs'
import { expect } from '@playwright/test'
import { call, gate } from '../support/model-server'
import { test } from '../support/window'

const approvalFrom = (page, label) => page.getByRole('group', { name: `Approval from ${label}`, exact: true })

test('five approvals stay open side by side, take no stray input, and are answered in any order', async ({
  makeWorld,
  launch,
}) => {
  const labels = ['a', 'b', 'c', 'd', 'e']
  const asking = gate()
  const world = await makeWorld({
    async script({ first, turn, last }) {
      const label = /Leave marker (\w)/.exec(first)?.[1]
      const tasks = labels.map((label) => ({ label, task: `Leave marker ${label}` }))
      if (!label) return turn === 0 ? call('subagent', { tasks }) : 'All five have reported.'
      await asking.wait
      return turn === 0 ? call('bash', { command: `echo once >> ${label}.txt # \u202Etxt` }) : last
    },
  })
  const { page, say } = await launch(world)
  await say('Leave five markers')
  await expect(page.getByRole('link', { name: 'Subagent e' })).toBeVisible()
  const box = page.getByRole('textbox', { name: 'Message', exact: true })
  await box.pressSequentially('still ')
  asking.open()
  const cards = page.getByRole('group', { name: /^Approval from/ })
  await expect(cards).toHaveCount(5)
  await page.keyboard.type('typing')
  await expect(box).toHaveValue('still typing')
  await expect(approvalFrom(page, 'a')).toContainText('echo once >> a.txt # \\u{202E}txt')

  const order = await cards.evaluateAll((all) => all.map((card) => card.ariaLabel.at(-1)))
  const card = (place) => approvalFrom(page, order[place])
  // A neighbour slides under the pointer when this card goes. Whatever is there then must not take a click.
  const allow = card(2).getByRole('button', { name: 'Allow once' })
  await allow.hover()
  const { x, y } = await allow.boundingBox()
  const underPointer = card(2).evaluate(
    (leaving, point) =>
      new Promise((resolve) => {
        const look = () => resolve(document.elementFromPoint(...point).closest('fieldset')?.ariaLabel ?? 'no card')
        new ResizeObserver(() => leaving.isConnected || requestAnimationFrame(look)).observe(leaving.parentElement)
      }),
    [x + 5, y + 5],
  )
  await allow.dblclick()
  expect(await underPointer).toBe('no card')
  await expect(cards).toHaveCount(4)

  await card(4).getByRole('button', { name: 'Deny' }).click()
  await card(0).getByRole('button', { name: 'Allow once' }).click()
  await card(3).getByRole('button', { name: 'Add a note' }).click()
  await page.keyboard.type('Use the scratch folder\n')
  await card(1).getByRole('button', { name: 'Allow once' }).click()

  await expect(page.getByText('All five have reported.')).toBeVisible()
  const allowed = order
    .slice(0, 3)
    .map((label) => `${label}.txt`)
    .sort()
  expect(readdirSync(world.project).sort()).toEqual(allowed)
  expect(allowed.map(world.read)).toEqual(['once\n', 'once\n', 'once\n'])
  await world.server.until(
    ({ first, last }) => first.includes(`marker ${order[3]}`) && last.includes('Use the scratch folder'),
  )
})

test("a grandchild's requests reach the conversation, through a reload and a restart", async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({
    files: { 'retry.ts': 'const tries = 1\nconst wait = 1\n' },
    script({ first, turn, last }) {
      if (first.includes('Raise the limits')) {
        return [
          call('read', { path: 'retry.ts' }),
          call('edit', { path: 'retry.ts', old: 'tries = 1', new: 'tries = 3' }),
          call('edit', { path: 'retry.ts', old: 'wait = 1', new: 'wait = 5' }),
          call('ask_user', { question: 'Add jitter?', options: ['With jitter', 'Without'] }),
          `Chosen: ${last}`,
        ][turn]
      }
      if (turn > 0) return /Chosen: .*/.exec(last)[0]
      if (first.includes('Pass it on')) return call('subagent', { label: 'editor', task: 'Raise the limits' })
      return call('subagent', { label: 'lead', task: 'Pass it on', tools: ['subagent', 'read', 'edit', 'ask_user'] })
    },
  })
  const { app, page, say } = await launch(world)
  await say('Tune the retries')
  await expect(approvalFrom(page, 'editor')).toContainText('+const tries = 3')
  await page.reload()
  await approvalFrom(page, 'editor').getByRole('button', { name: 'Allow all edits in this conversation' }).click()
  await expect(page.getByRole('group', { name: 'Question from editor' })).toBeVisible()
  expect(world.read('retry.ts')).toBe('const tries = 3\nconst wait = 5\n')

  await page.getByRole('link', { name: 'Subagent editor' }).click()
  await expect(page.getByRole('navigation', { name: 'Breadcrumbs' })).toHaveText('Tune the retries›lead›editor')
  await expect(page.getByRole('group', { name: 'Question from editor' })).toHaveCount(1)
  await page.getByRole('tab', { name: 'Changes', exact: true }).click()
  await expect(page.getByRole('tabpanel')).toContainText(/retry\.ts\+2−2.*tries = 3.*wait = 5/)
  await page.getByRole('button', { name: 'Close panel' }).click()

  await app.close()
  const { page: again } = await launch(world, { folder: null })
  await again.getByRole('button', { name: 'Resume', exact: true }).click()
  await again.getByRole('group', { name: 'Question from editor' }).getByRole('button', { name: 'With jitter' }).click()
  await expect(again.getByRole('paragraph').filter({ hasText: /^Chosen: .*With jitter/ })).toBeVisible()
})

test('work pauses at a budget set before the first message, goes on with a new amount, and can be retried after a failure', async ({
  makeWorld,
  launch,
}) => {
  const second = gate()
  const replies = [
    { status: 503, message: 'Too busy', headers: { 'retry-after': '0' } },
    second.wait.then(() => ({ status: 403, message: 'This key is suspended' })),
    'Listed.',
  ]
  const world = await makeWorld({
    script({ turn }) {
      if (turn === 0) return { ...call('ls'), usage: { input: 50_000, output: 0, cacheRead: 0, cacheWrite: 0 } }
      return replies.shift()
    },
  })
  const { page, say } = await launch(world)
  await page.getByRole('button', { name: 'Budget: $10' }).click()
  await page.getByLabel('Total budget in dollars').fill('0.1')
  await page.getByRole('button', { name: 'Set', exact: true }).click()
  await say('List the folder')
  const pause = page.getByRole('group', { name: 'Budget reached' })
  await expect(pause).toContainText('$0.15 of $0.10')
  await pause.getByRole('spinbutton').fill('0.12')
  await pause.getByRole('button', { name: 'Continue' }).click()
  await expect(pause.getByRole('alert')).toContainText('spent already')
  expect(world.server.requests).toHaveLength(1)
  await pause.getByRole('spinbutton').fill('2')
  await pause.getByRole('button', { name: 'Continue' }).click()
  await expect(page.getByRole('button', { name: 'Budget: $0.15 of $2' })).toBeVisible()

  await expect(page.getByText(/^Trying again.*Too busy/)).toBeVisible()
  second.open()
  await expect(page.getByRole('alert')).toContainText('This key is suspended')
  await page.getByRole('button', { name: 'Retry' }).click()
  await expect(page.getByText('Listed.')).toBeVisible()
})

test('Always in this project stores the exact line that the card shows, and Settings marks inactive grants', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({
    script: ({ turn }) => (turn < 2 ? call('bash', { command: 'rm -f *.tmp' }) : 'Tidied.'),
  })
  const { app, page, say } = await launch(world)
  await say('Tidy up')
  await expect(page.getByRole('button', { name: 'Allow exactly rm -f *.tmp in this conversation' })).toBeVisible()
  await page.getByRole('button', { name: 'Always in this project', exact: true }).click()
  await expect(page.getByRole('main').getByText('Tidied.', { exact: true })).toBeVisible()

  await app.evaluate((_, file) => {
    const store = new (process.getBuiltinModule('node:sqlite').DatabaseSync)(file, { timeout: 5000 })
    store.exec("INSERT INTO grants (tool, pattern) VALUES ('bash', 'cat *')")
    store.close()
  }, `${world.home}/offshoot.db`)
  await page.keyboard.press('ControlOrMeta+K')
  await page.keyboard.type('permissions')
  await page.keyboard.press('Enter')
  const grants = page.getByRole('region', { name: 'Remembered approvals' })
  await expect(grants).toContainText(/rm -f \*\.tmpExact lineAlways in .*project.*cat \*Inactive/)
  await grants.getByRole('button', { name: 'Revoke bash cat *' }).click()
  await expect(grants).not.toContainText('Inactive')
})

test('a model with no price is capped in tokens, and the pause, the meter and Stop all say how things stand', async ({
  makeWorld,
  launch,
}) => {
  const script = () => ({ ...call('ls'), usage: { input: 50_000, output: 0, cacheRead: 0, cacheWrite: 0 } })
  const { page, say } = await launch(await makeWorld({ script, model: { cost: undefined } }))
  await page.getByRole('button', { name: /^Budget: .* tokens/ }).click()
  await expect(page.getByText('a budget in dollars cannot limit it')).toBeVisible()
  await page.getByLabel('Total budget in tokens').fill('40000')
  await page.getByRole('button', { name: 'Set', exact: true }).click()
  await say('List the folder')
  await expect(page.getByRole('group', { name: 'Budget reached' })).toBeVisible()
  await say('And more')
  await expect(page.getByText('Not read yet: waits for a new budget')).toBeVisible()
  await page.getByTitle('Set a new budget').click()
  await expect(page.getByRole('definition').last()).toHaveText(/^50\S* of 40/)
  await page.keyboard.press('Escape')
  await page.getByRole('group', { name: 'Budget reached' }).getByRole('button', { name: /^Stop/ }).click()
  await expect(page.getByText('Stopped by you.')).toBeVisible()
})

test("a subagent's usage limit counts down in the conversation, and Resume goes on at once", async ({
  makeWorld,
  launch,
}) => {
  const replies = [call('subagent', { task: 'Count' }), { status: 429, headers: { 'retry-after': '3000' } }, 'Three.']
  const { page, say } = await launch(await makeWorld({ script: () => replies.shift() ?? 'All counted.' }))
  await say('Count the files')
  await expect(page.getByRole('alert')).toContainText('Paused at a usage limit')
  await expect(page.getByText(/^Resumes in 49m/).last()).toBeVisible()
  await page.getByRole('button', { name: 'Resume', exact: true }).click()
  await expect(page.getByText('All counted.')).toBeVisible()
})
