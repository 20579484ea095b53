// Attempts that the person asks for with a message. They are a workflow of one step, for which the conversation only waits.
import type { PersonAttempts } from '../../../protocol/attempts'
import type { UserMessage } from '../../../protocol/messages'
import type { Caller } from '../../runtime/profile'
import { type JobParts, jobProfile } from '../delegation/launch'

/** Refuses attempts that could not start. Returns the message to give to `launchForPerson`. */
export async function withAttempts(
  parts: JobParts,
  caller: Caller,
  message: UserMessage,
  { count, check, pick }: PersonAttempts,
  hasHistory: boolean,
): Promise<UserMessage> {
  // They are forks if there is more to know than the message's text.
  const fork = hasHistory || Boolean(message.images?.length) || undefined
  const step = { id: 'attempt', attempts: count, check: check || caller.profile.check?.command, pick, fork }
  await jobProfile(parts, caller, { ...step, task: message.text })
  return { ...message, attempts: step }
}
