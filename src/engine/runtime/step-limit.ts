import type { Run } from '../../protocol/runs'
import type { Core } from '../app/core'

/** How many turns a child may take on one message, before the one in which it sums up. A conversation has no limit. */
export function stepLimit({ config }: Core, run: Run): number {
  if (!run.parent) return Infinity
  return Math.min(run.profile.maxSteps || Infinity, config.settings(run.project).subagents.maxSteps || Infinity)
}
