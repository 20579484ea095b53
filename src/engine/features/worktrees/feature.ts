import type { Feature } from '../../runtime/features'
import { awaitWorktree, readyWorktree } from './isolate'
import { describeWorktree, settleWorktree } from './settle'

export const worktrees: Feature = {
  beforeTurn: readyWorktree,
  async prepareMessage({ session }, message) {
    // The files that it names are read there, and its inline commands run there.
    if (message.pending?.files?.length || message.pending?.commands?.length) await awaitWorktree(session)
    return message
  },
  beforeCalls: awaitWorktree,
  async beforeEnd(session) {
    if (session.run().worktree) await settleWorktree(session.runtime, session.key)
  },
  report: (_store, run) => ({
    worktree: [describeWorktree(run), run.worktree?.lacks].filter(Boolean).join(' ') || undefined,
  }),
}
