import type { Grant, Mode, RuleSet } from '../../protocol/permissions'
import type { Checkout } from '../../protocol/worktrees'
import { isWithin } from '../../system/paths'
import type { FactAnswers, FactQuery } from '../../workspace/interface'

/** Everything that decides what one run may do at this moment. All paths are real. */
export interface Policy {
  /** The conversation's mode now. */
  mode: Mode
  /** This run or an ancestor is a role or `plan`: it runs in read-only whatever the mode. */
  readOnly: boolean
  /** A worktree is its run's project. */
  project: string
  /** One outside the project was approved when the run was launched, and counts as the project too. */
  cwd: string
  /** All that it works on lies in a worktree, from which nothing reaches the person's files until it is applied. */
  inWorktree?: boolean
  /** The worktrees of other runs that it reads as it does its project. Looked up only for a path outside that. */
  otherWorktrees?(): Pick<Checkout, 'path' | 'root'>[]
  /** `OFFSHOOT_HOME`. */
  home: string
  /** The folder in `home` with the long output of its tree's commands, which it may read. */
  outputs?: string
  userHome: string
  /** The run's temp folder, once a call has needed to know it. */
  temp?: string
  /** Judged separately. `name` completes "the rule … in", as in "your config". Without `mayAllow` a set only tightens. */
  sets: { name: string; rules: RuleSet; mayAllow: boolean }[]
  /** Given on cards. */
  grants: Grant[]
  /** Asks the run's workspace. Only `decideOnFacts` calls it. */
  lookUp(query: FactQuery): Promise<FactAnswers>
}

/**
 * In a worktree `ask` works as `auto`. So even an allowed command is sandboxed there: it may run files that nobody has
 * seen.
 */
export function modeOf({ mode, readOnly, inWorktree }: Policy): Mode {
  if (readOnly) return 'read-only'
  return mode === 'ask' && inWorktree ? 'auto' : mode
}

export function otherWorktreeAt(path: string, policy: Policy) {
  return policy.otherWorktrees?.().find(({ root }) => isWithin(root, path))
}
