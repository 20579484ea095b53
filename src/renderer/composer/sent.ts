import type { ApiInput } from '../../protocol/api'
import type { RunKey } from '../../protocol/ids'
import { engine } from '../engine/client'

const sent = new EventTarget()

/** Sends the person's message, and tells that run's transcript, which goes to its end. */
export async function send(input: ApiInput<'send'>): Promise<void> {
  await engine.call('send', input)
  sent.dispatchEvent(new Event(input.run))
}

/** Returns the function that unsubscribes. */
export function onSent(run: RunKey, listener: () => void): () => void {
  sent.addEventListener(run, listener)
  return () => sent.removeEventListener(run, listener)
}
