import { expect } from '@playwright/test'
import { call } from '../support/model-server'
import { expectAccessible, test } from '../support/window'

const transcriptOf = (page) => page.getByRole('region', { name: 'Transcript', exact: true })

test('an earlier message is edited into a fork, which folds its history and links both ways', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({ script: ({ last }) => `Noted ${last.split(' ').at(-1)}.` })
  const { page, say } = await launch(world)
  const transcript = transcriptOf(page)
  await say('Store it in tables')
  await expect(transcript).toContainText('Noted tables.')
  await say('Index it by name')
  await expect(transcript).toContainText('Noted name.')

  await page.getByRole('button', { name: 'Edit into a fork' }).last().click()
  await expect(page.getByRole('textbox', { name: 'Note' })).toHaveValue('Index it by name')
  await page.getByRole('textbox', { name: 'Note' }).fill('Index it by date')
  await page.keyboard.press('Enter')
  await expect(transcript).toContainText('Noted date.')
  await expect(transcript).not.toContainText('Noted tables.')
  await page.getByRole('button', { name: 'Show inherited history' }).click()
  await expect(transcript).toContainText('Noted tables.')
  await expect(transcript).not.toContainText('by name')

  await transcript.getByRole('link', { name: 'Store it in tables' }).click()
  await expect(transcript).toContainText(/Noted tables\..*Forked as Index it by date.*Index it by name/)
  await page.getByRole('button', { name: 'Fork from here' }).last().click()
  await expect(transcript).toContainText('You forked this from')
  await say('Now add caching')
  await expect(transcript).toContainText('Noted caching.')
  expect(world.server.requests.at(-1).text).toContain('Noted name.')
})

test("the agent's fork of a conversation asks in its source, and starts on its note", async ({ makeWorld, launch }) => {
  const world = await makeWorld({
    serverOptions: { title: ({ first }) => (first.includes('keys') ? 'Use <i>keys</i>' : 'Repair the queue') },
    script({ turn, last }) {
      if (turn === 0) return call('fork', { note: 'Try keys' })
      if (last.endsWith('Try keys')) return call('ask_user', { question: 'Which key?', options: ['Order id'] })
      return last.includes('Order id') ? 'Keyed by order.' : 'Forked.'
    },
  })
  const { page, say } = await launch(world)
  await say('Fix the queue')
  const question = page.getByRole('group', { name: 'Question from build' })
  await expect(question).toContainText('in the fork Use <i>keys</i>')
  await question.getByRole('button', { name: 'Order id' }).click()
  await transcriptOf(page).getByRole('link', { name: 'Use <i>keys</i>' }).click()
  await expect(transcriptOf(page)).toContainText(
    /The agent forked this from Repair the queue.*Try keys.*Keyed by order/,
  )
  await expect(page.getByRole('navigation', { name: 'Conversations' })).toContainText(/Repair the queue.*Use <i>keys/)
})

test('a child forked by itself and by the person is compared with its forks side by side', async ({
  makeWorld,
  launch,
}) => {
  const world = await makeWorld({
    config: { mode: 'full' },
    script({ first, turn, text, last }) {
      if (first.includes('Count the doubles')) return { text: 'Two.', usage: { output: 100_000 } }
      if (!first.includes('Stop double charges')) {
        return turn === 0
          ? call('subagent', { label: 'fix', task: 'Stop double charges', tools: ['subagent', 'fork', 'write'] })
          : 'The attempts are in.'
      }
      if (last.includes('Try a lock')) return call('write', { path: 'lock.ts', content: 'takeLock()\n' })
      if (text.includes('Try a lock')) return 'A lock works.'
      if (last.endsWith('Try deduplicating')) return call('subagent', { task: 'Count the doubles' })
      if (last.includes('<report>')) return 'Deduplicating works.'
      return turn === 0 ? call('fork', { note: 'Try deduplicating' }) : 'A key works.'
    },
  })
  const { page, say } = await launch(world)
  await say('Fix the queue')
  await expect(transcriptOf(page)).toContainText('The attempts are in.')
  await page.getByRole('link', { name: 'Subagent fix', exact: true }).click()
  await expect(page.getByRole('tabpanel')).toContainText('Forked as fix~1: Try deduplicating')

  await page.getByRole('button', { name: 'Fork', exact: true }).click()
  await page.getByRole('textbox', { name: 'Note' }).fill('Try a lock')
  await page.getByRole('button', { name: 'Start the fork' }).click()
  await expect(page.getByRole('link', { name: 'Subagent fix~2', exact: true })).toBeVisible()
  await expect(page.getByRole('tabpanel')).toContainText('A lock works.')

  await page.getByRole('tabpanel').getByRole('link', { name: 'fix', exact: true }).click()
  await page.getByRole('button', { name: 'Compare' }).first().click()
  const column = (name) => page.getByRole('dialog').getByRole('region', { name, exact: true })
  await expect(column('fix')).toContainText('A key works.')
  await expect(column('fix~1')).toContainText(
    /Try deduplicating.*Deduplicating works\..*% cached · \$1\.5\d.*with its subagents/,
  )
  await expect(column('fix~2')).toContainText(/A lock works\..*lock\.ts.*takeLock\(\)/)
  await expectAccessible(page)

  await page.keyboard.press('Escape')
  await say('/fork')
  await transcriptOf(page).getByRole('button', { name: 'Show inherited history' }).click()
  await page.getByRole('link', { name: 'Subagent fix~1', exact: true }).click()
  await expect(page.getByRole('tabpanel')).toContainText('Deduplicating works.')

  const panel = page.getByRole('navigation', { name: 'Conversations' })
  await panel.getByRole('link', { name: /(?<!Fork of )Fix the queue/ }).click({ button: 'right' })
  await page.getByRole('menuitem', { name: /^Delete/ }).click()
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click()
  await expect(panel.getByRole('link', { name: /(?<!Fork of )Fix the queue/ })).toBeHidden()
  await panel.getByRole('link', { name: 'Fork of Fix the queue' }).click()
  await expect(transcriptOf(page)).toContainText('a deleted conversation')
  await expect(page.getByRole('link', { name: 'Subagent fix~2', exact: true })).toBeVisible()
  await page.getByRole('link', { name: 'Subagent fix', exact: true }).click()
  await page.getByRole('tabpanel').getByRole('button', { name: 'Show inherited history' }).click()
  await expect(page.getByRole('tabpanel')).toContainText('A key works.')
})
