import type { Delta, HostMethods, ModelReply } from '../protocol/host'
import type { RunKey } from '../protocol/ids'
import type { Message, Prompt } from '../protocol/messages'
import { TOUR } from '../protocol/models'
import type { CallContext } from '../protocol/peer'
import { tuneForRuns } from '../system/many-runs'
import { Throttle } from '../system/throttle'
import { generate, preload } from './model/generate'
import { withoutRefused } from './model/set-aside'

const FRAME_MS = 16

/** A cache, by run. The engine sends a history afresh to a host that lacks it. */
export const histories = new Map<RunKey, { prompt: Prompt; messages: Message[] }>()

/** Brings the run's cached history up to date and makes one attempt at a reply. */
export async function generateFor(
  { run, reset, prompt, append, extra, ...settings }: HostMethods['generate']['params'],
  { signal, progress }: CallContext<Delta>,
): Promise<ModelReply> {
  const history = reset && prompt ? { prompt, messages: [] as Message[] } : run && histories.get(run)
  if (!history) throw new Error(`This host has no history of ${run} to add to`)
  if (run) histories.set(run, history)
  tuneForRuns(histories.size)
  history.messages = history.messages.concat(append)
  const request = { ...settings, prompt: history.prompt, messages: withoutRefused(history.messages.concat(extra)) }

  const attempt = request.model.api === TOUR ? (await import('./tour/generate')).generate : generate
  const deltas = new Throttle(FRAME_MS, mergeDeltas, progress)
  try {
    return await attempt(request, signal, (delta) => {
      // The bare sign that a reply has begun must not hold back its first words.
      if (delta.text || delta.thinking || delta.unseenBytes) deltas.push(delta)
      else progress(delta)
    })
  } finally {
    deltas.flush()
  }
}

export async function preloadApi(api: string): Promise<void> {
  await (api === TOUR ? import('./tour/generate') : preload(api))
}

function mergeDeltas(held: Delta, next: Delta): Delta {
  const join = (first = '', second = '') => first + second || undefined
  const unseenBytes = (held.unseenBytes ?? 0) + (next.unseenBytes ?? 0) || undefined
  return { text: join(held.text, next.text), thinking: join(held.thinking, next.thinking), unseenBytes }
}
