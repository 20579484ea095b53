import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { timeScale } from '../../src/renderer/features/timeline/time-scale'
import { call, gate } from '../support/model-server'
import { expectAccessible, test } from '../support/window'
import { writeFiles } from '../support/world'

const button = (within, name) => within.getByRole('button', { name, exact: true })
const step = (within, label) => within.getByRole('link', { name: `Subagent ${label}`, exact: true })
const requestFor = (world, task) => world.server.requests.find(({ first }) => first.includes(task))

const PLAN = {
  name: 'migrate',
  why: 'The two services do not share code.',
  steps: [
    { id: 'survey', task: 'List the callers', agent: 'explore' },
    { id: 'billing', task: 'Port billing', needs: ['survey'] },
    { id: 'orders', task: 'Port orders', needs: ['survey'] },
    { id: 'polish', task: 'Polish the names', needs: ['orders'] },
    { id: 'merge', task: 'Join the ports', needs: ['billing', 'polish'] },
  ],
}

test('a plan is edited and approved, a step is forked, and the timeline leads to its moments', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({
    script({ first, turn, last }) {
      if (first.includes('Move to v2')) {
        return (
          [call('subagent', { agent: 'planner', task: 'Design it' }), call('workflow', { from: 's1' })][turn] ??
          'All ported.'
        )
      }
      if (first.includes('Design it')) return turn === 0 ? call('submit', { result: PLAN }) : 'Submitted.'
      if (first.includes('Join the ports')) return 'Joined.'
      if (last.includes('Keep the old adapter')) return 'Orders use an adapter.'
      if (first.includes('Port orders')) return 'Orders use the client.'
      if (!first.includes('Port billing')) return 'Two callers.'
      return turn === 0 ? call('ask_user', { question: 'Which currency?', options: ['Euro'] }) : 'Billing is ported.'
    },
  })
  const { page, say } = await launch(world)
  await say('Move to v2')

  const approval = page.getByRole('group', { name: 'Approval from build' })
  await button(approval, 'Edit step polish').click()
  await button(approval, 'Drop this step').click()
  await button(approval, 'Edit step billing').click()
  await approval.getByLabel('Add a need').selectOption('merge')
  await expect(approval.getByRole('alert')).toContainText('is in a cycle')
  await expect(button(approval, 'Allow once')).toBeDisabled()
  await button(approval, 'Remove the need for merge').click()
  await approval.getByRole('textbox', { name: 'Task' }).fill('Port billing, gently')
  await approval.getByRole('combobox', { name: 'Model' }).selectOption('local/cheap')
  await approval.getByRole('combobox', { name: 'Mode', exact: true }).selectOption('auto')
  await approval.getByLabel('Budget in dollars').fill('5')
  await expectAccessible(page)
  await button(approval, 'Allow once').click()

  const card = page.getByRole('region', { name: 'Workflow migrate' })
  await expect(card).toContainText('2 of 4 steps done')
  await expect(page.getByRole('button', { name: /^Budget: .* of \$5$/ })).toBeVisible()
  await expect(button(page, 'Mode: Work in the project')).toBeVisible()
  expect(requestFor(world, 'Port billing, gently').model).toBe('cheap')

  await step(card, 'orders').focus()
  await page.keyboard.press('Tab')
  await page.keyboard.press('Enter')
  await page.getByRole('textbox', { name: 'Note' }).fill('Keep the old adapter')
  await button(page, 'Start the fork').click()
  await expect(card).toContainText('fork · Keep the old adapter')
  const [billing, orders, fork] = await Promise.all(
    ['billing', 'orders', 'orders~1'].map((label) => step(card, label).boundingBox()),
  )
  expect([billing.x === fork.x, billing.y < orders.y, orders.y < fork.y]).toEqual([true, true, true])

  await button(page, 'Timeline').click()
  const timeline = page.getByRole('region', { name: 'Timeline' })
  await expect(timeline.getByRole('button', { name: /^billing: waiting for you/ })).toBeVisible()
  await expectAccessible(page)
  await button(page, 'Euro').click()
  await expect(page.getByRole('region', { name: 'Transcript', exact: true })).toContainText('All ported.')
  expect(requestFor(world, 'Join the ports').first).toMatch(/Orders use the client.*Orders use an adapter/s)
  expect(requestFor(world, 'Polish the names')).toBeUndefined()

  await step(card, 'billing').click()
  await page.getByRole('tab', { name: 'Process' }).click()
  await timeline.getByRole('button', { name: /^billing: waiting for you/ }).click()
  await expect(page.getByRole('tab', { name: 'Conversation', selected: true })).toBeVisible()
  await expect(page.getByRole('tabpanel')).toContainText('Billing is ported.')
  await step(card, 'orders~1').click()
  await expect(page.getByRole('tabpanel')).toContainText('Orders use an adapter.')
})

const AUDIT = `
input: the folder to audit
steps:
  - id: list
    task: List the files of {{input}}
    outputSchema: { type: object, properties: { files: { type: array } } }
  - { id: read, task: 'Read {{item}} closely', forEach: list.files }
  - { id: sum, task: Sum it up, needs: read }
`

test('a saved workflow takes its input, pauses, retries a failed step and is saved again', async ({
  makeWorld,
  launch,
}) => {
  const listing = gate()
  let broken = true
  const world = await makeWorld({
    async script({ first, turn }) {
      if (/Read [bc].ts closely/.test(first) && broken) return { status: 400, message: 'The model is switched off.' }
      if (!first.includes('List the files of src/queue') || turn > 0) return 'Fine.'
      await listing.wait
      return call('submit', { result: { files: ['a.ts', 'b.ts', 'c.ts'] } })
    },
  })
  writeFiles(world.home, {
    'workflows/audit.yaml': AUDIT,
    'workflows/loop.yaml': 'steps:\n- {id: a, task: A, needs: a}',
  })
  const { page, say } = await launch(world)
  await say('/workflow loop')
  const dialog = page.getByRole('dialog')
  await expect(dialog.getByRole('alert')).toContainText('loop.yaml:2: Step "a" is in a cycle')
  await dialog.getByRole('combobox', { name: 'Workflow' }).selectOption('audit')
  await dialog.getByLabel('Input: the folder to audit').fill('src/queue')
  await expectAccessible(page)
  await button(dialog, 'Start').click()

  const card = page.getByRole('region', { name: 'Workflow audit' })
  await expect(step(card, 'list')).toBeVisible()
  await button(card, 'Pause').click()
  await expect(button(card, 'Continue')).toBeVisible()
  listing.open()
  await expect(card).toContainText('1 of 3 steps done')
  await expect(step(card, 'read a.ts')).toBeHidden()
  await button(card, 'Continue').click()
  await expect(card.getByRole('list', { name: 'Failed steps' })).toContainText(/read b\.ts.*switched off.*read c\.ts/)
  await expect(card).toContainText('Held: read failed')
  broken = false
  await button(card, 'Retry read').dblclick()
  await expect(card).toContainText('3 of 3 steps done')
  await expect(page.getByRole('alert')).toBeHidden()

  await button(card, 'Save as a file').click()
  await button(dialog, 'Save').click()
  await expect(dialog.getByRole('alert')).toContainText('already exists')
  await dialog.getByLabel('Name', { exact: true }).fill('Queue audit')
  await button(dialog, 'Save').click()
  await button(dialog, 'Done').click()
  expect(readFileSync(join(world.home, 'workflows/queue-audit.yaml'), 'utf8')).toMatch(
    /of \{\{input\}\}.*forEach: list.files/s,
  )

  await button(card, 'Larger view').click()
  await step(dialog, 'read b.ts').click()
  await expect(dialog).toBeHidden()
  await expect(page.getByRole('tabpanel')).toContainText('Fine.')

  await say('/workflow queue audit')
  await dialog.getByLabel('Input: the folder to audit').fill('src/queue')
  await button(dialog, 'Start').click()
  await expect(page.getByRole('region', { name: 'Workflow Queue audit' })).toContainText('3 of 3 steps done')
  await expect(page.getByRole('region', { name: 'Answer' }).last().getByRole('heading', { name: /^sum/ })).toBeVisible()
  await expect(card).toBeAttached()
})

test('growth past the allowance asks: a fork is denied with a note, and an added step is allowed', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({
    config: { workflows: { growthWithoutAsking: 0 } },
    script({ first, turn, last }) {
      if (first.includes('Check the queue')) return 'Checked.'
      const more = call('workflow', { id: 's1', steps: [{ id: 'check', task: 'Check the queue', needs: ['make'] }] })
      if (!first.includes('Ship it')) return [call('fork', { note: 'Try a lock' }), more][turn] ?? 'Built.'
      const steps = [{ id: 'make', task: 'Build the queue', tools: ['fork', 'subagent'] }]
      return turn === 0 ? call('workflow', { name: 'ship', steps }) : `Shipped: ${last.includes('Checked.')}`
    },
  })
  const { page, say } = await launch(world)
  await say('Ship it')
  await button(page, 'Allow once').click()
  const approval = page.getByRole('group', { name: 'Approval from make' })
  await expect(approval.getByRole('listitem')).toHaveText([/^make/, /^fork of make.*Try a lock/])
  await button(approval, 'Add a note').click()
  await approval.getByRole('textbox', { name: 'Note' }).fill('One attempt is enough')
  await button(approval, 'Deny').click()
  await expect(approval.getByRole('listitem')).toHaveText([/^make/, /^checknew/])
  await button(approval, 'Allow once').click()
  await expect(page.getByRole('region', { name: 'Workflow ship' })).toContainText('1 added while running')
  await expect(page.getByRole('region', { name: 'Transcript', exact: true })).toContainText('Shipped: true')
  expect(world.server.requests.some(({ last }) => last.includes('One attempt is enough'))).toBe(true)
  await expect(step(page, 'make~1')).toBeHidden()
})

test('a graph of 200 entangled steps is drawn, and a cancelled workflow runs the rest when asked @slow', async ({
  makeWorld,
  launch,
}) => {
  const ids = Array.from({ length: 199 }, (_, index) => `n${index}`)
  const chain = ids.map((id, index) => ({ id, task: `Do ${id}`, needs: ids.slice(0, index).slice(-1) }))
  const steps = [...chain, { id: 'last', task: 'Sum it up', needs: ids }]
  const world = await makeWorld({
    config: { mode: 'full' },
    script({ first, turn }) {
      if (first.includes('Do n1')) return { fault: 'hang' }
      return first.includes('Go far') && turn === 0 ? call('workflow', { name: 'long', steps }) : 'Done.'
    },
  })
  const { page, say } = await launch(world)
  await say('Go far')
  const card = page.getByRole('region', { name: 'Workflow long' })
  // Laying out so many edges takes seconds of one core.
  await expect(card.getByText('last', { exact: true })).toBeVisible({ timeout: 60_000 })
  const stuck = await world.server.until(({ first }) => first.includes('Do n1'))
  await button(card, 'Cancel').click()
  await stuck.closed
  await expect(card).toContainText(/Cancelled1 of 200 steps done/)

  await button(card, 'Run the rest').click()
  await world.server.until((request) => request !== stuck && request.first.includes('Do n1'))
  expect(world.server.requests.filter(({ first }) => first.includes('Do n0'))).toHaveLength(1)
})

test('nights between messages leave the work most of the timeline, and to scale', () => {
  const DAY = 86_400_000
  for (const days of [1, 2, 5, 60]) {
    const spans = Array.from({ length: days }, (_, day) => ({ kind: 'model', from: day * DAY, to: day * DAY + 30_000 }))
    const { at, breaks } = timeScale(spans)
    const widths = spans.map(({ from, to }) => at(to) - at(from))
    expect(breaks).toHaveLength(days - 1)
    expect([at(0), at(spans.at(-1).to)]).toEqual([0, 1])
    for (const width of widths) expect(width).toBeCloseTo(widths[0], 6)
    expect(widths[0] * days).toBeGreaterThan(0.79)
  }
})
