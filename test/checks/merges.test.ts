import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { scene, write } from '../worktrees/scene'

test('several worktrees are applied on one card, and only as a combination that passed', async () => {
  const check = 'echo made > by-check.txt; if grep bad *.txt; then exit 1; fi'
  const apply = (...ids) => call('subagents', { action: 'apply', ids, check })
  const tasks = ['one', 'bad', 'two', 'rival'].map((name) => ({ task: `#${name}` }))
  const app = await scene(
    {
      go: [call('subagent', { isolation: 'worktree', tasks }), apply('s1', 's4'), apply('s1', 's2'), apply('s1', 's3')],
      one: [write('one.txt', '1')],
      bad: [write('two.txt', 'bad')],
      two: [write('two.txt', '2')],
      rival: [write('one.txt', 'other')],
    },
    { config: { mode: 'ask', permission: { bash: 'allow' } } },
  )
  const key = await app.start('#go')
  const [card] = await app.untilTree(key, ({ requests }) => requests.length && requests)
  expect(card.ask.apply).toMatchObject({ id: 's1, s3', files: [{ path: 'one.txt' }, { path: 'two.txt' }] })
  expect(app.git('status', '--short')).toBe('')
  // What was checked is no longer what the folder would hold.
  app.put({ 'mine.txt': 'mine' })
  await app.call('answer', { run: key, request: card.id, answer: { kind: 'allow' } })
  const { runs } = await app.untilTree(key, (tree) => tree.runs[0].status === 'completed' && tree)

  const [, conflict, failure, applied] = (await app.results(key)).map(({ text }) => text)
  expect(conflict).toMatch(/^Nothing was applied.*s4.*one\.txt/)
  expect(failure).toMatch(/^Nothing was applied.*The culprit is s2.*two\.txt:bad/s)
  expect(applied).toMatch(/^Applied the work of s1, s3.*Check passed/s)
  expect(app.git('status', '--short')).toBe('?? mine.txt\n?? one.txt\n?? two.txt')
  const trees = runs.slice(1).map(({ worktree }) => worktree)
  expect(trees.map(({ state }) => state).join(' ')).toBe(
    'applied open applied open discarded discarded discarded applied',
  )
  expect(trees.slice(4).filter(({ path }) => path)).toEqual([])
  expect(existsSync(join(app.world.project, 'by-check.txt'))).toBe(false)
  expect((await app.history(key)).filter(({ source }) => source === 'report')).toEqual([])
})
