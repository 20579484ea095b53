import type { ApiInput } from '../../protocol/api'
import type { RunKey } from '../../protocol/ids'
import { engine } from '../client/client'

const sent = new EventTarget()

/** Makes a call that adds to a run's history, and takes that run's transcript to its end. */
export async function callAndShow<N extends 'send' | 'compact'>(name: N, input: ApiInput<N> & { run: RunKey }) {
  await engine.call(name, input)
  sent.dispatchEvent(new Event(input.run))
}

/** Returns the function that unsubscribes. */
export function onSent(run: RunKey, listener: () => void): () => void {
  sent.addEventListener(run, listener)
  return () => sent.removeEventListener(run, listener)
}
