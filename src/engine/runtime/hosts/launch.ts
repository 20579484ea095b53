// Starts a host's process on a terminal of its own. It knows nothing of frames or runs.

import { mkdtempSync } from 'node:fs'
import { join, parse } from 'node:path'
import { spawn } from 'node-pty'
import { stripEscapes } from '../../../protocol/text'
import { platform } from '../../../system/platform'
import type { Terminal } from '../../../system/platform/interface'
import { proxyVariables } from '../../../system/proxy'

const CONSOLE_CHARS = 16_000
const NEEDED =
  /^(PATH|HOME|TMPDIR|TEMP|TMP|TZ|LANG|LC_\w+|LD_LIBRARY_PATH|XDG_CONFIG_HOME|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_(EXTRA_CA_CERTS|USE_SYSTEM_CA)|USERPROFILE|SYSTEM(ROOT|DRIVE)|COMSPEC|PATHEXT|PROGRAMFILES(\(X86\))?|LOCALAPPDATA|SCOOP|OFFSHOOT_BASH)$/i

export interface LaunchOptions {
  hostPath: string
  /** The engine's. Only what a host needs is passed on. */
  env: NodeJS.ProcessEnv
}

export interface Launched {
  terminal: Terminal
  /** The end of what it has printed. */
  console(): string
}

/** A private folder for one host's socket and temp files. */
export function makeHostFolder(): string {
  return mkdtempSync(join(platform.socketsFolder(), 'offshoot-'))
}

/** `onExit` is told how the process ended, with its last words. */
export function launchHost(
  { hostPath, env }: LaunchOptions,
  { address, folder }: { address: string; folder: string },
  onExit: (how: string) => void,
): Launched {
  let printed = ''
  const terminal = platform.openTerminal(spawn, [process.execPath, hostPath, address, folder], {
    cwd: parse(folder).root,
    env: hostEnvironment(env),
    cols: 120,
    onData(text) {
      printed = (printed + text).slice(-CONSOLE_CHARS)
    },
    onExit({ exitCode, signal }) {
      const lastWords = stripEscapes(printed.slice(-2000)).trim()
      onExit(`(${signal ? `signal ${signal}` : `exit code ${exitCode}`})${lastWords && `:\n${lastWords}`}`)
    },
  })
  return { terminal, console: () => stripEscapes(printed) }
}

/** What a host inherits. Keys reach it only inside the request that needs them. */
function hostEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const needed = Object.entries(env).filter(([name, value]) => value && NEEDED.test(name))
  return { ...Object.fromEntries(needed), ...proxyVariables(env), ELECTRON_RUN_AS_NODE: '1', NODE_USE_ENV_PROXY: '1' }
}
