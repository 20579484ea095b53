import type { Run } from '../../protocol/runs'
import type { Core } from '../core'

/** How many turns a child may take on one message, before the one in which it sums up. A conversation has no limit. */
export function stepLimit({ setup }: Core, run: Run): number {
  if (!run.parent) return Infinity
  return Math.min(run.profile.maxSteps || Infinity, setup.settings(run.project).subagents.maxSteps || Infinity)
}
