import { randomUUID } from 'node:crypto'
import { type IPty, spawn } from 'node-pty'
import type { Confinement } from '../../protocol/permissions'
import { oneLine } from '../../protocol/text'
import { lookAndKillTree, terminateTree } from '../../system/processes'
import type { Enclosure, Launch } from '../sandbox/policy'
import { commandLines, markedLeftovers } from './leftovers'
import { Output } from './output'
import { Screen } from './screen'

const STOP_GRACE_MS = 1000
const PROMPT_MS = 500
const PATIENCE_MS = 20_000
const END_OF_INPUT = '\x04'

/** Most of the time nobody is at this terminal, so programs are told not to page, edit, ask or go on watching. */
const UNATTENDED = {
  TERM: 'dumb',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GH_PAGER: 'cat',
  MANPAGER: 'cat',
  EDITOR: 'true',
  VISUAL: 'true',
  GIT_EDITOR: 'true',
  GIT_SEQUENCE_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  AI_AGENT: 'offshoot',
  npm_config_yes: 'true',
}

interface CommandOptions extends Launch {
  /**
   * `open`: its input is the terminal, since many watchers exit when their input ends. `offered`: likewise, but a read
   * is ended after a long silence with nobody looking. `none`: its input is empty.
   */
  input: 'open' | 'offered' | 'none'
  confinement: Confinement | undefined
  sandbox: Enclosure | undefined
  onLines(text: string): void
  /** Called once, synchronously, when all its processes have been killed. */
  onEnd(): void
}

/** A program in a terminal of its own. When it ends, so does everything that it started. */
export class Command {
  readonly output = new Output()
  readonly screen = new Screen()
  readonly ended: Promise<void>
  /** Set once it has ended. A signal counts as 128 plus its number, as in the shell. */
  exitCode: number | undefined
  /** The command lines of what was still running when it ended by itself, and was killed. */
  leftRunning: string[] = []

  private readonly pty: IPty
  private readonly markEnded: () => void
  private stragglers: number[] = []
  private killTimer: NodeJS.Timeout | undefined
  private patience: NodeJS.Timeout | undefined
  private timeLimit: NodeJS.Timeout | undefined
  private spokeAt = Date.now()

  constructor(private readonly options: CommandOptions) {
    const { promise, resolve } = Promise.withResolvers<void>()
    this.ended = promise
    this.markEnded = resolve
    const token = randomUUID()
    const [file = '', ...args] = supervised(options, token)
    this.pty = spawn(file, args, { cwd: options.cwd, env: { ...options.env, ...UNATTENDED }, cols: 200, rows: 50 })

    const endMark = new RegExp(`\x1b]${token};(\\d+)\x07`)
    let recent = ''
    this.pty.onData((chunk) => {
      if (this.exitCode !== undefined) return
      recent = recent.slice(-64) + chunk
      const mark = endMark.exec(recent)
      this.spokeAt = Date.now()
      this.patience?.refresh()
      this.screen.push(chunk)
      const lines = this.output.push(chunk)
      options.sandbox?.watch(lines)
      if (lines) options.onLines(lines)
      if (mark) this.finish(Number(mark[1]), !this.killTimer)
    })
    this.pty.onExit(({ exitCode, signal }) => this.finish(signal ? 128 + signal : exitCode))
    if (options.input === 'offered') this.patience = setInterval(() => this.endUnwatchedRead(), PATIENCE_MS)
  }

  get pid(): number {
    return this.pty.pid
  }

  get confinement(): Confinement | undefined {
    return this.options.confinement
  }

  /** What the sandbox had to do with its output since the last call. */
  sandboxNotes(failed = false): string[] {
    return this.options.sandbox?.notes(failed) ?? []
  }

  /** Calls back if it is still running after so long. The time in which it waits for the person does not count. */
  afterRunningFor(ms: number, callback: () => void): void {
    const started = performance.now()
    const check = () => {
      const left = started + ms + (this.options.sandbox?.waitedMs() ?? 0) - performance.now()
      if (left > 0) this.timeLimit = setTimeout(check, Math.max(left, 50))
      else callback()
    }
    if (this.exitCode === undefined) check()
  }

  /** The unfinished line on which it has gone quiet. */
  get prompt(): string | undefined {
    const isQuiet = this.exitCode === undefined && Date.now() - this.spokeAt > PROMPT_MS
    return (isQuiet && oneLine(this.output.unfinished, 200)) || undefined
  }

  /** The person's keys. Returns whether it is still there to take them. */
  type(data: string): boolean {
    if (this.exitCode !== undefined) return false
    this.output.expectEcho(data)
    this.pty.write(data)
    return true
  }

  /** Gives it a moment to clean up, then kills it. */
  stop(): Promise<void> {
    if (this.exitCode === undefined && !this.killTimer) {
      this.stragglers = terminateTree(this.pid)
      this.killTimer = setTimeout(() => this.kill(), STOP_GRACE_MS)
    }
    return this.ended
  }

  kill(): void {
    this.finish(137)
  }

  private leftovers(members: number[]): string[] {
    if (this.confinement && process.platform === 'linux') return markedLeftovers(this.screen.read(0).text)
    // Two are the shells that supervise it.
    return members.length > 2 ? commandLines(members, 'kill -STOP $$') : []
  }

  private endUnwatchedRead(): void {
    if (!this.screen.isWatched) this.pty.write(END_OF_INPUT)
  }

  private finish(exitCode: number, byItself = false): void {
    if (this.exitCode !== undefined) return
    this.exitCode = exitCode
    clearTimeout(this.killTimer)
    clearTimeout(this.timeLimit)
    clearInterval(this.patience)
    lookAndKillTree([this.pid, ...this.stragglers], (members) => {
      if (byItself) this.leftRunning = this.leftovers(members)
    })
    this.options.onEnd()
    this.markEnded()
  }
}

/**
 * When a terminal's last process exits, output that is still unread can be lost. So a small shell runs the program,
 * writes a mark with the exit code behind its output, and holds the terminal open until it is killed.
 */
function supervised({ argv, input }: CommandOptions, token: string): string[] {
  if (process.platform === 'win32') return argv
  // Should this process die with the engine, the terminal hangs up, which wakes a stopped shell that kills the group.
  const sentry = `/bin/sh -c 'trap "kill -KILL 0" HUP; trap "" TERM; kill -STOP $$' &`
  const script = `${sentry} trap : INT TERM; "$@"${input === 'none' ? ' </dev/null' : ''}; printf '\\033]${token};%s\\007' $?; kill -STOP $$`
  return ['/bin/sh', '-c', script, 'sh', ...argv]
}
