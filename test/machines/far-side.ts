// Other machines for tests: real daemons on loopback, which see neither the project nor the user's home.
import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir, userInfo } from 'node:os'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { platform } from '../../src/system/platform'
import { isAlive } from '../../src/system/processes'
import { call } from '../support/model-server'
import { writeFiles } from '../support/world'

const SSHD = '/usr/sbin/sshd'
/** The Node for the far side. The tests themselves may run in Electron. */
const node = process.env.MACHINE_NODE ?? process.execPath
const PATH = '/usr/local/bin:/usr/bin:/bin'

export const eventually = (look) => vi.waitFor(look, { timeout: 30_000, interval: 25 })

export const on = (machine, task, rest = {}) => call('subagent', { task, machine, ...rest })

/** Replaces the config, and has the engine read it now. */
export async function configure(app, config) {
  app.world.writeConfig({ mode: 'full', ...config })
  await app.call('setSetting', { path: ['theme'], value: 'dark' })
}

function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'offshoot-far-')))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 10 }))
  return folder
}

/** Runs a daemon with an empty folder in place of the world's, and ends it with the test. */
export function startHidden(world, argv, { env = {}, flags = [], first = 'true' } = {}) {
  const script = `mount -t tmpfs none "$0" && ${first} && exec "$@"`
  const daemon = spawn('unshare', ['-m', ...flags, 'sh', '-c', script, world.root, ...argv], {
    env: { PATH: `${PATH}:/usr/sbin`, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  const started = { pid: daemon.pid, log: '' }
  daemon.stderr.on('data', (text) => (started.log += text))
  onTestFinished(() => platform.treeOf(daemon).kill())
  return started
}

export function farHome() {
  const home = scratchFolder()
  writeFiles(home, { node: `#!/bin/sh\nELECTRON_RUN_AS_NODE=1 exec '${node}' "$@"\n` })
  execFileSync('chmod', ['+x', join(home, 'node')])
  return { home, node: join(home, 'node'), base: join(home, '.cache/offshoot-machine') }
}

/** A machine of the `command` kind, which is this one with another home. */
export function nextDoor(variables = []) {
  const far = farHome()
  return { ...far, machine: { command: ['env', `HOME=${far.home}`, ...variables], node: far.node } }
}

export async function startSshd(world, { variables = [] } = {}) {
  const far = farHome()
  const at = (name) => join(far.home, name)
  for (const key of ['host', 'user', 'stranger'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at(key)])
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address()
  await once(probe.close(), 'close')
  writeFiles(far.home, {
    known: `[127.0.0.1]:${port} ${readFileSync(at('host.pub'))}`,
    // The account's own shell reads no start-up file from this home.
    sshd_config: [
      `ListenAddress 127.0.0.1:${port}`,
      `HostKey ${at('host')}`,
      `AuthorizedKeysFile ${at('user.pub')}`,
      `SetEnv HOME=${far.home} ${variables.join(' ')}`,
      ...['StrictModes no', 'UsePAM no', 'PasswordAuthentication no', 'PidFile none', 'PermitUserRC no', ''],
    ].join('\n'),
  })
  mkdirSync('/run/sshd', { recursive: true })
  const sshd = startHidden(world, [SSHD, '-D', '-e', '-f', at('sshd_config')])
  await eventually(() => {
    if (!sshd.log.includes('Server listening')) throw new Error(`sshd did not start: ${sshd.log}`)
  })
  const sshWith = ({ key = 'user', known = 'known' } = {}) => [
    ...['-F', '/dev/null', '-p', String(port), '-i', at(key), '-o', 'IdentitiesOnly=yes', '-o', 'IdentityAgent=none'],
    ...['-o', `UserKnownHostsFile=${at(known)}`, `${userInfo().username}@127.0.0.1`],
  ]
  const sessions = () => descendantsOf(sshd.pid).filter(isAlive)
  return {
    ...far,
    sshWith,
    machine: { ssh: sshWith(), node: far.node },
    sessions,
    /** Drops every connection, and leaves it to the far side to notice. Says whether there was one. */
    cut() {
      const carriers = sessions().filter((pid) => commandOf(pid).startsWith('sshd'))
      return spawnSync('kill', ['-KILL', ...carriers.map(String)]).status === 0
    },
  }
}

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8')
  } catch {
    return ''
  }
}

/** The processes that have this text in their command line. */
export const processesWith = (text) => readdirSync('/proc').filter((pid) => commandOf(pid).includes(text))

function descendantsOf(parent) {
  const { stdout } = spawnSync('pgrep', ['-P', String(parent)], { encoding: 'utf8' })
  return (stdout.match(/\d+/g) ?? []).flatMap((pid) => [Number(pid), ...descendantsOf(pid)])
}
