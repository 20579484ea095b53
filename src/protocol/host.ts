import type { RunKey } from './ids'
import type { AssistantMessage, Block, EpochMessage, Image, Message, Prompt, ToolResult } from './messages'
import type { Model, Usage } from './models'
import type { Confinement } from './permissions'
import type { TerminalOutput, TerminalView } from './terminals'
import type { HostToolName } from './tools'

export interface ModelRequest {
  model: Model
  /** Empty for a server that needs none. */
  apiKey: string
  epoch: EpochMessage
  prompt: Prompt
  /**
   * From the start, or from the latest compaction, with the epoch messages in place. Every call has its result. A message
   * keeps its identity from one request to the next, so work on it can be cached by object.
   */
  messages: readonly Message[]
  /** How long the provider may go without progress. */
  idleMs: number
}

export interface ModelFailure {
  /**
   * `transient` and `rate-limit` are worth another attempt, `overflow` after compacting, and `signature` after dropping
   * earlier thinking. `unreachable` means that no connection was made. `host-lost` is the engine's own finding.
   */
  kind: 'transient' | 'unreachable' | 'rate-limit' | 'overflow' | 'signature' | 'fatal' | 'aborted' | 'host-lost'
  message: string
  retryAfterMs?: number
}

export interface ModelReply {
  /** On failure, what had arrived. */
  blocks: Block[]
  stop: AssistantMessage['stop']
  usage: Usage | null
  failure?: ModelFailure
  /** The text holds what looks like a tool call, and there is no real one. */
  strayCall?: boolean
}

/** Text that is new since the last delta. One with no field only says that the reply has begun. */
export interface Delta {
  text?: string
  thinking?: string
  /** The size of output that is not shown as it comes, such as the arguments of calls. It is paid for all the same. */
  unseenBytes?: number
}

/** Makes one attempt. Never rejects: aborting, too, resolves with a failure and what had arrived. */
export type Generate = (
  request: ModelRequest,
  signal: AbortSignal,
  onDelta: (delta: Delta) => void,
) => Promise<ModelReply>

/** A call that the engine has validated and, unless it is a preview, authorised. */
export interface ToolRequest {
  run: RunKey
  callId: string
  name: HostToolName
  input: Record<string, unknown>
  cwd: string
  /** For tools with a path: the real path that was judged. The tool uses this one. */
  path?: string
  /** For `write` and `edit`: the stamp of the file as the run last saw it, if it has. */
  stamp?: string
  /** For a command: its whole environment, and its sandbox if any. */
  env?: Record<string, string>
  confinement?: Confinement
  /** A person can type into the command's terminal. */
  attended?: boolean
}

/** How to start an external agent. */
export interface ExternalLaunch {
  /** The full path of its program. */
  file: string
  args: string[]
  cwd: string
  env: Record<string, string>
  /** How long it may stay silent. */
  idleMs: number
}

/** One of an external agent's tool calls, as the agent describes it. */
export interface ExternalAction {
  /** The agent's own. */
  id: string
  /** One of the protocol's tool kinds, such as `read`, `edit` or `execute`. */
  kind: string
  title: string
  input: Record<string, unknown>
  command?: string
  /** Absolute. */
  paths: string[]
  changes: { path: string; diff: string; summary: string }[]
  output: string
}

/** What happens in an external agent's turn, in order. */
export type ExternalEvent =
  | ({ type: 'delta' } & Delta)
  | { type: 'began' | 'completed' | 'failed'; action: ExternalAction }
  /** Settled by `externalAnswer`, unless it is withdrawn first. */
  | { type: 'asks'; ask: number; action: ExternalAction }
  | { type: 'withdrawn'; ask: number }

/** What the engine asks of a host. */
export interface HostMethods {
  /**
   * The host keeps each run's history as a cache. `reset` replaces it with `append`, and then `prompt` is present.
   * `extra` follows the history in this request only.
   */
  generate: {
    params: Omit<ModelRequest, 'prompt' | 'messages'> & {
      run: RunKey
      reset: boolean
      prompt?: Prompt
      append: Message[]
      extra: Message[]
    }
    progress: Delta
    result: ModelReply
  }
  /** Progress is a command's new output. When cancelled it still answers, with what it has. */
  tool: { params: ToolRequest; progress: string; result: ToolResult }
  /** What a `write` or `edit` would do, without doing it: an error, or `details` with the diff and the file's present stamp. */
  preview: { params: ToolRequest; result: ToolResult }
  /**
   * Starts the run's external agent unless it is running, and takes up the `earlier` session if the agent can. It is `fresh`
   * if the agent knows nothing of that one. The messages of errors complete the sentence "The agent …".
   */
  externalOpen: {
    params: { run: RunKey; launch: ExternalLaunch; earlier?: string }
    result: { session: string; fresh: boolean; title?: string; version?: string }
  }
  /** One prompt in that session. Resolves with the protocol's stop reason. */
  externalPrompt: { params: { run: RunKey; text: string; images: Image[] }; progress: ExternalEvent; result: string }
  externalAnswer: { params: { run: RunKey; ask: number; allowed: boolean }; result: null }
  terminals: { params: { run: RunKey }; result: TerminalView[] }
  terminalOutput: { params: { run: RunKey; id: number; from: number }; result: TerminalOutput | null }
  /** False if the command has ended. */
  terminalInput: { params: { run: RunKey; id: number; data: string }; result: boolean }
  /** Null if commands can be confined on this machine, else the reason why not. */
  sandboxProblem: { params: null; result: string | null }
  /**
   * The values in the project's secret files and git's settings. Those that only its history holds are slow to find the
   * first time: they are waited for if `needed`, and briefly if `useful`.
   */
  secrets: { params: { project: string; history: 'needed' | 'useful' | 'unused' }; result: string[] }
  /** Asks the model's server for its list of models. Resolves with the HTTP status. */
  probe: { params: { model: Model; apiKey: string }; result: number }
  /** Loads what this model API needs ahead of its first use. */
  preload: { params: { api: string }; result: null }
  /** Drops the run's history and ends its commands and its external agent. */
  release: { params: { run: RunKey }; result: null }
}

/** What a host asks of, or tells, the engine. */
export interface EngineMethods {
  /** For each path, whether the run could read it without asking. */
  readable: {
    params: { run: RunKey; callId: string; paths: string[] }
    result: boolean[]
  }
  /** Judges a redirect, asking the person if need be. Null allows it; else the refusal. */
  redirect: {
    params: { run: RunKey; callId: string; url: string }
    result: string | null
  }
  /** A command's process group began or ended, so that the engine can end it if the host dies. */
  process: {
    params: { run: RunKey; pid: number; alive: boolean }
    result: null
  }
  /** Once a second while the host has work. `load` is the share of that time in which it was busy. */
  heartbeat: { params: { rss: number; load: number }; result: null }
}
