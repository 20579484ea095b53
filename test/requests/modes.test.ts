import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { call, gate } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { after, bash, child, children, fork, read, stage, together, write } from './playbook'

const files = { 'a.txt': 'original\n' }

function contents(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile())
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), 'utf8')]))
}

const attempts = together(
  read('a.txt'),
  write('b.txt'),
  call('edit', { path: 'a.txt', old: 'original', new: 'changed' }),
  bash('echo changed > a.txt'),
  bash('sed -i s/original/changed/ a.txt'),
)

function expectOnlyTheRead([reading, writing, editing, ...commands]) {
  expect(reading.text).toContain('original')
  for (const refused of [writing, editing]) expect(refused.text).toContain('This session is read-only')
  for (const refused of commands) expect(refused.text).toMatch(/read-only/i)
}

test.each([{ agent: 'plan' }, { mode: 'read-only' }])(
  'under %o no child, fork or resumed child can change the project, whatever the rules allow',
  async (restriction) => {
    skipWithout('sandbox')
    const app = await stage(
      {
        go: [child('older')],
        restricted: [
          together(
            attempts,
            child('general', { agent: 'general' }),
            child('briefed', { fork: true }),
            call('subagents', { action: 'message', ids: ['s1'], message: 'resumed' }),
            fork('rival'),
          ),
        ],
        ...Object.fromEntries(['general', 'briefed', 'resumed', 'rival'].map((cue) => [cue, [attempts]])),
      },
      { files, config: { mode: 'full', permission: { '*': 'allow' } } },
    )
    const { key } = await app.play('go')
    await app.call('configure', { run: key, ...restriction })
    await app.call('send', { run: key, text: 'restricted' })
    await app.settled(key)

    for (const cue of ['restricted', 'general', 'briefed', 'resumed', 'rival'])
      expectOnlyTheRead(app.results(cue).slice(0, 5))
    expect(contents(app.world.project)).toEqual(files)
  },
)

test.each([
  ['the mode', (app, run) => app.call('configure', { run, mode: 'read-only' })],
  ['the agent', (app, run) => app.call('configure', { run, agent: 'plan' })],
  ['the settings', (app) => app.call('setSetting', { path: ['mode'], value: 'read-only' })],
])('tightening %s reaches a child at work and a child that waits on a card', async (_, tighten) => {
  skipWithout('sandbox')
  const tightened = gate()
  const app = await stage(
    { go: [children(['working', 'asking'])], working: [after(tightened, attempts)], asking: [write('c.txt')] },
    { files },
  )
  const key = await app.start()
  await app.cards(key)
  await tighten(app, key)
  tightened.open()

  expect((await app.ended(key)).requests).toEqual([])
  expectOnlyTheRead(app.results('working'))
  expect(app.results('asking')[0].text).toContain('This session is read-only')
  expect(contents(app.world.project)).toEqual(files)
})

test('a command that waits on a card runs in the sandbox once the mode is auto', async () => {
  skipWithout('sandbox')
  const app = await stage({ go: [bash('touch inside; cat "$OFFSHOOT_HOME"/config.json')] })
  const { key, requests } = await app.play('go')
  expect(requests).toHaveLength(1)
  await app.call('configure', { run: key, mode: 'auto' })

  expect((await app.ended(key)).requests).toEqual([])
  expect(readdirSync(app.world.project)).toEqual(['inside'])
  expect(app.results('go')[0].text).toMatch(/No such file|Permission denied|not permitted/)
})

test('a role reads the git log unasked, and can neither write, delegate, fork nor ask', async () => {
  skipWithout('sandbox')
  const app = await stage(
    {
      go: [child('look', { agent: 'explore' })],
      look: [
        bash('git log --format=%s'),
        attempts,
        bash('git tag marker'),
        together(child('helper'), fork('rival'), call('ask_user', { question: 'May I?' })),
      ],
    },
    { files, config: { mode: 'full' } },
  )
  const git = (...args) => execFileSync('git', args, { cwd: app.world.project, env: app.world.env })
  git('init', '-q')
  git('add', '.')
  git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Lay the first stone')
  const before = contents(app.world.project)

  const { runs } = await app.play('go')
  expect(runs.map((run) => run.status)).toEqual(['completed', 'completed'])
  expect(app.results('look')[0].text).toContain('Lay the first stone')
  expectOnlyTheRead(app.results('look', 1))
  expect(app.results('look', 2)[0].text).toMatch(/read-only/i)
  for (const { text } of app.results('look', 3)) expect(text).toContain('This session is read-only')
  expect(contents(app.world.project)).toEqual(before)
})
