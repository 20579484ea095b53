import type { RunKey } from './ids'
import type { AssistantMessage, Block, EpochMessage, Image, Message, Prompt } from './messages'
import type { Model, Usage } from './models'

/** What lets one request in. */
export interface ModelAccess {
  /** Empty for a server that needs none. */
  apiKey: string
  /** For Bedrock. Without a key, requests are signed with these. */
  aws?: { region: string; accessKeyId?: string; secretAccessKey?: string; sessionToken?: string }
  /** For Vertex AI, when `apiKey` is an access token. */
  google?: { project: string; location: string }
}

export interface ModelRequest extends ModelAccess {
  model: Model
  epoch: EpochMessage
  prompt: Prompt
  /**
   * From the start, or from the latest compaction, with the epoch messages in place. Every call has its result. A message
   * keeps its identity from one request to the next, so work on it can be cached by object.
   */
  messages: readonly Message[]
  /** How long the provider may go without progress. */
  idleMs: number
  /** Asks for no reply, only that the provider keep this prompt in its cache. */
  renewsCache?: boolean
}

export const FAILURE_KINDS = [
  'transient',
  'unreachable',
  'rate-limit',
  'overloaded',
  'usage-limit',
  'image',
  'content',
  'overflow',
  'signature',
  'fatal',
  'aborted',
  'host-lost',
] as const

export interface ModelFailure {
  /**
   * `transient`, `rate-limit` and `overloaded` are worth another attempt, `usage-limit` once the account allows it,
   * `overflow` after compacting, `signature` after dropping earlier thinking, and `image` and `content` without what was
   * refused. `unreachable` means that no connection was made. `host-lost` is the engine's own finding.
   */
  kind: (typeof FAILURE_KINDS)[number]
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

/** What the engine asks of a host, besides what it asks of the workspace that the host serves. */
export interface HostMethods {
  /**
   * The host keeps each run's history as a cache. `reset` replaces it with `append`, and then `prompt` is present.
   * `extra` follows the history in this request only.
   */
  generate: {
    params: Omit<ModelRequest, 'prompt' | 'messages'> & {
      /** Null for a request that stands alone, of which nothing is kept. */
      run: RunKey | null
      reset: boolean
      prompt?: Prompt
      append: Message[]
      extra: Message[]
    }
    progress: Delta
    result: ModelReply
  }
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
  /** Asks the model's server for its list of models. Resolves with the HTTP status. */
  probe: { params: { model: Model; apiKey: string }; result: number }
  /** Loads what this model API needs ahead of its first use. */
  preload: { params: { api: string }; result: null }
}

/** What a host tells the engine. */
export interface HostCallbacks {
  /** Once a second while the host has work. `load` is the share of that time in which it was busy. */
  heartbeat: { params: { rss: number; load: number }; result: null }
}
