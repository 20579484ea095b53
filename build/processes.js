import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { constants } from 'node:os'
import { join } from 'node:path'
import { root } from './paths.js'

/** Progress goes to stderr, because stdout carries the CLI's answer. */
export function say(message) {
  process.stderr.write(`offshoot: ${message}\n`)
}

export function fail(message, exitCode = 1) {
  say(message)
  process.exit(exitCode)
}

/** Runs a set-up command in the checkout, away from stdin and stdout, and tells whether it succeeded. */
export function attempt([program, ...args], options) {
  return spawnSync(program, args, { cwd: root, stdio: ['ignore', 2, 2], ...options }).status === 0
}

/** Runs a command in place of this process: passes signals on, and resolves to the exit code a shell would report. */
export async function foreground([program, ...args], options) {
  const child = spawn(program, args, { stdio: 'inherit', ...options })
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP']
  // On Windows the console tells the child itself, and `kill` would end it with no time to clean up.
  const forward = (signal) => process.platform !== 'win32' && child.kill(signal)
  for (const signal of signals) process.on(signal, forward)
  const [code, killedBy] = await once(child, 'exit').catch((error) => fail(`could not start ${program}: ${error.code}`))
  for (const signal of signals) process.off(signal, forward)
  return code ?? 128 + constants.signals[killedBy]
}

/** The script behind an installed package's command, so that a chosen Node can run it on any platform. */
export function binOf(packageName, command = packageName) {
  const folder = join(root, 'node_modules', packageName)
  const { bin } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  return join(folder, bin[command] ?? bin)
}
