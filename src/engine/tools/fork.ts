import { z } from 'zod'
import type { Run } from '../../protocol/runs'
import { authorize } from '../requests/authorize'
import { admitForks, forkBeside, latestReply } from '../runs/forks'
import type { Session } from '../runs/session'
import { memoOf, startOnce, type Tool } from './tool'

type Forked = Pick<Run, 'id' | 'label' | 'key' | 'parent'>

const input = z.object({ note: z.string().trim().min(1).describe('What the copy should do differently') })

function branch(session: Session, note: string): Forked {
  const { core } = session
  const source = session.run()
  admitForks(core, source, source, 1)
  const { id, label, key, parent } = forkBeside(core, source, { at: latestReply(core, source), by: 'agent', note })
  return { id, label, key, parent }
}

export const fork: Tool<z.infer<typeof input>> = {
  input,
  async run({ note }, call) {
    const { session } = call
    await authorize(call, { tool: 'fork', kind: 'plain', subject: note })
    const { id, label, key, parent } = memoOf<Forked>(call) ?? (await startOnce(call, () => branch(session, note)))
    const where = parent
      ? `as ${id} [${label}], which reports to your caller`
      : 'into a new conversation, which answers to the person'
    return {
      text: `Forked ${where}. You are the original: carry on with your own approach.`,
      details: { runs: [key], summary: label },
    }
  },
  interrupted: ({ id }: Forked) => `Interrupted, after the fork ${id} was made.`,
}
