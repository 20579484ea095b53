import { spawn } from 'node:child_process'
import { stripVTControlCharacters } from 'node:util'
import { spawn as spawnInPty } from 'node-pty'
import { expect, onTestFinished } from 'vitest'
import { platform } from '../../src/system/platform'
import { launcherPath, outDir } from './paths'
import { createWorld } from './world'

/** The launcher must find the build under test, and Vitest may itself be running on the Node inside Electron. */
export const envOf = (world) => ({
  ...world.env,
  OFFSHOOT_OUT: outDir,
  ...(process.versions.electron && { ELECTRON_RUN_AS_NODE: '1' }),
})

/** A world that closes with the test. */
export async function testWorld(options?) {
  const world = await createWorld(options)
  onTestFinished(() => world.close())
  return world
}

/** Starts the built command in the world's project, on pipes. `input` is all of its stdin. */
export function startCli(world, args, { input = '' } = {}) {
  const child = spawn(process.execPath, [launcherPath, ...args], { cwd: world.project, env: envOf(world) })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text
    })
  }
  // A command that refuses its input does not read all of it.
  child.stdin.on('error', () => {}).end(input)
  const done = new Promise((resolve) => child.on('close', (code) => resolve({ code, ...output })))
  onTestFinished(async () => {
    child.kill('SIGKILL')
    await done
  })
  return { child, output, done }
}

/** Resolves to `{code, stdout, stderr}`. */
export const cli = (world, args, options?) => startCli(world, args, options).done

/** What a reading command prints with `--json`. */
export async function cliJson(world, ...args) {
  const result = await cli(world, [...args, '--json'])
  expect(result).toMatchObject({ code: 0 })
  return JSON.parse(result.stdout)
}

export const eventsOf = (stdout) =>
  stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))

/** Starts the built command on a real terminal. */
export function startCliInTerminal(world, args, { rows = 40 } = {}) {
  const env = { ...envOf(world), TERM: 'xterm-256color' }
  let [raw, seen, running] = ['', 0, true]
  const { promise: exitCode, resolve } = Promise.withResolvers()
  const pty = platform.openTerminal(spawnInPty, [process.execPath, launcherPath, ...args], {
    cwd: world.project,
    env,
    cols: 120,
    rows,
    onData(text) {
      raw += text
    },
    onExit(exit) {
      running = false
      resolve(exit.exitCode)
    },
  })
  onTestFinished(async () => {
    if (running) pty.kill()
    await exitCode
  })
  const unseen = () => stripVTControlCharacters(raw).slice(seen)
  return {
    exitCode,
    raw: () => raw,
    type: (text) => pty.write(text),
    /** Waits for text that came after the last that was awaited, and returns all up to it. */
    async see(text) {
      await expect.poll(unseen).toContain(text)
      const shown = unseen().slice(0, unseen().indexOf(text) + text.length)
      seen += shown.length
      return shown
    },
  }
}
