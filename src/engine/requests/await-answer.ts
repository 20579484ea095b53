import type { Answer, Request } from '../../protocol/requests'
import { BLOCKED } from '../scheduler/presence'
import type { Asker } from '../tools/tool'

/** Waits, holding no place, until the person answers. Resolves with nothing if `isMoot` comes true first. */
export async function awaitAnswer(
  { session, signal = session.signal }: Asker,
  request: Request,
  isMoot = () => false,
): Promise<Answer | undefined> {
  const { core, key, presence } = session
  const answer = () => core.store.requests.answerTo(request.id)
  await presence.rest(
    BLOCKED,
    core.signals.until(key, () => answer() || isMoot(), signal),
  )
  return answer()
}
