import type { Feature } from '../../runtime/features'
import { readyWorktree } from './isolate'
import { describeWorktree, settleWorktree } from './settle'

export const worktrees: Feature = {
  beforeTurn: readyWorktree,
  async beforeEnd(session) {
    if (session.run().worktree) await settleWorktree(session.runtime, session.key)
  },
  report: (_store, run) => ({ worktree: describeWorktree(run) }),
}
