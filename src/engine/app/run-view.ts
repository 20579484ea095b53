import { type RunView, SHOWN_FIELDS, type WorktreeView } from '../../protocol/api/run-view'
import { toBranchView } from '../../protocol/branches'
import { isLive, type Run } from '../../protocol/runs'
import { parseTodos, progressOf } from '../../protocol/todos'
import { canBringBack, type Worktree } from '../../protocol/worktrees'
import { lastBytes } from '../../system/clip'

const CHECK_OUTPUT_BYTES = 2000

/** All that leaves the engine about a run. What a front end would have to work out from internals is worked out here. */
export function toRunView(run: Run): RunView {
  const { agent, model, thinking, supervise, color, outputSchema } = run.profile
  const preparing = isLive(run) ? run.worktree?.unfinished?.step : undefined
  return {
    ...pick(run, SHOWN_FIELDS),
    profile: { agent, model, thinking, supervise, color, check: run.profile.check?.command },
    worktree: run.worktree && { ...toWorktreeView(run.worktree), preparing },
    branch: toBranchView(run.worktree?.branch),
    pullRequest: run.kind === 'conversation' ? run.pullRequest : undefined,
    activity: preparing ? `Preparing its worktree: ${preparing}` : (isLive(run) && run.machine?.step) || run.activity,
    check: run.check && { ...run.check, output: lastBytes(run.check.output, CHECK_OUTPUT_BYTES) },
    picking: run.kind === 'pick' ? run.picking : undefined,
    forMessage: run.kind === 'workflow' ? run.workflow.forMessage : undefined,
    progress: run.todos ? progressOf(parseTodos(run.todos)) : undefined,
    submitsResult: outputSchema !== undefined,
    offersPlan: run.kind === 'conversation' && agent === 'plan' && run.status === 'completed' && !run.profileChanged,
    stopped: run.ignoresReports,
    stepsPaused: run.kind === 'workflow' && run.workflow.paused,
    answeredBy: (run.kind === 'conversation' && run.ignoresReports && run.awaitsWorkflow) || null,
  }
}

function toWorktreeView(worktree: Worktree): WorktreeView {
  const { state, problem, checkout, summary, conflicts, cutOff, outdatedStart } = worktree
  return {
    state,
    problem: [problem, outdatedStart].filter(Boolean).join('\n') || undefined,
    path: checkout?.path,
    summary,
    cutOff: cutOff ? true : undefined,
    canBringBack: canBringBack(worktree) || undefined,
    conflicts: conflicts && { files: conflicts.files, marked: conflicts.marked },
  }
}

function pick<T, K extends keyof T>(record: T, keys: readonly K[]): Pick<T, K> {
  return Object.fromEntries(keys.map((key) => [key, record[key]])) as Pick<T, K>
}
