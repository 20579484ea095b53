import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openLog } from '../../src/system/log'
import { testWorld } from '../support/cli'
import { openApp } from '../support/engine'
import { needs } from '../support/needs'

test('a failure is logged without the key or what was said', async () => {
  const app = await openApp()
  app.server.script = () => ({ status: 400, message: `Nothing for ${app.server.key}` })
  const run = await app.start('A private matter')
  await app.settled(run)
  const file = join(app.world.home, 'logs/offshoot.log')
  const text = readFileSync(file, 'utf8')
  expect(text).toMatch(new RegExp(`${run} failed.*Nothing for`))
  expect(text).not.toMatch(new RegExp(`${app.server.key}|private matter`))
  if (needs.unixFiles) expect(statSync(file).mode & 0o077).toBe(0)
})

test('the log rotates, keeps the newest, and gives each entry one redacted line', async () => {
  const folder = join((await testWorld()).home, 'logs')
  const log = openLog(join(folder, 'test.log'), (text) => text.replaceAll('hunter2', '[redacted]'))
  for (let entry = 0; entry < 1500; entry++) log(`${entry} ${'x'.repeat(5000)}`)
  log('The key is\nhunter2')
  log('The key is\nhunter2')
  expect(readdirSync(folder)).toEqual(['test.log', 'test.log.1', 'test.log.2', 'test.log.3'])
  for (const name of readdirSync(folder)) expect(statSync(join(folder, name)).size).toBeLessThan(1_010_000)
  expect(readFileSync(join(folder, 'test.log'), 'utf8')).toMatch(/\] 1499 x+…\n[^\n]+\] The key is \[redacted\]\n$/)
})
