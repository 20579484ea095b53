import { expect, onTestFinished, test, vi } from 'vitest'
import { Command } from '../../src/workspace/commands/command'
import { skipWithout } from '../support/skip'
import { openWorkshop } from './workshop'

function openTerminals() {
  const workshop = openWorkshop()
  const call = (method, params) => workshop.pool.hostOf('a').call(method, { run: 'a', ...params })
  const asking = (prompt) =>
    vi.waitUntil(async () => (await call('terminals')).find((view) => view.prompt === prompt), { timeout: 20_000 })
  return { ...workshop, call, asking }
}

test('what the person types reaches the command and its screen, but not the result', async () => {
  const { bash, call, asking } = openTerminals()
  const line = `read -p 'Name? ' a; read -sp 'Password: ' b; echo "got \${#a} and \${#b}"`
  const result = bash(line, { attended: true })
  const { id } = await asking('Name?')
  for (const data of 'Adx\x7fa\r') await call('terminalInput', { id, data })
  await asking('Password:')
  const { text, end } = await call('terminalOutput', { id, from: 0 })
  expect(text).toContain('Name? Adx')
  await call('terminalInput', { id, data: 'hunter2\r' })

  expect((await result).text).toBe('Name? [typed by the person]\nPassword: got 3 and 7\n\n[Exit code 0]')
  expect((await call('terminalOutput', { id, from: end })).text).toMatch(/^got 3 and 7/)
  expect(await call('terminalInput', { id, data: 'late' })).toBe(false)
})

test('a background job takes pasted lines, and only the end of a flood is held', async () => {
  const { tool, call, asking } = openTerminals()
  const command = `seq 200000; read -p '> ' a; read b; printf "$((a + b)) >"; sleep 600`
  const job = (await tool('bash', { command, background: true })).details.summary
  // Its first output may already have taken the prompt, so the screen is watched.
  const [{ id }] = await call('terminals')
  await expect.poll(async () => (await call('terminalOutput', { id, from: 0 })).text.slice(-2)).toBe('> ')
  expect((await call('terminalOutput', { id, from: 0 })).text.length).toBeLessThan(200_000)
  await tool('bash', { job })
  await call('terminalInput', { id, data: '111\r222\r' })
  await asking('333 >')
  expect((await tool('bash', { job })).text).toMatch(/^(\[typed by the person]\n){2}333 >/)
})

test('a read that nobody answers is ended, but not while somebody looks', async () => {
  skipWithout('unixProcesses')
  vi.useFakeTimers({ toFake: ['setInterval'] })
  onTestFinished(() => vi.useRealTimers())
  const start = () => {
    const argv = ['/bin/sh', '-c', 'read line']
    const command = new Command({ argv, cwd: '/', env: {}, input: 'offered', onLines() {}, onEnd() {} })
    onTestFinished(() => command.kill())
    return command
  }
  const [watched, alone] = [start(), start()]
  watched.screen.read(0)
  vi.advanceTimersToNextTimer().advanceTimersToNextTimer()
  watched.type('yes\r')
  await Promise.all([watched.ended, alone.ended])
  expect([watched.exitCode, alone.exitCode]).toEqual([0, 1])
})
