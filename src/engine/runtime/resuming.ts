import { type RunKey, treeOf } from '../../protocol/ids'
import { isLive, type Run } from '../../protocol/runs'
import type { Core } from '../app/core'
import { reviewPause } from './budget'
import { revive } from './delivery'
import { append } from './history'
import { notice } from './notes'

/** A run with all that it set off: its descendants and, for a conversation, the conversations that the agent forked from it. */
export function familyOf({ store }: Core, key: RunKey): Run[] {
  const run = store.runs.get(key)
  const heads = [run, ...(run.parent ? [] : store.runs.forksOf([key]).filter((fork) => !fork.parent))]
  return heads.flatMap((head) => [head, ...store.runs.descendants(head.key)])
}

/** Inside a write: queues what a restart left paused at and below a run, and the ancestors that wait for it. */
export function resumeInterrupted(core: Core, key: RunKey): boolean {
  const paused = [...core.store.runs.lineage(key).slice(1), ...familyOf(core, key)].filter(
    (run) => run.pause === 'restart',
  )
  for (const run of paused) revive(core, run.key)
  // The budget setting may have been raised while no engine drove the tree.
  if (paused.length) reviewPause(core, treeOf(key))
  return paused.length > 0
}

/** Inside a write: has a run that ended unfinished take another turn. */
export function retry(core: Core, run: Run): void {
  if (isLive(run) || run.status === 'completed' || run.kind === 'workflow') return
  const [last] = core.store.messages.page(run.head, 1)
  // A request that merely failed is sent again as it was.
  if (run.status !== 'failed' || last?.message.role === 'assistant')
    append(core, run.key, notice('The person asks you to go on from where you stopped.'))
  revive(core, run.key, { pendingOutcome: null, steps: 0, ignoresReports: false })
}
