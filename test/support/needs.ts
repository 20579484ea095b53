// What tests need of a system, by name. Linux counts as having all of it, so there a test fails and is never silently skipped.
import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'

const isLinux = process.platform === 'linux'
const isUnix = process.platform !== 'win32'

export const needs = {
  /** Commands can be confined, and so run unasked in `auto` and at all in `read-only`. */
  sandbox: isUnix,
  /** What only the Linux sandbox does: its own loopback, `/tmp` and process list, and throwaway copies. */
  bubblewrap: isLinux,
  /** Processes can be inspected through `/proc`, and handled with `setsid` and `prlimit`. */
  proc: isLinux,
  /** Signals can be caught, `ps` and `lsof` exist, and the ids that bash prints are the system's. */
  unixProcesses: isUnix,
  /** Permission bits, FIFOs, `ln -s`, names with any character, and scripts that start by their `#!` line. */
  unixFiles: isUnix,
  /** An absolute path starts with `/`, and can be put in a command line or a pattern as it is. */
  unixPaths: isUnix,
  /** A file's name need not be UTF-8. */
  rawFileNames: isLinux,
  /** A server can listen on 127.0.0.2. */
  secondLoopback: isLinux,
  loginShell: isUnix,
  /** Work can be sent to other machines. */
  machines: isUnix,
  /** A window needs a display server, which may be absent. */
  displayServer: isLinux,
  /** A scratch user has no keychain, so a key that a test saves cannot land in a real one. */
  noKeychain: isLinux,
  linuxPackages: isLinux,
}

/** A need that a Linux may lack too, since `npm test` cannot install it. Its lack is announced. */
function optional(name, problem) {
  if (!problem) return true
  console.warn(`The tests that need ${name} are skipped: ${problem}.`)
  return false
}

const succeeds = (program, ...args) => spawnSync(program, args).status === 0

export const hasOpenssl = () => optional('openssl', !succeeds('openssl', 'version') && 'it is not installed')

export const hasSshd = () =>
  optional(
    'a real sshd',
    (!existsSync('/usr/sbin/sshd') && 'openssh-server is not installed') ||
      (!succeeds('unshare', '-m', 'true') && 'this user cannot make a mount namespace'),
  )

export const hasSmallDisks = () =>
  optional(
    'a small disk',
    !succeeds('unshare', '-rm', 'mount', '-t', 'tmpfs', 'small', '/tmp') && 'this user cannot mount a tmpfs',
  )
