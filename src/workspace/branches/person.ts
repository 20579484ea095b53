// Running git and gh as the person: with their settings, hooks, keys and network.
import { spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import { delimiter, isAbsolute } from 'node:path'
import { Refusal } from '../../protocol/errors'
import { stripEscapes } from '../../protocol/text'
import { lastBytes } from '../../system/clip'
import { withoutCredentials } from '../../system/credentials'
import { platform } from '../../system/platform'
import { REDIRECTING } from '../snapshots/git'
import type { GitScope } from '../snapshots/methods'
import { entryOf } from '../worktrees/repository'
import type { Site } from './methods'

const TIMEOUT_MS = 1_800_000
const SHOWN_BYTES = 4000
const LAST_OUTPUT_MS = 500

export interface Ran {
  ok: boolean
  isMissing: boolean
  stdout: string
  /** The end of all that it wrote, fit to show. */
  said: string
}

export class Person {
  private readonly env: Record<string, string>

  constructor(
    scope: GitScope,
    readonly cwd: string,
    extra: Record<string, string> = {},
  ) {
    const inherited = Object.entries(scope.env).filter(([name]) => !REDIRECTING.test(name))
    this.env = { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: '0', GH_PROMPT_DISABLED: '1', ...extra }
    // A relative folder would lead to an agent's files.
    if (this.env.PATH) this.env.PATH = this.env.PATH.split(delimiter).filter(isAbsolute).join(delimiter)
  }

  /** A worktree's files are used with the person's own git folder, so nothing in the worktree's counts. */
  static at(site: Site, extra: Record<string, string> = {}): Person {
    const { location, own, repository } = site
    const GIT_DIR = own ? entryOf(repository, own.entry) : location.gitDir
    return new Person(site, location.path, { GIT_DIR, GIT_WORK_TREE: location.path, ...extra })
  }

  run(program: 'git' | 'gh', args: string[], input = '', timeout = TIMEOUT_MS): Promise<Ran> {
    return new Promise((resolve) => {
      // Without a terminal, a question for a password fails at once, where nobody would see it wait.
      const detached = platform.hasProcessGroups
      const child = spawn(program, args, { cwd: this.cwd, env: this.env, detached, timeout, windowsHide: true })
      let [stdout, all] = ['', '']
      child.stdout.setEncoding('utf8').on('data', (text) => {
        stdout += text
        all += text
      })
      child.stderr.setEncoding('utf8').on('data', (text) => {
        all += text
      })
      child.stdin.on('error', () => {}).end(input)
      child.on('error', (error: NodeJS.ErrnoException) =>
        resolve({ ok: false, isMissing: error.code === 'ENOENT', stdout, said: error.message }),
      )
      const finish = (code: number | null) => {
        const said = lastBytes(withoutCredentials(stripEscapes(all)).trim(), SHOWN_BYTES)
        resolve({ ok: code === 0, isMissing: false, stdout, said: child.killed ? `${said}\nIt took too long.` : said })
      }
      child.on('close', finish)
      // A hook may leave a program running that holds the pipes. Git does not wait for it either.
      child.on('exit', (code) => {
        for (const pipe of [child.stdout, child.stderr]) (pipe as Socket).unref()
        const timer = setTimeout(() => setImmediate(finish, code), LAST_OUTPUT_MS)
        child.on('close', () => clearTimeout(timer))
      })
    })
  }

  /** Git's output. If it fails, a Refusal that begins with `failure`. */
  async git(args: string[], failure: string, input?: string): Promise<string> {
    const { ok, stdout, said } = await this.run('git', ['-c', 'core.fsmonitor=false', ...args], input)
    if (!ok) throw new Refusal(`${failure}\n${said}`.trim())
    return stdout.trim()
  }

  /** Git's answer, which is empty if it has none. */
  async ask(...args: string[]): Promise<string> {
    const { ok, stdout } = await this.run('git', args)
    return ok ? stdout.trim() : ''
  }
}
