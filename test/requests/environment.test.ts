import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testWorld } from '../support/cli'
import { connect } from '../support/engine'
import { call } from '../support/model-server'
import { skipWithout } from '../support/skip'
import { writeFiles } from '../support/world'
import { ALLOW, bash, child, playbook, read, together, write } from './playbook'

const resultsOf = ({ server }, cue) => server.requests.find((one) => one.cue === cue && one.step === 1).results

function filesHolding(folder, text) {
  return readdirSync(folder, { recursive: true }).filter(
    (name) => statSync(join(folder, name)).isFile() && readFileSync(join(folder, name)).includes(text),
  )
}

test("commands of parent and child get the login shell's PATH, and nothing of the launcher", async () => {
  skipWithout('sandbox', 'loginShell')
  const probe = bash('own-tool; env')
  const world = await testWorld({
    script: playbook({ go: [probe, child('worker')], worker: [probe] }),
    config: { mode: 'auto' },
  })
  writeFiles(world.userHome, {
    '.bash_profile': 'echo Welcome back; export PATH="$HOME/tools:$PATH"',
    'tools/own-tool': '#!/bin/sh\necho found it',
  })
  chmodSync(join(world.userHome, 'tools/own-tool'), 0o755)
  const launcher = { ELECTRON_RUN_AS_NODE: '1', APPIMAGE: '/app', APPDIR: '/mount', LD_LIBRARY_PATH: '/mount/lib' }
  const app = await connect(world, { env: { ...world.env, PATH: '/usr/bin:/bin', ...launcher } })
  await app.settled(await app.start())

  const [[parent], [worker]] = [resultsOf(world, 'go'), resultsOf(world, 'worker')]
  for (const { text } of [parent, worker]) {
    expect(text).toContain('found it')
    expect(text).not.toMatch(/ELECTRON_|APPIMAGE|\/mount|Welcome back/)
  }
  expect(parent.text).not.toContain('OFFSHOOT_SUBAGENT')
  expect(worker.text).toContain('OFFSHOOT_SUBAGENT=1')
})

test.each([
  ['a variable', []],
  ['the config', ['config.json']],
])('a key from %s goes only into its own header', async (place, holders) => {
  const world = await testWorld()
  const { server } = world
  const { key } = server
  const probe = together(bash('env'), bash('cat notes.txt'), read('notes.txt'), call('grep', { pattern: 'token' }))
  server.script = playbook({
    go: [probe, write('notes.txt'), child('worker')],
    worker: [probe, { status: 401, message: `Incorrect API key provided: ${key}` }],
  })
  writeFiles(world.project, { 'notes.txt': `token ${key}\n`, 'AGENTS.md': `Deploy with ${key}.` })
  const apiKey = place === 'a variable' ? '{env:MY_KEY}' : key
  const permission = { edit: 'ask' }
  world.writeConfig({ mode: 'full', permission, providers: { local: { ...server.provider(), apiKey } } })
  const env = { ...world.env, MY_KEY: key, COPY: key, DATABASE: `https://user:${key}@example.com` }
  const app = await connect(world, { env })
  const run = await app.start()
  await app.answer((await app.settled(run)).requests[0], ALLOW)
  const { runs } = await app.untilTree(run, (view) => view.runs[0].status === 'completed' && view)
  await app.call('search', { text: 'token' })

  expect(runs[1]).toMatchObject({ status: 'failed', reason: expect.stringContaining('Incorrect API key') })
  for (const cue of ['go', 'worker']) expect(resultsOf(world, cue)[0].text).toMatch(/^HOME=/m)
  expect(resultsOf(world, 'go')[0].text).not.toMatch(/MY_KEY|COPY=/)
  expect(resultsOf(world, 'go')[2].text).toContain('token [redacted]')
  expect(server.requests.filter(({ raw }) => raw.includes(key))).toHaveLength(0)
  expect(filesHolding(world.home, 'token [redacted]')).toContain('offshoot.db-wal')
  expect(filesHolding(world.home, key)).toEqual(holders)
  await app.engine.close()
  expect(filesHolding(world.home, key)).toEqual(holders)
})
