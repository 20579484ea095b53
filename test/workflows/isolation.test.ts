import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { fork, read, write } from '../requests/playbook'
import { finish, manage, step, workflow } from './graph'

const isolated = (id, needs = []) => step(id, needs, { isolation: 'worktree' })
const apply = (id) => manage('apply', { ids: [id] })
const IN_GIT = {
  config: { mode: 'full' },
  files: { 'readme.txt': 'hello\n' },
  prepare: ({ project, env }) => execFileSync('git', ['init', '-q'], { cwd: project, env }),
}

test('changes pass through a step that makes none, and the caller applies the last step', async () => {
  const { world, outcome } = await finish(
    {
      go: [workflow([isolated('a'), isolated('b', ['a']), isolated('c', ['b'])]), apply('s4')],
      a: [write('a.txt', 'from a')],
      c: [write('c.txt', 'from c')],
    },
    IN_GIT,
  )
  expect(outcome().text).toContain('c.txt')
  expect([world.read('a.txt'), world.read('c.txt')]).toEqual(['from a', 'from c'])
})

test('a step starts with neither of two rival forks, and chooses one with apply', async () => {
  const { world, results } = await finish(
    {
      go: [workflow([isolated('a'), isolated('b', ['a'])]), apply('s4')],
      a: [fork('c'), write('way.txt', 'first way')],
      c: [write('way.txt', 'second way')],
      b: [read('way.txt'), apply('s3'), read('way.txt')],
    },
    IN_GIT,
  )
  expect(results('b', 0)[0].isError).toBe(true)
  expect(results('b', 2)[0].text).toContain('second way')
  expect(world.read('way.txt')).toBe('second way')
})

test('the isolated fork of a step that works in the project is a rival too', async () => {
  const { results } = await finish(
    {
      go: [workflow([step('a'), isolated('b', ['a'])])],
      a: [write('a.txt'), fork('c')],
      c: [write('rival.txt')],
      b: [read('rival.txt')],
    },
    IN_GIT,
  )
  expect(results('b')[0].isError).toBe(true)
})

test('a step that may not edit cannot apply, and the caller hears of the work that is left', async () => {
  const { world, outcome } = await finish(
    {
      go: [workflow([isolated('a'), step('b', ['a'], { tools: ['read'] })])],
      a: [write('a.txt')],
      b: [apply('s2')],
    },
    IN_GIT,
  )
  expect(existsSync(join(world.project, 'a.txt'))).toBe(false)
  expect(outcome().text).toMatch(/a: completed \(s2.*not applied/)
})
