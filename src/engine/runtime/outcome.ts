import type { ModelReply } from '../../protocol/host'
import { callsOf, textOf } from '../../protocol/messages'
import type { Outcome } from '../../protocol/runs'

const MAX_REMINDERS = 2

export const COMPLETED: Outcome = { status: 'completed', reason: null }
export const incomplete = (reason: string): Outcome => ({ status: 'incomplete', reason })

interface Circumstances {
  /** The limit, if this was the turn for summing up after it. */
  passedStepLimit?: number
  /** `owed`: it has an output schema and has submitted nothing yet. */
  result?: 'owed' | 'submitted'
  /** How many it has had in a row. */
  reminders: number
}

/** What a reply means for its run: it would end so, or needs a reminder, or (neither) goes on to its calls. */
export function judgeReply(
  reply: ModelReply,
  { passedStepLimit, result, reminders }: Circumstances,
): { pendingOutcome?: Outcome; reminder?: string } {
  const remind = (reminder: string, reason: string) =>
    reminders < MAX_REMINDERS ? { reminder } : { pendingOutcome: incomplete(reason) }
  if (passedStepLimit) return { pendingOutcome: incomplete(`It reached the step limit of ${passedStepLimit}.`) }
  if (reply.stop === 'length')
    return { pendingOutcome: incomplete("The reply was cut off at the model's output limit.") }
  if (reply.stop === 'refusal') return { pendingOutcome: incomplete('The model gave a refusal.') }
  if (callsOf(reply).length) return {}
  if (reply.stop === 'pause') return remind('Go on.', 'The provider kept pausing the reply.')
  if (reply.strayCall) {
    return remind(
      'Your reply holds a tool call written as text, so nothing was run. Make a real tool call, or answer in plain words.',
      'The model kept writing tool calls as text. It or its server may not support tools.',
    )
  }
  if (result === 'owed')
    return remind('You have not called `submit`. Call it now with your result.', 'It never submitted a result.')
  return { pendingOutcome: result || textOf(reply).trim() ? COMPLETED : incomplete('The model gave no answer.') }
}
