import { expect, test } from 'vitest'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { apply, bash, scene, write } from './scene'

skipWithout('sandbox')

const NAMES = ['a', 'b', 'c']
const ALLOW = { kind: 'allow' }

test('three isolated fixes with a review ask only to be applied', async () => {
  let roots: string[] = []
  const fix = (name) => [write(`${name}.txt`, `fixed ${name}\n`), bash(`grep fixed ${name}.txt && touch /tmp/ran`)]
  const app = await scene(
    {
      go: [
        call('subagent', { tasks: NAMES.map((name) => ({ task: `#${name}` })), isolation: 'worktree' }),
        async () => {
          roots = (await app.tree(key)).runs.flatMap(({ worktree }) => worktree?.path ?? [])
          return call('read', { path: `${roots[0]}/a.txt` })
        },
        () => call('read', { path: `${roots[0]}/private/notes.txt` }),
        () => call('subagent', { agent: 'review', task: '#look', cwd: roots[0] }),
        ...['s1', 's2', 's3'].map(apply),
      ],
      ...Object.fromEntries(NAMES.map((name) => [name, fix(name)])),
      look: [
        () => call('grep', { pattern: 'fixed', path: roots[1] }),
        () => bash(`cd ${roots[2]} && git diff`),
        call('submit', { result: { verdict: 'holds' } }),
      ],
    },
    {
      files: { 'a.txt': 'a\n', 'b.txt': 'b\n', 'c.txt': 'c\n', 'private/notes.txt': 'mine\n' },
      config: { mode: 'ask', permission: { read: { 'private/*': 'deny' } } },
    },
  )
  const key = await app.start('#go')
  for (const name of NAMES) {
    const { requests } = await app.untilTree(key, (view) => view.requests.length > 0 && view)
    expect(requests).toMatchObject([{ run: key, ask: { diff: expect.stringContaining(`+fixed ${name}`) } }])
    expect(app.world.read(`${name}.txt`)).toBe(`${name}\n`)
    await app.answer(requests[0], ALLOW)
  }
  const { runs, requests } = await app.settled(key)
  expect(requests).toEqual([])
  expect(app.world.read('c.txt')).toBe('fixed c\n')
  const texts = async (run) => (await app.results(run)).map(({ text }) => text)
  expect((await texts(runs[1].key))[1]).toContain('Exit code 0')
  expect((await texts(key)).slice(1, 3)).toEqual([
    expect.stringContaining('fixed a'),
    expect.stringContaining('denied'),
  ])
  expect((await texts(runs[4].key)).slice(0, 2)).toEqual([
    expect.stringContaining('fixed b'),
    expect.stringContaining('+fixed c'),
  ])
})

test('siblings share a card only for the very same request', async () => {
  const app = await scene(
    {
      go: [call('subagent', { tasks: ['#same', '#same', '#other'].map((task) => ({ task })) })],
      same: [bash('echo same >> log')],
      other: [bash('echo other >> log')],
    },
    { config: { mode: 'ask' }, repository: false },
  )
  const key = await app.start('#go')
  const { requests } = await app.untilTree(
    key,
    (view) => view.runs.filter(({ status }) => status === 'blocked').length === 3 && view,
  )
  expect(requests).toHaveLength(2)
  for (const card of requests) await app.answer(card, card.sharedWith ? ALLOW : { kind: 'deny' })
  await app.untilTree(key, ({ runs }) => runs[0].endedAt)
  expect(app.world.read('log')).toBe('same\nsame\n')
})
