import { Refusal } from '../../../protocol/errors'
import { runKey } from '../../../protocol/ids'
import type { Run } from '../../../protocol/runs'
import type { Core } from '../../app/core'
import { bytesIn } from '../../runtime/context-size'
import { fromApp } from '../../runtime/notes'
import { renderReports } from '../../runtime/report-text'

/** The run that an agent means by an id such as `s3`. */
export function runById({ store }: Core, caller: Run, id: string): Run {
  const run = store.runs.find(runKey(caller.tree, id))
  if (!run?.parent)
    throw new Refusal(`There is no subagent "${id}". Ids look like s3; subagents {"action":"list"} shows them.`)
  return run
}

export function completedRun(core: Core, caller: Run, id: string): Run {
  const run = runById(core, caller, id)
  if (run.status !== 'completed')
    throw new Refusal(`The report of ${id} cannot be used: it is ${run.status}, not completed.`)
  return run
}

/** The latest reports of finished runs, whole unless they would fill half a context, to follow a task or message for a run that works in `cwd`. */
export function passedOnReports(core: Core, caller: Run, ids: string[] | undefined, cwd: string): string {
  if (!ids?.length) return ''
  const entries = ids.map((id) => {
    const run = completedRun(core, caller, id)
    const remark = run.cwd === cwd ? undefined : `It worked in another directory, which its paths refer to: ${run.cwd}`
    return { run, report: core.store.reports.of(run.key).at(-1), remark }
  })
  return `\n\n${fromApp('These are the reports of other subagents, word for word.')}\n${renderReports(entries, bytesIn(caller, 0.5))}`
}
