import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { needs } from '../support/needs'
import { launcherPath, root } from '../support/paths'
import { skipWithout } from '../support/skip'

/** Spawn options under which the launcher finds `cli` as the built CLI. The tests start it on the Node that is on PATH. */
function withCli(cli = '') {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-launcher-')))
  onTestFinished(() => rmSync(cwd, { recursive: true }))
  mkdirSync(join(cwd, 'main'))
  writeFileSync(join(cwd, 'main/cli.js'), cli)
  const { PATH, ELECTRON_OVERRIDE_DIST_PATH } = process.env
  return {
    cwd,
    env: { PATH, ELECTRON_OVERRIDE_DIST_PATH, HOME: cwd, TMPDIR: cwd, OFFSHOOT_OUT: cwd },
    encoding: 'utf8',
  }
}

async function startWaitingCli() {
  const cli = `process.on('SIGINT', () => process.exit(7)); setTimeout(() => {}, 60_000); console.log('ready')`
  const launcher = spawn('node', [launcherPath, 'run'], withCli(cli))
  await once(launcher.stdout, 'data')
  return launcher
}

test("a command gets its arguments, stdin and the caller's folder, and its exit code comes back", () => {
  const options = withCli(`
    import { readFileSync } from 'node:fs'
    console.log(JSON.stringify([process.argv.slice(2), readFileSync(0, 'utf8'), process.cwd()]))
    process.exitCode = 3`)
  const { status, stdout } = spawnSync('node', [launcherPath, 'run', 'two words'], { ...options, input: 'piped' })
  expect(JSON.parse(stdout)).toEqual([['run', 'two words'], 'piped', options.cwd])
  expect(status).toBe(3)
})

test('a signal to the launcher reaches the command', async () => {
  skipWithout('unixProcesses')
  const launcher = await startWaitingCli()
  launcher.kill('SIGINT')
  expect(await once(launcher, 'exit')).toEqual([7, null])
})

test('the command ends when the launcher is killed', async () => {
  const launcher = await startWaitingCli()
  launcher.kill('SIGKILL')
  // 'close' waits until no process holds the output pipes.
  expect(await once(launcher, 'close')).toEqual([null, 'SIGKILL'])
})

test('a word that is neither a command nor a folder is refused', () => {
  const { status, stderr } = spawnSync('node', [launcherPath, 'rnu'], withCli())
  expect(stderr).toContain('"rnu" is neither a command nor a folder')
  expect(status).toBe(2)
})

test.runIf(needs.displayServer)('with no display, npm start says how to use the terminal', () => {
  const { status, stderr } = spawnSync('node', [join(root, 'build/start.js')], withCli())
  expect(stderr).toContain('npm start -- run')
  expect(status).toBe(1)
})
