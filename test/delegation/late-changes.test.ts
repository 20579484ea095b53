import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, test } from 'vitest'
import { after, read, stage, write } from '../requests/playbook'
import { gate } from '../support/model-server'

test("a deny rule added to a conversation's agent holds from its next message", async () => {
  const agent = (permission) => ({ mode: 'full', agent: { mine: { mode: 'primary', permission } } })
  const app = await stage({ again: [write('made')] }, { config: agent({}) })
  const { key } = await app.play('hello', { agent: 'mine' })
  app.world.writeConfig(agent({ edit: 'deny' }))
  await app.call('send', { run: key, text: 'again' })
  await app.settled(key)
  expect(app.results('again')).toMatchObject([{ isError: true, text: expect.stringContaining('"deny"') }])
})

test('the budget card names the limit that still holds after the other is raised', async () => {
  const app = await stage({ go: [read('f')] }, { config: { subagents: { budgetUsd: 0.0001, budgetTokens: 10 } } })
  const { key, requests } = await app.play('go')
  expect(requests).toMatchObject([{ ask: { exceeded: 'usd' } }])
  await app.call('setBudget', { run: key, usd: 5 })
  expect((await app.tree(key)).requests).toMatchObject([{ ask: { exceeded: 'tokens' } }])
})

test('a message that Stop all left unread starts no turn by itself', async () => {
  const held = gate()
  const app = await stage({ two: [after(held, 'late')] })
  const { key } = await app.play('one')
  await app.call('send', { run: key, text: 'two' })
  await app.server.until(({ last }) => last === 'two')
  await app.call('send', { run: key, text: 'UNREAD', delivery: 'followUp' })
  await app.call('stop', { run: key })
  held.open()
  await app.call('compact', { run: key })
  await app.settled(key)
  expect(app.server.requests.filter(({ raw }) => raw.includes('UNREAD'))).toEqual([])
})

test('a key pasted into a message is not stored, and deleting takes the prompt too', async () => {
  const app = await stage({}, { files: { 'AGENTS.md': 'Private rules.' } })
  const { key } = await app.play(`my key is ${app.server.key}`)
  const file = join(app.world.home, 'offshoot.db')
  expect(readFileSync(`${file}-wal`).includes(app.server.key)).toBe(false)
  const store = new Sqlite(file, { readonly: true })
  const prompts = () => store.prepare('SELECT data FROM prompts').pluck().all()
  expect(prompts()).toEqual([expect.stringContaining('Private rules.')])
  await app.call('delete', { run: key })
  expect(prompts()).toEqual([])
  store.close()
})

test('usage counts the time of a run that has ended, and a run whose only request failed', async () => {
  const app = await stage({ go: [{ status: 401 }] })
  const [{ startedAt, endedAt }] = (await app.play('go')).runs
  const { byModel, durationMs } = await app.call('usage', {})
  expect(byModel).toMatchObject([{ name: 'local/m', runs: 1, costUsd: 0, durationMs }])
  expect(durationMs).toBe(endedAt - startedAt)
})
