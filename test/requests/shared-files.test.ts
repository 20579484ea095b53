import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call, gate } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { ALLOW, after, bash, children, read, stage, write } from './playbook'

test('eight children edit one file and none is lost, while a stale write is refused and a stash asks', async () => {
  skipWithout('sandbox')
  const names = [...'abcdefgh']
  const edited = gate()
  const edit = (name) => call('edit', { path: name === 'a' ? 'link' : 'list', old: `${name} old`, new: `${name} new` })
  const app = await stage(
    {
      go: [read('list'), children([...names, 'stale', 'stash'], { fork: true })],
      ...Object.fromEntries(names.map((name) => [name, [edit(name)]])),
      stale: [after(edited, write('list'))],
      stash: [bash('git stash')],
    },
    { files: { list: names.map((name) => `${name} old\n`).join('') }, config: { mode: 'auto' } },
  )
  symlinkSync('list', join(app.world.project, 'link'))
  const key = await app.start()
  await app.untilTree(key, ({ runs }) => runs.filter((run) => run.status === 'completed').length === names.length)
  edited.open()
  const { requests } = await app.settled(key)

  expect(names.map((name) => app.results(name)[0].isError)).toEqual(names.map(() => false))
  expect(app.world.read('list')).toBe(names.map((name) => `${name} new\n`).join(''))
  expect(app.results('stale')[0]).toMatchObject({ isError: true, text: expect.stringMatching(/changed/) })
  expect(requests).toMatchObject([{ label: 'stash', ask: { access: { command: 'git stash' } } }])
})

test('what the person writes while an approval is open survives it', async () => {
  const app = await stage(
    {
      go: [children(['edits', 'overwrites', 'creates'])],
      edits: [read('a'), call('edit', { path: 'a', old: 'old', new: 'new' })],
      overwrites: [read('b'), write('b')],
      creates: [write('c')],
    },
    { files: { a: 'old\n', b: 'old\n' } },
  )
  const key = await app.start()
  const cards = await app.cards(key, 3)
  writeFiles(app.world.project, { a: 'old\nmine\n', b: 'mine\n', c: 'mine\n' })
  for (const card of cards) await app.answer(card, ALLOW)
  await app.ended(key)

  expect(['a', 'b', 'c'].map(app.world.read)).toEqual(['new\nmine\n', 'mine\n', 'mine\n'])
  expect([app.results('overwrites', 1)[0].isError, app.results('creates')[0].isError]).toEqual([true, true])
})
