import type { Grant, Mode, RuleSet } from '../../protocol/permissions'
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
  /** `OFFSHOOT_HOME`. */
  home: string
  /** The folder in `home` with the long output of its tree's commands, which it may read. */
  outputs?: string
  userHome: string
  /** Judged separately. `name` completes "the rule … in", as in "your config". Without `mayAllow` a set only tightens. */
  sets: { name: string; rules: RuleSet; mayAllow: boolean }[]
  /** Given on cards. */
  grants: Grant[]
  /** Asks the run's workspace. Only `decideOnFacts` calls it. */
  lookUp(query: FactQuery): Promise<FactAnswers>
}

export function modeOf(policy: Policy): Mode {
  return policy.readOnly ? 'read-only' : policy.mode
}
