import type { Answer, Request } from '../../protocol/requests'
import { BLOCKED } from './scheduler/run-slot'
import type { Requester } from './tool'

/** Waits, holding no place, until the person answers. Resolves with nothing if `isMoot` comes true first. */
export async function awaitAnswer(
  { session, signal = session.signal }: Requester,
  request: Request,
  isMoot = () => false,
): Promise<Answer | undefined> {
  const { core, key, slot } = session
  const answer = () => core.store.requests.answerTo(request.id)
  await slot.waitWithoutSlot(
    BLOCKED,
    core.signals.until(key, () => answer() || isMoot(), signal),
  )
  return answer()
}
