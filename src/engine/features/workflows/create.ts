import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { isLive, type Run } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { findGraphFault, INPUT, needsInput, type Step, type Workflow } from '../../../protocol/workflows'
import type { Config } from '../../config/config'
import { withinLaunchLimit } from '../../runtime/budget'
import { append } from '../../runtime/history'
import { insertRun } from '../../runtime/lifecycle'
import type { Tx } from '../../store/store'
import { subagentsOf } from '../delegation/launch'
import { assertRoom } from './check'
import { describeProgress, progressOf, sizeOf } from './progress'
import { rescanWorkflow } from './retry'
import { fillCommands } from './shell-words'
import { fillAroundItems } from './step-jobs'

/** Puts the input in place of `{{input}}`. If no step has that, those with a task that need no other are told it. */
export function withInput({ name, steps, input: expected }: Workflow, input = ''): Step[] {
  const isPlaced = needsInput(steps)
  if (isPlaced && !input.trim())
    throw new Refusal(`The workflow ${name} needs an input: ${expected ?? 'its tasks have {{input}}'}`)
  const fill = (text: string) => text.replace(INPUT, () => input)
  return steps.map((step) => {
    if (isPlaced) {
      const task = step.forEach ? fillAroundItems(step.task, fill) : fill(step.task)
      return { ...step, ...fillCommands(step, INPUT, () => input), task }
    }
    const isTold = input && step.task && !step.needs?.length && !step.forEach
    return isTold ? { ...step, task: `${step.task}\n\nInput: ${input}` } : step
  })
}

function saveSteps(tx: Tx, config: Config, caller: Run, workflow: RunKey, steps: Step[], added: boolean): void {
  const progress = progressOf(tx, workflow)
  // Another call may have taken an id since these steps were checked.
  const fault = findGraphFault(
    steps,
    progress.map(({ step }) => step.id),
  )
  if (fault) throw new Refusal(fault.message)
  assertRoom(config, caller.project, sizeOf(progress) + steps.length)
  // Counted now, so that a workflow that is too large is refused whole. The items of a `forEach` count once they are known.
  withinLaunchLimit(tx, config, caller, subagentsOf(steps.filter((step) => !step.forEach)), () => {
    for (const step of steps) tx.steps.save(workflow, { step, added })
  })
}

/** Starts a workflow of checked steps. It stands for its caller, so its steps are set up as the caller's children. */
export function createWorkflow(
  tx: Tx,
  config: Config,
  caller: Run,
  name: string,
  steps: Step[],
  origin: { callId: string | null; at: number },
): Run {
  const { tree, project, root, cwd, profile, messageId, depth, contextWindow } = caller
  const task = `${plural(steps.length, 'step')}: ${steps.map(({ id }) => id).join(', ')}`
  const { key } = insertRun(tx, caller, {
    ...{ tree, project, root, cwd, profile, messageId, depth, contextWindow, task },
    kind: 'workflow',
    label: name,
    badge: 'workflow',
    activity: describeProgress(0, steps.length),
    callId: origin.callId,
    workflow: { paused: false, grown: 0, forksAt: origin.at },
  })
  saveSteps(tx, config, caller, key, steps, false)
  return append(tx, key, { role: 'user', source: 'assignment', text: task })
}

/** A workflow that had ended goes on, for the same message as the caller. */
export function addSteps(tx: Tx, config: Config, caller: Run, workflow: RunKey, steps: Step[]): void {
  saveSteps(tx, config, caller, workflow, steps, true)
  tx.runs.update(workflow, (run) => (isLive(run) ? {} : { messageId: caller.messageId }))
  rescanWorkflow(tx, workflow)
}
