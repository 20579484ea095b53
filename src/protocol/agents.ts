import type { Thinking } from './models'
import type { RuleSet } from './permissions'

/** A named profile, from whichever source, with tool names and aliases already mapped to ours. */
export interface Agent {
  name: string
  description: string
  mode: 'primary' | 'subagent' | 'all'
  /** `built-in`, `user`, `project`, `plugin`, `claude`, `opencode`, `codex`, `pi` or `acp`. */
  source: string
  /** The plugin that brings it. */
  plugin?: string
  /** Another program, reached over the Agent Client Protocol. */
  external?: true
  file?: string
  prompt: string
  systemPromptMode?: 'append' | 'replace'
  /** A reference or fragment. If it does not resolve to a usable model, the caller's is used. */
  model?: string
  thinking?: Thinking
  temperature?: number
  topP?: number
  maxSteps?: number
  /** Names or `*` patterns. Absent: the default tools. Empty: none. */
  tools?: string[]
  /** Names or patterns taken away from those. */
  withoutTools: string[]
  /** Names switched on beside those, such as `subagent`. */
  withTools: string[]
  permission: RuleSet
  readOnly: boolean
  /** One of the read-only roles, which cannot delegate, fork or ask questions. */
  role: boolean
  outputSchema?: Record<string, unknown>
  isolation?: 'worktree'
  machine?: string
  check?: string
  checkTries?: number
  escalate?: string
  /** The plugins that it carries, and the skills that it may load. Absent: all. */
  plugins?: string[]
  skills?: string[]
  hidden: boolean
  /** Its definition could not be read. It is listed, hidden, only so that `warnings` can say why. */
  unusable?: true
  color?: string
  warnings: string[]
  /** Those of the warnings that are about a rule with no effect. */
  ruleWarnings?: string[]
}

/** Leads a conversation unless another is chosen. */
export const DEFAULT_AGENT = 'build'
