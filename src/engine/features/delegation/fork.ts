import { z } from 'zod'
import { idOf, type RunKey } from '../../../protocol/ids'
import { type Isolation, isolationSchema } from '../../../protocol/jobs'
import type { Run } from '../../../protocol/runs'
import { authorize } from '../../runtime/authorize'
import { type Call, memoOf, startOnce, type Tool } from '../../runtime/tool'
import { admitForks, forkBeside, latestReply, worktreeForFork } from '../forks/forks'
import { admitStepFork } from '../workflows/approval'
import { withinLaunchLimit } from './launch-limit'

const input = z.object({
  note: z.string().trim().min(1).describe('What the copy should do differently'),
  isolation: isolationSchema.optional().describe('Default: a git worktree of its own if you have edited files'),
})

/** Checks an agent's fork of itself or of a child. Returns what makes it, inside a write. */
export async function prepareFork(
  call: Call,
  source: Run,
  options: { note: string; isolation?: Isolation; passedOn?: string },
): Promise<() => RunKey> {
  const { session } = call
  const { core } = session
  const worktree = await worktreeForFork(core, source, options.isolation)
  // Looked at now as well, so that the person is not asked about a fork that cannot be made.
  admitForks(core, session.run(), source, 1)
  const note = await admitStepFork(call, source, options.note)
  return () => {
    const [caller, now] = [session.run(), core.store.runs.get(source.key)]
    admitForks(core, caller, now, 1)
    const at = now.key === caller.key ? latestReply(core, now) : (now.head ?? 0)
    const branch = { at, by: 'agent', note, passedOn: options.passedOn } as const
    const start = () => forkBeside(core, now, branch, { worktree, messageId: caller.messageId })
    return withinLaunchLimit(core, caller, 1, start).key
  }
}

export const fork: Tool<z.infer<typeof input>> = {
  input,
  async run(options, call) {
    const { session } = call
    await authorize(call, { tool: 'fork', kind: 'plain', subject: options.note })
    const key = memoOf<RunKey>(call) ?? (await startOnce(call, await prepareFork(call, session.run(), options)))
    const { id, label, parent, worktree } = session.core.store.runs.get(key)
    const where = parent
      ? `as ${id} [${label}], which reports to your caller`
      : 'into a new conversation, which answers to the person'
    const text = `Forked ${where}${worktree ? ' and works in a worktree' : ''}. You are the original: carry on with your own approach.`
    return { text, details: { runs: [key], summary: label } }
  },
  interrupted: (key: RunKey) => `Interrupted, after the fork ${idOf(key)} was made.`,
}
