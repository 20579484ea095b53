import { readdirSync } from 'node:fs'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Output } from '../../src/workspace/commands/output'
import { needs } from '../support/needs'
import { skipWithout } from '../support/skip'
import { openWorkshop, STUBBORN, survivors } from './workshop'

const withBubblewrap = test.runIf(needs.bubblewrap)
const withProc = test.runIf(needs.proc)

test('runs in a terminal with only the given environment, and reports the exit code', async () => {
  const { bash, project } = openWorkshop()
  expect(await bash('test -t 1 && pwd; echo "[$ELECTRON_RUN_AS_NODE$no_proxy]" >&2; exit 3')).toEqual({
    text: `${project}\n[]\n\n[Exit code 3]`,
    isError: true,
    details: { exitCode: 3, summary: 'exit 3' },
  })
  expect((await bash('true')).text).toBe('(no output)\n\n[Exit code 0]')
  expect((await bash('kill -9 0')).details.exitCode).toBe(137)
  expect((await bash('true', { cwd: `${project}/gone` })).text).toContain('does not exist')
  expect((await bash('echo a\0b')).text).toContain('NUL')
})

withBubblewrap('a command says whether the session is read-only or it is only sandboxed', async () => {
  const { bash, project, home } = openWorkshop()
  const touch = async (readOnlySession) =>
    (await bash('touch a', { confinement: { project, home, writable: [], network: false, readOnlySession } })).text
  expect(await touch(true)).toContain('This session is read-only')
  expect(await touch(false)).toContain('This ran in the sandbox')
})

test('waits for no pager, editor or input', async () => {
  const { bash } = openWorkshop()
  const git = 'git -c user.name=a -c user.email=a@example.com -c core.pager=less -c core.editor=vi'
  const { text } = await bash(
    `git init -q; seq 500 >a; git add a; ${git} commit; ${git} commit -qm m; ${git} log -p; read x; cat; echo end`,
  )
  expect(text).toMatch(/empty commit message.*\+500\nend\n/s)
})

test('output is the same plain text wherever the terminal splits it', () => {
  const raw = '\x1b]0;title\x07\x1b[31mred\x1b[0m\r\n1%\r50%\r\x1b[Kdone\r\r\n⠋\x1b[1Glast'
  const property = fc.property(fc.array(fc.nat(raw.length)), (cuts) => {
    const output = new Output()
    const points = [0, ...cuts.sort((a, b) => a - b)]
    for (const [index, start] of points.entries()) output.push(raw.slice(start, points[index + 1]))
    expect(output.take()).toEqual({ text: 'red\ndone\nlast', styled: '\x1b[31mred\x1b[0m\ndone\nlast' })
  })
  fc.assert(property, { seed: 31 })
})

test('keeps the start and the very end of endless output, in whole characters', async () => {
  const { bash } = openWorkshop()
  const { text, longOutput } = await bash(`echo first; yes 😀😀😀 | head -700000 | tr -d '\\n'; printf last`)
  expect(text).toBe('[Exit code 0]')
  expect(longOutput.replaceAll('😀', '')).toMatch(/^first\n\n\[… 400,0\d\d bytes were not kept …]\nlast$/)
})

test('binary output is named, and the text around it is kept', async () => {
  skipWithout('unixFiles')
  const { bash } = openWorkshop()
  const { text } = await bash('echo before; cat /bin/ls; echo; echo after')
  expect(text).toMatch(/^before\n\[Binary output of about [\d,]+ bytes is not shown.]\n+after\n/)
  expect((await bash(`printf 'caf\\351 au lait\\0next'`)).text).toContain('au lait')
})

test('a time-out or a cancel ends even processes that ignore signals, and keeps the output', async () => {
  skipWithout('unixProcesses')
  const { tool, begin } = openWorkshop()
  const abort = new AbortController()
  const { output, outcome } = await begin(STUBBORN, { signal: abort.signal })
  expect(survivors(output)).toHaveLength(3)
  abort.abort()
  const timed = await tool('bash', { command: 'read x </dev/tty', timeoutSeconds: 0.1 })
  expect(timed).toMatchObject({ isError: true, text: expect.stringContaining('Timed out') })
  expect(await outcome).toMatchObject({
    isError: true,
    text: expect.stringMatching(`^${output}\n\\[Outcome unknown.*may or may not have taken effect. Check before`),
  })
  await expect.poll(() => survivors(output)).toEqual([])
})

withProc('what a command leaves behind neither holds up the call nor outlives it', async () => {
  const { text } = await openWorkshop().bash(
    `trap '' HUP; sleep 600 & echo $!; mkfifo f; setsid sh -c 'echo $$ >f; exec sleep 600' & cat f`,
  )
  expect(text).toMatch(/^\d+\n\d+\n\n/)
  await expect.poll(() => survivors(text.split('[')[0])).toEqual([])
})

test('a background job can be read and stopped, by its own run only, and ends with it', async () => {
  skipWithout('unixProcesses')
  const { tool, pool } = openWorkshop()
  const start = async (command) => {
    const { text, details } = await tool('bash', { command, background: true })
    return { job: details.summary, first: text.split('\n')[0] }
  }
  const { job, first: pid } = await start('echo $$; sleep 600')
  expect(pool.hasCommands('a')).toBe(true)
  expect((await tool('bash', { job })).text).toBe(`(no output)\n\n[${job} is running.]`)
  expect((await tool('bash', { job }, { run: 'b' })).text).toContain('There is no job')
  expect((await tool('bash', { job, stop: true })).text).toContain('stopped')
  expect(pool.hasCommands('a')).toBe(false)
  await expect.poll(() => survivors(pid)).toEqual([])

  expect((await tool('bash', { command: 'echo bye; exit 4', background: true })).text).toMatch(/^bye\n\n\[Exit code 4]/)

  const { first: pids } = await start(STUBBORN)
  pool.release('a')
  await expect.poll(() => survivors(pids)).toEqual([])
})

withProc('200 commands, some failing and some cancelled, leave no descriptor open', async () => {
  const { bash, begin, pool } = openWorkshop()
  await bash('true')
  const descriptors = () => readdirSync(`/proc/${pool.inspect('a').pid}/fd`)
  const before = descriptors().length
  const cancelled = async () => {
    const abort = new AbortController()
    const { outcome } = await begin('echo; sleep 600', { signal: abort.signal })
    abort.abort()
    await outcome
  }
  for (let round = 0; round < 20; round++) {
    await Promise.all([cancelled(), bash('no-such-program'), ...Array.from({ length: 8 }, () => bash('echo a'))])
  }
  await expect.poll(() => descriptors().length).toBeLessThanOrEqual(before)
})

withBubblewrap('a daemon that is killed with its command is named, in the sandbox too', async () => {
  const { bash, project, home } = openWorkshop()
  for (const confinement of [undefined, { project, home, writable: [project], network: false }]) {
    const line = 'nohup sleep 612 >/dev/null 2>&1 & until head -c5 /proc/$!/cmdline | grep -q sleep; do :; done'
    expect((await bash(line, { confinement })).text).toMatch(/Killed when the command ended.*: `sleep 612`\./)
    expect((await bash('echo a | cat', { confinement })).text).toBe('a\n\n[Exit code 0]')
  }
})
