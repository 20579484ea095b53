import type { RunKey } from './ids'
import type { Thinking, Usage } from './models'
import type { Step, Workflow } from './workflows'

export interface Image {
  mediaType: string
  /** Base64. */
  data: string
}

export interface ToolCall {
  type: 'call'
  /** Unique within the history, and valid on every API. */
  id: string
  name: string
  input: Record<string, unknown>
  /** Why the arguments could not be read. Such a call is answered with this and never run. */
  invalid?: string
  /** Opaque provider data that must go back unchanged. */
  signature?: string
  itemId?: string
}

export type Block =
  | { type: 'text'; text: string; signature?: string }
  | { type: 'thinking'; text: string; signature?: string; redacted?: boolean }
  | ToolCall

export interface ToolDefinition {
  name: string
  description: string
  /** JSON Schema. */
  parameters: Record<string, unknown>
}

/** The fixed front of every request in an epoch. Stored once, however many runs share it. */
export interface Prompt {
  system: string
  tools: ToolDefinition[]
}

/** `new` is what the model has not answered yet. */
export const SET_ASIDE = ['new-images', 'images', 'new-results', 'new-messages'] as const

/**
 * Opens an epoch: every request until the next one repeats this prompt and these model settings. It is never sent itself.
 * After a `compaction` the model sees nothing that came before.
 */
export interface EpochMessage {
  role: 'epoch'
  reason: 'start' | 'change' | 'compaction' | 'recovery'
  /** Hash of the stored prompt. */
  prompt: string
  /** Digest of the project's instructions in it. */
  instructions?: string
  agent: string
  model: string
  thinking: Thinking
  temperature?: number
  topP?: number
  /** Routes requests that share a prefix to one cache. Siblings and forks have the same. */
  cacheKey: string
  /** What a provider refused among the messages before this one. It stays in the history, and is no longer sent. */
  setAside?: (typeof SET_ASIDE)[number]
}

/** Text in the user role. Only `person` is the person's own word. */
export interface UserMessage {
  role: 'user'
  source: 'person' | 'context' | 'assignment' | 'parent' | 'report' | 'fork' | 'summary' | 'notice' | 'hook'
  /** Exactly as sent. Empty for a hook that had nothing to tell the model. */
  text: string
  /** What the writer typed, where `text` wraps it. */
  shown?: string
  images?: Image[]
  /** While it waits to be prepared: the step of rival attempts that is to work on it. */
  attempts?: Omit<Step, 'task'>
  /** While it waits to be prepared: the workflow that it starts. `written` is that without its input. */
  workflow?: { name: string; steps: Step[]; written?: Workflow }
  /** The runs whose reports this carries, or the workflow that the person started with it. */
  runs?: RunKey[]
  /** On the person's message to a conversation, or to a child that had ended: the `messageId` of all that it set off, by which that can be undone. */
  messageId?: number
  /** Only while it is queued: features have yet to prepare it, as by running a slash command's inline commands. */
  pending?: { commands?: string[]; files?: string[] }
}

export interface AssistantMessage {
  role: 'assistant'
  blocks: Block[]
  /** `interrupted` keeps the text of a reply that was stopped or broke off; it has no calls. */
  stop: 'end' | 'length' | 'refusal' | 'pause' | 'interrupted'
  model: string
  api: string
  usage: Usage | null
  costUsd: number | null
  /** Both are estimates. */
  estimated?: boolean
}

/** Facts about a result for the window and the engine. The model never sees them. */
export interface ResultDetails {
  /** A few words, such as `212 lines`. */
  summary?: string
  /** The real path of the file that was read or changed. */
  path?: string
  /** Set if that file is on this other machine alone, outside the run's worktree. */
  machine?: string
  /** Hash of that file as the run now knows it. */
  stamp?: string
  /** Unified diff; present exactly when the file was changed. */
  diff?: string
  exitCode?: number
  /** A command's output with its colour escapes, where it had any. */
  styled?: string
  /** What each hook around the call did. */
  hooks?: string[]
  /** What `submit` accepted. */
  result?: unknown
  /** The runs that the call started or dealt with. */
  runs?: RunKey[]
}

export interface ToolResult {
  text: string
  isError?: boolean
  images?: Image[]
  details?: ResultDetails
  /** Output that is too long to send, of which `text` has only the closing notes. It goes to a file and is never stored. */
  longOutput?: string
  /** A change has parted the file from `count` other names. Those in `names` can be linked to it again. Never stored. */
  hardLinks?: { count: number; names?: string[]; identity?: string }
}

/** Results of parallel calls are stored one by one, in the order in which they finished. */
export interface ResultMessage extends ToolResult {
  role: 'result'
  callId: string
  tool: string
}

export type Message = EpochMessage | UserMessage | AssistantMessage | ResultMessage

export interface StoredMessage<M extends Message = Message> {
  /** Grows along every history. */
  id: number
  /** The run that wrote it. In a fork's history, the inherited messages name its source. */
  run: RunKey
  at: number
  message: M
}

export function textOf(message: Pick<AssistantMessage, 'blocks'>): string {
  return message.blocks.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n')
}

export function callsOf(message: Pick<AssistantMessage, 'blocks'>): ToolCall[] {
  return message.blocks.filter((block) => block.type === 'call')
}
