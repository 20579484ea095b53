import { spawn } from 'node:child_process'

const TIMEOUT_MS = 4000
const MARK = '__OFFSHOOT_PATH__'
/** Going through `sh` gives the same form whatever the person's shell is. */
const PRINT_PATH = `/bin/sh -c 'printf "${MARK}<%s>${MARK}" "$PATH"'`
const PRINTED = new RegExp(`${MARK}<(?!%s)(.*)>${MARK}`)

/**
 * The PATH that the person's terminal would have, which an app started from the dock lacks. Empty if the profile fails or
 * hangs, and on Windows, where every program gets the same one.
 */
export function loginPath(env: Record<string, string>, signal: AbortSignal): Promise<string> {
  if (process.platform === 'win32' || signal.aborted) return Promise.resolve('')
  return new Promise((resolve) => {
    // In a session of its own, an interactive shell cannot take over our terminal.
    const shell = spawn(env.SHELL || '/bin/sh', ['-ilc', PRINT_PATH], {
      env,
      cwd: env.HOME,
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore'],
    })
    const finish = (path: string) => {
      clearTimeout(timer)
      signal.removeEventListener('abort', giveUp)
      shell.stdout.destroy()
      shell.unref()
      resolve(path)
    }
    const giveUp = () => {
      try {
        if (shell.pid) process.kill(-shell.pid, 'SIGKILL')
      } catch {
        // It has just ended.
      }
      finish('')
    }
    const timer = setTimeout(giveUp, TIMEOUT_MS)
    signal.addEventListener('abort', giveUp)

    let tail = ''
    shell.stdout.setEncoding('utf8').on('data', (chunk) => {
      tail = tail.slice(-65_536) + chunk
      const path = PRINTED.exec(tail)?.[1]
      if (path !== undefined) finish(path)
    })
    shell.on('error', () => finish('')).on('close', () => finish(''))
  })
}
