import { z } from 'zod'
import { idOf, type RunKey } from '../../../protocol/ids'
import type { Answered, Call } from '../../runtime/tool'
import { awaitRuns, collectReports } from './collect'

export const waitingFields = {
  mode: z.enum(['blocking', 'background']).optional().describe('background: return at once; reports come to you later'),
  waitSeconds: z
    .number()
    .min(0)
    .max(86_400)
    .optional()
    .describe('Block at most this long, then go on in the background'),
}

type Waiting = z.infer<z.ZodObject<typeof waitingFields>>

/**
 * How a call that set runs going ends: it waits as asked, then hands over whatever reports there are. `each` holds what was
 * asked for single runs, in their order.
 */
export async function waitAndCollect(
  { session }: Call,
  keys: RunKey[],
  asked: Waiting,
  each: Waiting[] = [],
): Promise<Answered> {
  const blocking = keys.flatMap((key, index) => {
    const { mode = asked.mode, waitSeconds = asked.waitSeconds } = each[index] ?? {}
    const usually = session.run().profile.supervise && !waitSeconds ? 'background' : 'blocking'
    return (mode ?? usually) === 'blocking' ? { key, seconds: waitSeconds || Infinity } : []
  })
  const longest = Math.max(...blocking.map(({ seconds }) => seconds))
  if (blocking.length)
    await awaitRuns(
      session,
      blocking.map(({ key }) => key),
      longest === Infinity ? undefined : longest,
    )
  return () => collectReports(session.core, session.run(), keys)
}

export function waitInterrupted(keys: RunKey[]): string {
  return `The wait was interrupted. The reports of ${keys.map(idOf).join(', ')} come separately, so do not start them again.`
}
