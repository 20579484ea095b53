import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { bash, lines, scene, write } from './scene'

const step = (id, ...needs) => ({ id, task: `#${id}`, needs, isolation: 'worktree' })
const workflow = (...steps) => call('workflow', { name: 'graph', steps })

test('steps build on the work of those they need, through a diamond, and can be applied in turn', async () => {
  const {
    go,
    world,
    call: ask,
  } = await scene({
    go: [workflow(step('top'), step('left', 'top'), step('right', 'top'), step('end', 'left', 'right'))],
    top: [write('new.txt', lines())],
    left: [bash('sed -i "s/line 2/left/" new.txt')],
    right: [bash('sed -i "s/line 9/right/" new.txt')],
    end: [bash('cp new.txt seen.txt')],
  })
  const { runs } = await go()
  expect(existsSync(join(world.project, 'new.txt'))).toBe(false)
  for (const label of ['top', 'end', 'left']) {
    const { conflicts } = await ask('applyWorktree', { run: runs.find((run) => run.label === label).key })
    expect(conflicts).toEqual([])
  }
  expect([world.read('new.txt'), world.read('seen.txt')]).toEqual(Array(2).fill(lines({ 2: 'left', 9: 'right' })))
})

test('a step whose needs conflict does not start, and the file is named', async () => {
  const { go, results, server } = await scene({
    go: [workflow(step('one'), step('two'), step('end', 'one', 'two'))],
    one: [write('new.txt', '1')],
    two: [write('new.txt', '2')],
    end: [],
  })
  const { key } = await go()
  expect((await results(key))[0].text).toMatch(/conflict.*new\.txt/)
  expect(server.requests.some(({ first }) => first.includes('#end'))).toBe(false)
})
