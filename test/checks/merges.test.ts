import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { connect } from '../support/engine'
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

test('after a restart, a merge’s check runs again, and a command step that was cut off does not', async () => {
  const hangsOnce = (name) => `echo ran >> "$HOME/${name}"; test $(wc -l < "$HOME/${name}") -gt 1 || sleep 60`
  const calls = [
    { name: 'subagents', input: { action: 'apply', ids: ['s1'], check: hangsOnce('check') } },
    { name: 'workflow', input: { steps: [{ id: 'step', run: hangsOnce('step') }] } },
  ]
  const app = await scene({
    go: [call('subagent', { isolation: 'worktree', task: '#one' }), { calls }],
    one: [write('one.txt', '1')],
  })
  const { world } = app
  const marks = ['check', 'step'].map((name) => join(world.userHome, name))
  const key = await app.start('#go')
  await expect.poll(() => marks.every(existsSync), { timeout: 30_000 }).toBe(true)
  await app.engine.close()

  const again = await connect(world)
  await again.call('resume', { run: key })
  const { runs } = await again.untilTree(key, (tree) => tree.runs[0].status === 'completed' && tree)
  expect(marks.map((path) => readFileSync(path, 'utf8'))).toEqual(['ran\nran\n', 'ran\n'])
  expect(runs.find(({ label }) => label === 'step').status).toBe('failed')
  expect(world.read('one.txt')).toBe('1')
})
