import { spawn } from 'node:child_process'
import { delimiter } from 'node:path'
import { platform } from '../../../system/platform'

const OF_ELECTRON = /^(ELECTRON_|NODE_ENV_ELECTRON_VITE$|CHROME_DESKTOP$|ORIGINAL_XDG_CURRENT_DESKTOP$)/
const OF_OFFSHOOT = /^OFFSHOOT_(?!HOME$)/
const OF_APPIMAGE = /^(APPIMAGE|APPDIR|ARGV0|OWD)$/
const OF_NPM = /^(npm_|INIT_CWD$)/
const SYSTEM_PROGRAMS = /^(\/usr(\/local)?)?\/s?bin\/?$/
const GIT_SETTING = /^GIT_CONFIG_(KEY|VALUE)_\d+$/

/** Builds the environment of every command and server. */
export class CommandEnvironment {
  private readonly closing = new AbortController()
  private loginPath?: Promise<string>

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  /** `extra` is added as it is: a server may be given a key on purpose. */
  async build(
    isWithheld: (name: string, value: string) => boolean,
    extra: Record<string, string>,
  ): Promise<Record<string, string>> {
    const all = withoutLauncher(platform.copyEnvironment(this.env))
    const env = Object.fromEntries(Object.entries(all).filter(([name, value]) => !isWithheld(name, value)))
    // Git refuses to run if a setting that it was promised is missing.
    if (Object.keys(all).some((name) => GIT_SETTING.test(name) && !(name in env))) delete env.GIT_CONFIG_COUNT
    this.loginPath ??= loginPath(env, this.closing.signal)
    const login = await this.loginPath
    return { ...env, ...(login && { PATH: joinPaths(env.PATH ?? '', login) }), ...platform.copyEnvironment(extra) }
  }

  close(): void {
    this.closing.abort()
  }
}

/** The environment as it was before Electron, an AppImage or npm started us. */
function withoutLauncher(env: NodeJS.ProcessEnv): Record<string, string> {
  const bundle = env.APPIMAGE && env.APPDIR
  const ours = [OF_ELECTRON, OF_OFFSHOOT, ...(bundle ? [OF_APPIMAGE] : []), ...(env.npm_execpath ? [OF_NPM] : [])]
  const result: Record<string, string> = {}
  for (const [name, value] of Object.entries(env)) {
    if (value === undefined || ours.some((pattern) => pattern.test(name))) continue
    if (bundle && value.includes(bundle)) {
      const outside = value.split(delimiter).filter((entry) => entry && !entry.startsWith(bundle))
      if (outside.length) result[name] = outside.join(delimiter)
    } else result[name] = value
  }
  if (env.ORIGINAL_XDG_CURRENT_DESKTOP) result.XDG_CURRENT_DESKTOP = env.ORIGINAL_XDG_CURRENT_DESKTOP
  return result
}

/**
 * What the launcher has before the system's folders, or has alone, such as an activated virtual environment, goes first.
 * The rest keeps the profile's order, so that a bare system PATH does not hide the person's own versions of tools.
 */
function joinPaths(launcher: string, login: string): string {
  const fromProfile = login.split(delimiter)
  const entries = launcher.split(delimiter)
  const system = entries.findIndex((entry) => SYSTEM_PROGRAMS.test(entry))
  const added = entries.filter((entry, index) => system < 0 || index < system || !fromProfile.includes(entry))
  return [...new Set([...added, ...fromProfile])].filter(Boolean).join(delimiter)
}

const LOGIN_TIMEOUT_MS = 4000
const MARK = '__OFFSHOOT_PATH__'
/** Going through `sh` gives the same form whatever the person's shell is. */
const PRINT_PATH = `/bin/sh -c 'printf "${MARK}<%s>${MARK}" "$PATH"'`
const PRINTED = new RegExp(`${MARK}<(?!%s)(.*)>${MARK}`)

/**
 * The PATH that the person's terminal would have, which an app started from the dock lacks. Empty if the profile fails or
 * hangs, and on Windows, where every program gets the same one.
 */
function loginPath(env: Record<string, string>, signal: AbortSignal): Promise<string> {
  if (!platform.hasLoginShell || signal.aborted) return Promise.resolve('')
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
    const timer = setTimeout(giveUp, LOGIN_TIMEOUT_MS)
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
