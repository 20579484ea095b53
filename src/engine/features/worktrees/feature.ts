import type { Feature } from '../../runtime/features'
import { awaitWorktree, readyWorktree } from './isolate'
import { describeWorktree, settleWorktree } from './settle'

export const worktrees: Feature = {
  beforeTurn: readyWorktree,
  async prepareMessage({ session }, message) {
    // The files that it names are read there, its inline commands run there, and the steps that it starts begin there.
    const { pending, attempts, workflow } = message
    if (pending?.files?.length || pending?.commands?.length || attempts || workflow) await awaitWorktree(session)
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
