import { Refusal } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import { oneLine } from '../../../protocol/text'
import { prerequisites, type Step, type StepProgress } from '../../../protocol/workflows'
import { EDITING } from '../../config/agents/tool-choice'
import type { Records } from '../../store/store'
import { type JobParts, jobProfile, type Launch } from '../delegation/launch'
import { chosenBy } from '../delegation/rivals'
import { fillCommands } from './shell-words'

export const ITEM = /\{\{\s*item((?:\.[\w-]+)*)\s*\}\}/gi

/** The same with any number of backslashes, as in `{{\item}}`, which stands for the text with one fewer. */
const ITEM_OR_ESCAPED = /\{\{(\\*)\s*item((?:\.[\w-]+)*)\s*\}\}/gi

/** Changes the text around a task's items with `fill`, and keeps what that puts in from being taken for one. */
export function fillAroundItems(task: string, fill: (text: string) => string): string {
  const [items, texts] = [task.match(ITEM) ?? [], task.split(ITEM).filter((_, index) => index % 2 === 0)]
  const escaped = (text: string) => text.replace(ITEM_OR_ESCAPED, (written) => `{{\\${written.slice(2)}`)
  return texts.map((text, index) => escaped(fill(text)) + (items[index] ?? '')).join('')
}

/** The first part of the dotted `path` names `value` itself. */
function valueAt(value: unknown, path: string): unknown {
  return path
    .split('.')
    .slice(1)
    .reduce((inner, field) => (inner as Record<string, unknown> | null | undefined)?.[field], value)
}

const asText = (value: unknown) => (typeof value === 'string' ? value : (JSON.stringify(value) ?? '(not given)'))

/** The items of the list that `forEach` names, over all the completed runs of its step. What an earlier run listed is not repeated. */
function itemsOf(store: Records, forEach: string, sources: Run[]): unknown[] {
  const listed = new Set<string>()
  return sources.flatMap((run) => {
    const result = store.reports.of(run.key).findLast((report) => report.result !== undefined)?.result
    const list = valueAt(result, forEach)
    if (!Array.isArray(list)) throw new Refusal(`forEach: "${forEach}" is not a list in the result of ${run.id}.`)
    const fresh = list.filter((item) => !listed.has(JSON.stringify(item)))
    for (const item of fresh) listed.add(JSON.stringify(item))
    return fresh
  })
}

/** A field that some items lack is optional. One that all lack is a mistake. */
function assertFields(task: string, items: unknown[]): void {
  for (const [written, path = ''] of task.matchAll(ITEM)) {
    if (items.length && items.every((item) => valueAt(item, path) === undefined))
      throw new Refusal(`forEach: no item has ${written}. The first is: ${oneLine(asText(items[0]), 200)}`)
  }
}

function taskFor(task: string, item: unknown): string {
  const filled = task.replace(ITEM_OR_ESCAPED, (written, escapes: string, path: string) =>
    escapes ? `{{${written.slice(3)}` : asText(valueAt(item, path)),
  )
  return task.match(ITEM) ? filled : `${filled}\n\nItem: ${asText(item)}`
}

/** What a step that is ready launches: one job, or one for each item, with the reports and worktrees of the steps it needs. */
export async function jobsOf(parts: JobParts, workflow: Run, step: Step, progress: StepProgress[]): Promise<Launch[]> {
  const { id, needs = [], forEach, ...job } = step
  const completedLines = (ids: string[]) =>
    progress
      .filter((other) => ids.includes(other.step.id))
      .flatMap(({ lines }) =>
        lines.map((line) =>
          line
            .map((key) => parts.store.runs.get(key))
            .filter(({ status }) => status === 'completed')
            .map((run) => chosenBy(parts.store, run)),
        ),
      )
  const needed = completedLines(prerequisites(step))
  const hasWork = (run: Run) => run.worktree?.state === 'open'
  const { tools } = await jobProfile(parts, workflow, job)
  const position = tools.includes('workflow')
    ? `\n\nThis is step "${id}" of workflow ${workflow.id}, to which you may add steps.`
    : ''
  const launch: Launch = {
    ...job,
    task: job.task + position,
    label: job.label ?? id,
    reports: [...(job.reports ?? []), ...completedLines(needs).flatMap((line) => line.map((run) => run.id))],
    // Rival forks are not merged: the step chooses between them.
    merge: needed.flatMap((line) => (line.length === 1 ? line.filter(hasWork) : [])),
    mayApply: needed.flat().some(hasWork) && tools.some((tool) => EDITING.includes(tool)),
  }
  // A command reads no reports, and is known by its line.
  if (job.run) Object.assign(launch, { task: job.run, reports: [] })
  if (!forEach) return [launch]
  const items = itemsOf(parts.store, forEach, completedLines(forEach.split('.', 1)).flat())
  assertFields([job.task, job.run, job.check].join('\n'), items)
  return items.map((item, index) => {
    const label = `${launch.label} ${typeof item === 'string' ? oneLine(item, 40) : index + 1}`
    const commands = fillCommands(job, ITEM, (path) => asText(valueAt(item, path)))
    return { ...launch, ...commands, task: commands.run ?? taskFor(job.task, item) + position, label }
  })
}
