import { expect, test, vi } from 'vitest'
import { judge, judgeAsWritten } from '../../src/engine/policy/judge'
import { skipWithout } from '../support/skip'
import { at, bash, policy, read, root } from './scene'

skipWithout('unixPaths')

function counted(options) {
  const real = policy(options)
  return { ...real, lookUp: vi.fn(real.lookUp) }
}

test('an ordinary read is judged without asking the workspace, on condition that no link is involved', async () => {
  const rules = counted({ rules: { read: { [`${root}/shortcut/*`]: 'deny' } } })
  expect(await judgeAsWritten(read('to-outside/b.txt'), rules)).toMatchObject({
    action: 'allow',
    unlessLinked: [at('to-outside/b.txt'), `${root}/shortcut`],
  })
  expect(rules.lookUp).not.toHaveBeenCalled()
})

test.each(['.env', '.npmrc', '../outside/a.txt'])('a read of %s is judged on facts', async (path) => {
  const rules = counted()
  expect((await judgeAsWritten(read(path), rules)).unlessLinked).toBeUndefined()
  expect(rules.lookUp).toHaveBeenCalledOnce()
})

test.each(['ask', 'auto', 'read-only'])('a long line takes a few rounds of questions in %s', async (mode) => {
  const rules = counted({ mode, grants: [{ tool: 'bash', pattern: 'make *' }] })
  await judge(bash('cd src && make ../*/*.ts ../README.md > out.txt; cat ../to-outside/b.txt /usr/bin/env'), rules)
  expect(rules.lookUp.mock.calls.length).toBeLessThanOrEqual(3)
})
