import { Refusal } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import type { Core } from '../../app/core'

/** Inside a write: has `start` make `count` subagents for the person's message, or refuses them all if that is too many. */
export function withinLaunchLimit<T>({ store, config }: Core, caller: Run, count: number, start: () => T): T {
  const { maxPerMessage } = config.settings(caller.project).subagents
  const launched = store.personMessages.launched(caller.messageId)
  if (maxPerMessage && launched + count > maxPerMessage) {
    throw new Refusal(
      `The limit is ${maxPerMessage} subagents for one message from the person (maxPerMessage): ` +
        `${launched} have been started and this asks for ${count}. Use fewer, larger tasks, or do the rest yourself.`,
    )
  }
  const started = start()
  store.personMessages.addLaunched(caller.messageId, count)
  return started
}
