import { expect, test, vi } from 'vitest'
import { platform } from '../../src/system/platform'
import { bashCommand } from '../../src/system/platform/git-bash'
import { RunStates } from '../../src/workspace/commands/run-state'
import { startCommand } from '../../src/workspace/tools/start-command'
import { skipWithout } from '../support/skip'
import { lastConsole, spawnOnConpty } from './fake-conpty'

const { calls } = vi.hoisted(() => ({ calls: [] }))
vi.mock('node-pty', async () => ({ spawn: (await import('./fake-conpty')).spawnOnConpty }))
vi.mock('../../src/system/platform', async () => {
  const { windows } = await import('../../src/system/platform/windows')
  const { fakeSystem } = await import('./system')
  return { platform: windows({ ...fakeSystem(), run: (argv) => calls.push(argv) }) }
})

// On Windows itself, the other tests of commands use the real thing.
skipWithout('unixProcesses')
platform.shellCommand = (line) => bashCommand('/bin/bash', line)

const taskkills = (pid) => calls.filter((argv) => argv.at(-1) === String(pid)).length

test('commands have ids at once and pids later, get the end of their input, and free their consoles', async () => {
  const told = []
  const state = new RunStates('/unused').of('a')
  async function start(line, background) {
    const request = { run: 'a', callId: 'c', cwd: '/', env: { PATH: process.env.PATH }, attended: true }
    const engine = { notify: (_, params) => told.push(params) }
    const context = { request, engine, state, signal: new AbortController().signal }
    const command = await startCommand(line, context, { background, onLines() {} })
    return { command, console: lastConsole(), pidAtFirst: command.pid }
  }
  const all = [
    await start(`cat; echo 'a\\\\b "c"'; exit 3`, false),
    await start('read word; echo "got $word"; sleep 600', true),
    await start('sleep 600', true),
  ]
  const [reader, job, early] = all
  early.command.kill()
  expect(all.map(({ pidAtFirst }) => pidAtFirst)).toEqual([undefined, undefined, undefined])
  expect(state.terminals.list()).toHaveLength(3)

  await reader.command.ended
  expect([reader.command.exitCode, reader.command.output.take().text]).toEqual([3, 'a\\\\b "c"\n'])
  job.command.type('hello\n')
  await expect.poll(() => job.command.screen.read(0).text).toBe('got hello\n')
  expect(job.console.typed).toContain('\x1b[?61c')
  await job.command.stop()
  expect(job.console.typed).toContain('\x03')

  await Promise.all(all.map(({ console }) => console.freed))
  expect(all.map(({ console }) => [taskkills(console.child.pid), console.child.signalCode])).toEqual(
    Array(3).fill([1, 'SIGKILL']),
  )
  const lifeOf = ({ command }) =>
    told.filter(({ id }) => id === command.id).map(({ alive, pid }) => (alive ? pid : 'ended'))
  expect(lifeOf(job)).toEqual([undefined, job.console.child.pid, 'ended'])
  expect(lifeOf(early)).toEqual([undefined, 'ended'])
})

test('a program that has exited is not killed by its old id, and its console is freed all the same', async () => {
  const { promise, resolve: onExit } = Promise.withResolvers()
  const options = { cwd: '/', env: {}, cols: 80, onData() {}, onExit }
  const terminal = platform.openTerminal(spawnOnConpty, ['/bin/sh', '-c', 'exit 7'], options)
  expect(await promise).toEqual({ exitCode: 7 })
  terminal.kill()
  await lastConsole().freed
  expect(taskkills(lastConsole().child.pid)).toBe(0)
})
