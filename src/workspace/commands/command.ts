import { randomUUID } from 'node:crypto'
import { spawn } from 'node-pty'
import type { Confinement } from '../../protocol/permissions'
import { oneLine } from '../../protocol/text'
import { platform } from '../../system/platform'
import type { CommandInput, Terminal } from '../../system/platform/interface'
import type { Enclosure, Launch } from '../sandbox/policy'
import { commandLines, markedLeftovers } from './leftovers'
import { Output } from './output'
import { newCommandId } from './run-state'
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
  input: CommandInput
  confinement: Confinement | undefined
  sandbox: Enclosure | undefined
  onLines(text: string): void
  onLatePid(): void
  /** Called once, synchronously, when all its processes have been killed. */
  onEnd(): void
}

/** A program in a terminal of its own. When it ends, so does everything that it started. */
export class Command {
  readonly id = newCommandId()
  readonly output = new Output()
  readonly screen = new Screen()
  readonly ended: Promise<void>
  /** Set once it has ended. A signal counts as 128 plus its number, as in the shell. */
  exitCode: number | undefined
  /** The command lines of what was still running when it ended by itself, and was killed. */
  leftRunning: string[] = []

  private readonly terminal: Terminal
  private readonly markEnded: () => void
  private killTimer: NodeJS.Timeout | undefined
  private patience: NodeJS.Timeout | undefined
  private timeLimit: NodeJS.Timeout | undefined
  private spokeAt = Date.now()

  constructor(private readonly options: CommandOptions) {
    const { promise, resolve } = Promise.withResolvers<void>()
    this.ended = promise
    this.markEnded = resolve
    const token = randomUUID()
    const endMark = new RegExp(`\x1b]${token};(\\d+)\x07`)
    let recent = ''
    const onData = (chunk: string) => {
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
    }
    this.terminal = platform.openTerminal(spawn, platform.supervised(options.argv, options.input, token), {
      cwd: options.cwd,
      env: { ...options.env, ...UNATTENDED },
      cols: 200,
      rows: 50,
      onLatePid: options.onLatePid,
      onData,
      onExit: ({ exitCode, signal }) => this.finish(signal ? 128 + signal : exitCode),
    })
    if (options.input === 'offered') this.patience = setInterval(() => this.endUnwatchedRead(), PATIENCE_MS)
  }

  get pid(): number | undefined {
    return this.terminal.pid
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
    this.terminal.write(data)
    return true
  }

  /** Gives it a moment to clean up, then kills it. */
  stop(): Promise<void> {
    if (this.exitCode === undefined && !this.killTimer) {
      this.terminal.terminate()
      this.killTimer = setTimeout(() => this.kill(), STOP_GRACE_MS)
    }
    return this.ended
  }

  kill(): void {
    this.finish(137)
  }

  private leftovers(members: number[]): string[] {
    if (this.confinement && platform.sandbox === 'bubblewrap') return markedLeftovers(this.screen.read(0).text)
    // Two are the shells that supervise it.
    return members.length > 2 ? commandLines(members, 'kill -STOP $$') : []
  }

  private endUnwatchedRead(): void {
    if (!this.screen.isWatched) this.terminal.write(END_OF_INPUT)
  }

  private finish(exitCode: number, byItself = false): void {
    if (this.exitCode !== undefined) return
    this.exitCode = exitCode
    clearTimeout(this.killTimer)
    clearTimeout(this.timeLimit)
    clearInterval(this.patience)
    this.terminal.kill((members) => {
      if (byItself) this.leftRunning = this.leftovers(members)
    })
    this.options.onEnd()
    this.markEnded()
  }
}
