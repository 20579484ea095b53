import { detailOf } from '../../../protocol/errors'
import type { Feature } from '../../runtime/features'
import { dropVersionsBetween } from './clean-up'
import { recoverChanges } from './recovery'

export const changes: Feature = {
  // A resumed run must not add to what was cut off before that is recorded.
  beforeCalls: ({ runtime }) => recoverChanges(runtime),
  async beforeEnd(session) {
    const { runtime, store } = session
    const run = session.run()
    if (runtime.ephemeral || (run.parent && store.runs.isLive(run.conversation))) return
    await dropVersionsBetween(runtime, run).catch((error) => runtime.log(detailOf(error)))
  },
}
