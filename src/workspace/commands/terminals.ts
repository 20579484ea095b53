import type { TerminalOutput, TerminalView } from '../../protocol/terminals'
import type { Command } from './command'

const ENDED_KEPT = 3

type Origin = Pick<TerminalView, 'callId' | 'command' | 'background'>

/** One run's commands as the person sees them: all that are running, and the last few that ended. */
export class Terminals {
  private readonly byId = new Map<number, { process: Command; origin: Origin }>()

  add(process: Command, origin: Origin): void {
    const ended = [...this.byId].filter(([, each]) => each.process.exitCode !== undefined)
    for (const [id] of ended.slice(0, -ENDED_KEPT)) this.byId.delete(id)
    this.byId.set(process.pid, { process, origin })
  }

  list(): TerminalView[] {
    return [...this.byId].map(([id, { process, origin }]) => ({
      id,
      ...origin,
      exitCode: process.exitCode,
      prompt: process.prompt,
    }))
  }

  read(id: number, from: number): TerminalOutput | null {
    return this.byId.get(id)?.process.screen.read(from) ?? null
  }

  /** Returns whether the command was still there to take it. */
  type(id: number, data: string): boolean {
    return this.byId.get(id)?.process.type(data) ?? false
  }
}
