/** The terminal of a command that is running, or has lately ended. */
export interface TerminalView {
  /** The id of its first process. */
  id: number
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
