import { runKey } from '../../protocol/ids'

import { NO_SPEND } from '../../protocol/models'
import type { Run } from '../../protocol/runs'
import { oneLine } from '../../protocol/text'
import type { Core } from '../app/core'
import { append, openEpoch } from './history'
import { surroundings } from './notes'
import type { BuiltPrompt } from './prompt'

export type NewRun = Pick<
  Run,
  'tree' | 'label' | 'badge' | 'task' | 'project' | 'root' | 'cwd' | 'profile' | 'messageId'
> &
  Partial<Run>

/** Inside a write: adds a run to its tree, under `parent` or else as a conversation. Unless it has ended, it starts. */
export function insertRun({ store, drivers }: Core, parent: Run | null, fields: NewRun): Run {
  const id = fields.id ?? store.trees.nextRunId(fields.tree)
  const key = runKey(fields.tree, id)
  const now = Date.now()
  store.after(() => drivers.start(key))
  return store.runs.insert({
    key,
    id,
    kind: parent ? (fields.profile.external ? 'external' : 'subagent') : 'conversation',
    conversation: parent?.conversation ?? key,
    parent: parent?.key ?? null,
    depth: parent ? parent.depth + 1 : 0,
    callId: null,
    fork: null,
    worktree: null,
    mode: null,
    status: 'queued',
    pause: null,
    reason: null,
    activity: '',
    spend: NO_SPEND,
    turns: 0,
    contextTokens: 0,
    contextWindow: 0,
    createdAt: now,
    startedAt: now,
    endedAt: null,
    head: null,
    epoch: null,
    pendingOutcome: null,
    profileChanged: false,
    compact: false,
    steps: 0,
    ignoresReports: false,
    ...fields,
    label: oneLine(fields.label, 60) || id,
    task: oneLine(fields.task, 200),
  })
}

/** Inside a write: a run that inherits no history. An external one has no briefing. The caller appends its first message. */
export function createFreshRun(core: Core, parent: Run | null, fields: NewRun, builtPrompt?: BuiltPrompt): Run {
  const run = insertRun(core, parent, fields)
  if (!builtPrompt) return run
  openEpoch(core, run, builtPrompt)
  // An isolated run is told where it works once its worktree is there.
  return run.worktree ? run : append(core, run.key, surroundings(run))
}
