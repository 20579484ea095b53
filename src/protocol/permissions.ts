import type { RunKey } from './ids'

export const MODES = ['read-only', 'ask', 'auto', 'full'] as const
/** `MODES` runs from the strictest to the widest. */
export type Mode = (typeof MODES)[number]

export type Action = 'allow' | 'ask' | 'deny'
/** Keyed by tool name, `external_directory`, `network` or `*`. The last match wins, so order matters. */
export type RuleSet = Record<string, Action | Record<string, Action>>

/** What a tool call wants to do. Paths are absolute, with symlinks not yet resolved. */
export type Access = { tool: string } & (
  | { kind: 'read' | 'edit'; path: string }
  /** Starting a child in this working directory. */
  | { kind: 'directory'; path: string }
  | { kind: 'command'; command: string; cwd: string; unsandboxed: boolean }
  /** `ownServer`: it is one in the run's own sandbox. */
  | { kind: 'fetch'; url: string; ownServer?: boolean }
  /** A connection out of the sandbox. On a card, no port stands for 80 and 443. */
  | { kind: 'network'; host: string; port?: number; addresses: string[] }
  /** A tool of an MCP server or an action of an external agent. */
  | { kind: 'foreign'; subject: string; readOnly: boolean }
  /** One of our tools that touches nothing by itself: it runs unless a rule says otherwise. */
  | { kind: 'plain'; subject: string }
)

/** Something that the person can allow from now on. */
export interface Grant {
  /** A rule name: a tool, or `external_directory`. */
  tool: string
  pattern: string
  /** `pattern` is a whole command line, in which `*` and `?` stand for themselves. */
  exact?: boolean
}

export interface StoredGrant extends Grant {
  id: number
  /** It holds in this conversation, which is called `title`, or else in `project`. */
  conversation: RunKey | null
  title: string | null
  project: string | null
  /** It holds only for the project's subagents that work in this folder outside it. */
  folder: string | null
  /** False for one that was stored with a wider reach than a card may give. It allows nothing. */
  active: boolean
}

/**
 * How much of an access the person stands behind: by an answer, a rule, a grant or `full`. `most` is a line of allowed commands
 * beside which a filter such as `cat` reads a file. It needs their environment, but its output is not vouched for.
 */
export type Approved = 'all' | 'most' | 'none'

/** How a command is confined. All paths are real. */
export interface Confinement {
  /** The run's project. */
  project: string
  /** Folders that it may write, beside temp and cache. Empty for a read-only command. */
  writable: string[]
  /** What it may read beyond the project, the system and toolchains, because the person allowed it. */
  visible?: string[]
  /** Offshoot's home, which it must not see. */
  home: string
  /** The one folder in `home` that it may read: the long output of earlier commands. */
  outputs?: string
  /** It has the machine's whole network, and not just what the proxy lets through. */
  network: boolean
  /** The ports of the machine's loopback that the person opened to it. */
  localPorts?: number[]
  /** It is known only to look, so it needs no network and no copy to write in. */
  inspects?: boolean
  /** Nobody approved the command, so it gets git's settings without the credentials in them. */
  unapproved?: boolean
  /** The run may change nothing at all, as opposed to this one command being only a look. */
  readOnlySession?: boolean
}

export const MODE_TEXTS: Record<Mode, { label: string; hint: string }> = {
  'read-only': { label: 'Read only', hint: 'Changes nothing' },
  ask: { label: 'Ask before changes', hint: 'Edits and commands wait for your approval' },
  auto: { label: 'Work in the project', hint: 'Edits run, and commands run in a sandbox that asks about each host' },
  full: { label: 'Full access', hint: 'Nothing asks and nothing is sandboxed' },
}

/** One line of a rule set. A null pattern is the short form, `"bash": "ask"`. */
export interface WrittenRule {
  tool: string
  pattern: string | null
  action: Action
}

/** A rule that can never decide anything. `reason` completes "It has no effect: …". */
export type DeadRule = WrittenRule & { reason: string }

export function listRules(rules: RuleSet): WrittenRule[] {
  return Object.entries(rules).flatMap(([tool, entry]): WrittenRule[] =>
    typeof entry === 'string'
      ? [{ tool, pattern: null, action: entry }]
      : Object.entries(entry).map(([pattern, action]) => ({ tool, pattern, action })),
  )
}

export const STRICTNESS = { allow: 0, ask: 1, deny: 2 }
