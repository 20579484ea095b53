// A Linux desktop's services, on a bus and a display of the test's own. Nothing here reaches the desktop of whoever runs it.
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished } from 'vitest'
import { onPath } from '../../build/system-packages.js'

export const SECRETS = 'org.freedesktop.secrets'

/** Why a test that needs these programs cannot run here, if it cannot. */
export function lacking(...programs) {
  if (process.platform !== 'linux') return 'it needs Linux'
  const missing = ['dbus-daemon', 'dbus-send', ...programs].filter((name) => !onPath(name) && !existsSync(name))
  return missing.length > 0 && `it needs ${missing.join(', ')}`
}

/** It names no folder of services, so the bus starts nothing by itself. */
const busConfig = (address) => `<busconfig>
  <type>session</type>
  <listen>${address}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy>
</busconfig>`

/** Starts a session bus, and points the world's environment at it. All that it starts ends with the test. */
export async function startDesktop(world) {
  const folder = join(world.root, 'run')
  mkdirSync(folder, { mode: 0o700 })
  const address = `unix:path=${join(folder, 'bus')}`
  const env = Object.assign(world.env, { XDG_RUNTIME_DIR: folder, DBUS_SESSION_BUS_ADDRESS: address })

  const run = async (program, ...args) => (await promisify(execFile)(program, args, { env })).stdout.trim()
  const send = (name, ...message) => run('dbus-send', '--session', '--print-reply', `--dest=${name}`, ...message)
  const isServed = async (name) =>
    (await send('org.freedesktop.DBus', '/', 'org.freedesktop.DBus.NameHasOwner', `string:${name}`)).endsWith('true')

  function start(program, args, input = '') {
    const child = spawn(program, args, { env, stdio: ['pipe', 'pipe', 'ignore'] })
    const exited = once(child, 'exit')
    const started = { printed: '', stop: () => (child.kill() ? exited : undefined) }
    child.stdin.on('error', () => {}).end(input)
    child.stdout.setEncoding('utf8').on('data', (text) => {
      started.printed += text
    })
    onTestFinished(started.stop)
    return started
  }

  /** Starts a program, and waits until it has taken its name on the bus. */
  async function serve(name, program, args = [], input = '') {
    await expect.poll(() => isServed(name)).toBe(false)
    const started = start(program, args, input)
    await expect.poll(() => isServed(name), { message: `${program} serves ${name}` }).toBe(true)
    return started
  }

  async function firstLineOf(program, args) {
    const started = start(program, args)
    await expect.poll(() => started.printed, { message: `${program} has started` }).toContain('\n')
    return started.printed.trim()
  }

  writeFileSync(join(folder, 'bus.conf'), busConfig(address))
  await firstLineOf('dbus-daemon', ['--nofork', '--print-address', `--config-file=${join(folder, 'bus.conf')}`])

  return {
    run,
    send,
    serve,
    /** GNOME Keyring as at a login, which makes or unlocks the keyring with the password `password`. */
    startKeyring: () =>
      serve(SECRETS, 'gnome-keyring-daemon', ['--foreground', '--unlock', '--components=secrets'], 'password'),
    async startDisplay() {
      env.DISPLAY = `:${await firstLineOf('Xvfb', ['-displayfd', '1', '-screen', '0', '1600x1000x24', '-noreset'])}`
    },
    /** The ids of the windows on the display that `xdotool search` finds. */
    windows: (...search) =>
      run('xdotool', 'search', '--onlyvisible', ...search).then(
        (ids) => ids.split('\n'),
        () => [],
      ),
  }
}
