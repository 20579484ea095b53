import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { bash, scene, write } from '../worktrees/scene'
import { eventually, nextDoor, processesWith } from './far-side'

skipWithout('machines', 'proc')

test('a child goes on there after a restart, hears of a failed set-up, keeps what git does not see, resolves a conflict, and is discarded @slow', async () => {
  const far = nextDoor()
  const app = await scene(
    {
      go: [call('subagent', { task: '#child' })],
      build: [bash('echo built > out')],
      child: [
        bash('echo child > a.txt; echo built > out'),
        bash('touch ~/asleep; sleep 7003'),
        bash('cat out; git init -q lib; echo new > lib/f'),
      ],
      resolve: [call('read', { path: 'a.txt' }), write('a.txt', 'both\n'), bash('rm -r out lib')],
    },
    {
      files: { 'app/a.txt': 'a\n', '.gitignore': 'out\n' },
      config: {
        subagents: { machine: 'box' },
        machines: { box: { ...far.machine, setup: 'echo no registry; false' } },
      },
    },
  )
  const key = await app.start('#go', { project: join(app.world.project, 'app') })
  await eventually(() => expect(existsSync(join(far.home, 'asleep'))).toBe(true))
  await app.engine.close()
  expect(processesWith('sleep\u00007003')).toEqual([])

  const next = await connect(app.world)
  await next.call('resume', { run: key })
  const { key: run, worktree } = (await next.settled(key)).runs[1]
  const results = async () => (await next.history(run)).filter(({ role }) => role === 'result').map(({ text }) => text)
  expect((await results())[2]).toContain('built')
  expect(worktree.problem).toMatch(/set-up command failed on box: no registry/)
  const [, kept] = /stay on box .* in (\S+): app.lib.\.git, app.lib.f, app.out/.exec(worktree.problem)
  expect(JSON.stringify(await next.history(run))).toContain('no registry')

  app.put({ 'app/a.txt': 'person\n' })
  expect((await next.call('applyWorktree', { run })).conflicts).toEqual(['app/a.txt'])
  expect(existsSync(join(kept, 'app/lib/f'))).toBe(true)
  await next.call('send', { run, text: '#resolve' })
  await next.settled(key)
  expect((await results())[3]).toMatch(/<<<<<<<.*child.*person/s)
  await next.call('applyWorktree', { run })
  expect(app.world.read('app/a.txt')).toBe('both\n')
  await eventually(() => expect(readdirSync(join(far.base, 'copies'))).toEqual([]))

  await next.call('send', { run, text: '#build' })
  expect((await next.settled(key)).runs[1].machine.hasFolder).toBe(true)
  await next.call('discardWorktree', { run })
  const discarded = (await next.tree(key)).runs[1]
  expect([readdirSync(join(far.base, 'copies')), discarded.machine.hasFolder]).toEqual([[], undefined])
  const [, setAside] = /kept there for 14 days, in (\S+)\.$/.exec(discarded.worktree.problem)
  expect(readdirSync(setAside, { recursive: true })).toEqual(['app', 'app/out'])
})
