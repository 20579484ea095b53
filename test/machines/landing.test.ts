import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { landChanges } from '../../src/workspace/machines/transfer'
import { skipWithout } from '../support/skip'
import { createWorld, writeFiles } from '../support/world'

skipWithout('machines')

test('what comes back changes only files of the worktree, and leaves alone those that changed here', async () => {
  const world = await createWorld({ files: { 'a.txt': 'a', 'b.txt': 'b' } })
  onTestFinished(() => world.close())
  const { project, env, home } = world
  const [outside, far] = [join(world.root, 'outside'), join(world.root, 'far')]
  for (const folder of [outside, far]) mkdirSync(folder)
  const git = (cwd, args, input) => execFileSync('git', args.split(' '), { cwd, env, input })
  for (const args of ['init -q', 'add .']) git(project, args)
  git(far, 'init -q')
  const object = (type, content) => `${git(far, `hash-object -w --literally --stdin -t ${type}`, content)}`.trim()
  const blob = (text) => object('blob', text)
  const tree = (...entries) =>
    object('tree', Buffer.concat(entries.flatMap(([head, id]) => [Buffer.from(`${head}\0`), Buffer.from(id, 'hex')])))
  const gitDir = join(project, '.git')
  let from = `${git(project, 'write-tree')}`.trim()
  const land = async (to) => {
    const pack = git(far, 'pack-objects -q --stdout --revs', `${to}\n`).toString('base64')
    await landChanges({ home, env, repository: gitDir, location: { path: project, gitDir }, from, to, pack })
    from = to
  }

  const planted = tree(['100644 planted', blob('x')])
  for (const name of ['..', '.git', '.GIT']) await expect(land(tree([`40000 ${name}`, planted]))).rejects.toThrow()
  expect([join(world.root, 'planted'), join(gitDir, 'planted')].filter(existsSync)).toEqual([])

  writeFiles(project, { 'a.txt': 'here', 'b.txt': 'here' })
  const files = [
    ['100644 a.txt', blob('there')],
    ['100644 b.txt', blob('b')],
  ]
  await land(tree(...files, ['120000 link', blob(outside)]))
  await land(tree(...files, ['40000 link', planted]))
  expect(readdirSync(outside)).toEqual([])
  expect(['a.txt', 'b.txt', 'link/planted'].map((name) => readFileSync(join(project, name), 'utf8'))).toEqual([
    'there',
    'here',
    'x',
  ])
})
