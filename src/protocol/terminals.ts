import type { RunKey } from './ids'

/** The terminal of a command that is running, or has lately ended. */
export interface TerminalView {
  id: number
  /** Of its first process, once that has started. */
  pid?: number
  /** The call that started it. */
  callId: string
  command: string
  background: boolean
  /** Absent while it runs. */
  exitCode?: number
  /** The unfinished line on which it has gone quiet, which is how a question looks. */
  prompt?: string
}

/** Raw output. What has dropped out of the terminal's buffer is skipped. */
export interface TerminalOutput {
  text: string
  /** Pass as `from` to read on. */
  end: number
}

/** A background command that is running. */
export interface JobView {
  run: RunKey
  /** Its terminal's. */
  id: number
  command: string
  ports: number[]
}

export const jobName = (terminal: number) => `job-${terminal}`
