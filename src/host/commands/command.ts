import { randomUUID } from 'node:crypto'
import { type IPty, spawn } from 'node-pty'
import { killTree, terminateTree } from '../../system/processes'
import { Output } from './output'

const STOP_GRACE_MS = 1000

/** Nobody is at this terminal to page, edit or type a password. */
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
}

export interface Launch {
  argv: string[]
  cwd: string
  env: Record<string, string>
}

interface CommandOptions extends Launch {
  /** Leaves the terminal as its input, on which nothing ever arrives. Many watchers exit when their input ends. */
  keepInput: boolean
  isConfined: boolean
  onLines(text: string): void
  /** Called once, synchronously, when all its processes have been killed. */
  onEnd(): void
}

/** A program in a terminal of its own. When it ends, so does everything that it started. */
export class Command {
  readonly output = new Output()
  readonly ended: Promise<void>
  /** Set once it has ended. A signal counts as 128 plus its number, as in the shell. */
  exitCode: number | undefined

  private readonly pty: IPty
  private readonly markEnded: () => void
  private stragglers: number[] = []
  private killTimer: NodeJS.Timeout | undefined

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
      const lines = this.output.push(chunk)
      if (lines) options.onLines(lines)
      if (mark) this.finish(Number(mark[1]))
    })
    this.pty.onExit(({ exitCode, signal }) => this.finish(signal ? 128 + signal : exitCode))
  }

  get pid(): number {
    return this.pty.pid
  }

  get isConfined(): boolean {
    return this.options.isConfined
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

  private finish(exitCode: number): void {
    if (this.exitCode !== undefined) return
    this.exitCode = exitCode
    clearTimeout(this.killTimer)
    killTree(this.pid, ...this.stragglers)
    this.options.onEnd()
    this.markEnded()
  }
}

/**
 * When a terminal's last process exits, output that is still unread can be lost. So a small shell runs the program,
 * writes a mark with the exit code behind its output, and holds the terminal open until it is killed.
 */
function supervised({ argv, keepInput }: CommandOptions, token: string): string[] {
  if (process.platform === 'win32') return argv
  const script = `trap : INT TERM; "$@"${keepInput ? '' : ' </dev/null'}; printf '\\033]${token};%s\\007' $?; kill -STOP $$`
  return ['/bin/sh', '-c', script, 'sh', ...argv]
}
