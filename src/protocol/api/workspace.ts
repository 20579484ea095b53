import { z } from 'zod'
import { runKeySchema as run } from '../ids'
import type { JobView, TerminalOutput, TerminalView } from '../terminals'
import { returns } from './endpoint'

const terminal = { run, id: z.int() }

/** A project's files, and the terminals of the runs that this engine drives. Nothing of either is stored. */
export const workspaceApi = {
  /** The best few matches among the files that git would not ignore, relative to the project. */
  projectFiles: returns<string[]>('read')(z.object({ project: z.string().min(1), query: z.string().max(300) })),
  /** Oldest first. No change announces these or their output: ask again for as long as they show. */
  terminals: returns<TerminalView[]>('read')(z.object({ run })),
  /** Null once the terminal is gone. While it is being read, its command is left to wait for input. */
  terminalOutput: returns<TerminalOutput | null>('read')(z.object({ ...terminal, from: z.int().min(0).default(0) })),
  /** The running jobs of a conversation and of all that it set off. A change to the tree announces them, but not their ports. */
  jobs: returns<JobView[]>('read')(z.object({ run })),
  stopJob: returns('stop')(z.object(terminal)),
  /** Forwards a port on which a job of the run listens to this machine's loopback, and returns its address there. */
  forwardPort: returns<string>('owner')(z.object({ run, port: z.int().min(1).max(65_535) })),
  terminalInput: returns('owner')(
    z.object({ ...terminal, data: z.string().max(100_000, 'Paste at most 100,000 characters into a terminal.') }),
  ),
}
