import { execFile } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import type { RunKey } from '../../protocol/ids'
import type { ToolResult } from '../../protocol/messages'
import type { TerminalOutput, TerminalView } from '../../protocol/terminals'
import type { RunSandbox } from '../sandbox/run-sandbox'
import type { Command } from './command'

/** Counted from a random start, so that a new job does not get the name of one that the run had on an earlier host. */
let lastCommandId = randomInt(1_000_000, 9_000_000)

export const newCommandId = () => ++lastCommandId

export interface Job {
  readonly command: Command
  /** The calls that are looking at it, and so will tell the run of its end. */
  watchers: number
  stoppedByPerson?: boolean
  /** What was reported at its end, for a run that asks before the report reaches it. */
  last?: ToolResult
}

/** What a workspace keeps for a run between calls. None of it is needed to resume the run elsewhere. */
export interface RunState {
  /** Those that are running, in the foreground or not, and the program of its external agent. */
  readonly commands: Set<Pick<Command, 'stop' | 'kill'>>
  /** Background commands by id, kept after they end so that their output can be read. */
  readonly jobs: Map<string, Job>
  readonly terminals: Terminals
  /** Its temp folder, in a folder that holds all else that is thrown away with the run. Made on first use. */
  readonly scratch: string
  sandbox?: RunSandbox
  hookSandbox?: RunSandbox
  released: boolean
}

export class RunStates {
  private readonly byRun = new Map<RunKey, RunState>()
  /** Also those that are released but whose commands have yet to end. */
  private readonly all = new Set<RunState>()
  private count = 0

  constructor(private readonly folder: string) {}

  of(run: RunKey): RunState {
    const known = this.byRun.get(run)
    if (known) return known
    const scratch = join(this.folder, `run-${++this.count}`, 'tmp')
    const state: RunState = {
      commands: new Set(),
      jobs: new Map(),
      terminals: new Terminals(),
      scratch,
      released: false,
    }
    this.byRun.set(run, state)
    this.all.add(state)
    return state
  }

  async release(run: RunKey): Promise<void> {
    const state = this.byRun.get(run)
    if (!state) return
    this.byRun.delete(run)
    state.released = true
    await Promise.all([...state.commands].map((command) => command.stop()))
    this.all.delete(state)
    await Promise.all([state.sandbox?.close(), state.hookSandbox?.close()])
    const folder = dirname(state.scratch)
    const remove = () => rm(folder, { recursive: true, force: true })
    // Some tools, such as Go, leave folders that their owner may not write.
    await remove().catch(() => new Promise((done) => execFile('chmod', ['-R', 'u+rwX', folder], done)).then(remove))
  }

  /** Synchronous, for when the process exits. */
  killCommands(): void {
    for (const state of this.all) for (const command of state.commands) command.kill()
  }
}

const ENDED_KEPT = 3

type Origin = Pick<TerminalView, 'callId' | 'command' | 'background'>

/** One run's commands as the person sees them: all that are running, and the last few that ended. */
export class Terminals {
  private readonly byId = new Map<number, { process: Command; origin: Origin }>()

  add(process: Command, origin: Origin): void {
    const ended = [...this.byId].filter(([, each]) => each.process.exitCode !== undefined)
    for (const [id] of ended.slice(0, -ENDED_KEPT)) this.byId.delete(id)
    this.byId.set(process.id, { process, origin })
  }

  list(): TerminalView[] {
    return [...this.byId].map(([id, { process, origin }]) => ({
      id,
      pid: process.pid,
      ...origin,
      exitCode: process.exitCode,
      prompt: process.prompt,
    }))
  }

  running(): Command[] {
    return [...this.byId.values()].map(({ process }) => process).filter(({ exitCode }) => exitCode === undefined)
  }

  read(id: number, from: number): TerminalOutput | null {
    return this.byId.get(id)?.process.screen.read(from) ?? null
  }

  /** Returns whether the command was still there to take it. */
  type(id: number, data: string): boolean {
    return this.byId.get(id)?.process.type(data) ?? false
  }
}
