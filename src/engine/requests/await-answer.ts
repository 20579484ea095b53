import type { Answer, Request } from '../../protocol/requests'
import type { Session } from '../runs/session'
import { BLOCKED } from '../scheduler/presence'

/** Waits, holding no place, until the person answers. Resolves with nothing if `isMoot` comes true first. */
export async function awaitAnswer(
  session: Session,
  request: Request,
  isMoot = () => false,
): Promise<Answer | undefined> {
  const { core, key, signal, presence } = session
  const answer = () => core.store.requests.answerTo(request.id)
  await presence.rest(
    BLOCKED,
    core.signals.until(key, () => answer() || isMoot(), signal),
  )
  return answer()
}
