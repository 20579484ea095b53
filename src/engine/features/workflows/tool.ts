import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { Refusal } from '../../../protocol/errors'
import type { RunKey } from '../../../protocol/ids'
import { oneLine } from '../../../protocol/text'
import { type Step, stepsSchema, type Workflow } from '../../../protocol/workflows'
import { authorize } from '../../runtime/requests'
import type { Session } from '../../runtime/session'
import { type Call, Malformed, memoOf, startOnce, type Tool } from '../../runtime/tool'
import { assertNotDenied } from '../checks/clear'
import { assertDepth } from '../delegation/launch'
import { completedRun, runById, waitAndCollect, waitInterrupted, waitingFields } from '../delegation/reports'
import { latestReply } from '../forks/forks'
import { admitGrowth, approve, describeEdits } from './approval'
import { assertRoom, checkSteps, confineSteps, knownChecks } from './check'
import { addSteps, createWorkflow, withInput } from './create'
import { findSavedWorkflow, savedWorkflows } from './files'
import { updateWorkflow } from './progress'

const SAVED_LIST_LENGTH = 1500

const input = z.strictObject({
  name: z.string().trim().min(1).optional(),
  steps: stepsSchema.optional(),
  from: z.string().optional(),
  id: z.string().optional(),
  input: z.string().optional(),
  ...waitingFields,
})
type Input = z.infer<typeof input>

/** The other fields of a step are those of `subagent`, and are explained there. */
const STEPS_IN_BRIEF = {
  type: 'array',
  items: {
    type: 'object',
    required: ['id'],
    properties: {
      ...Object.fromEntries(
        ['id', 'task', 'run', 'check', 'forEach', 'agent', 'model', 'isolation', 'machine'].map((field) => [
          field,
          { type: 'string' },
        ]),
      ),
      needs: { type: 'array', items: { type: 'string' } },
      outputSchema: { type: 'object' },
      attempts: { type: 'integer' },
    },
  },
}

async function wanted(session: Session, { name, steps, from }: Input): Promise<Workflow> {
  const { store, config } = session
  if (steps) return { name: name ?? 'Workflow', steps }
  if (from) {
    const planner = completedRun(store, session.run(), from)
    const result = store.reports.of(planner.key).findLast((report) => report.result !== undefined)?.result
    const plan = z.object({ name: z.string().optional(), steps: stepsSchema }).safeParse(result).data
    if (!plan) throw new Refusal(`${from} did not submit a workflow. Use the id of a planner.`)
    return { name: name ?? plan.name ?? planner.label, steps: plan.steps }
  }
  if (!name) throw new Malformed('Give steps, from, or the name of a saved workflow.')
  return (await findSavedWorkflow(config, session.run().project, name)).workflow
}

/** Steps come back from their card as JSON, which drops undefined fields. */
const asStored = (step?: Step) => JSON.parse(JSON.stringify(step))

async function start(call: Call, given: Input): Promise<RunKey[]> {
  const { session } = call
  const { runtime, store, config } = session
  const caller = session.run()
  assertDepth(config, caller)
  const written = await wanted(session, given)
  const { name } = written
  const proposed = (given.steps || given.from) && !given.input ? written.steps : withInput(written, given.input)
  await authorize(call, { tool: 'workflow', kind: 'plain', subject: name })
  assertRoom(config, caller.project, proposed.length)
  await checkSteps(runtime, caller, proposed)
  for (const { check, ...child } of await knownChecks(session, proposed)) await assertNotDenied(call, check, child)
  const steps = await approve(call, { kind: 'workflow', name, steps: proposed, existing: [] })
  const origin = { callId: call.id, at: latestReply(store, caller) }
  // A step that the person edited is saved as they left it.
  const unedited = written.steps.filter((_, index) =>
    steps.some((step) => isDeepStrictEqual(asStored(step), asStored(proposed[index]))),
  )
  return startOnce(call, (tx) => {
    const { key } = createWorkflow(tx, config, session.run(), name, steps, origin)
    if (given.input) updateWorkflow(tx, key, { written: { ...written, steps: unedited } })
    return [key]
  })
}

async function extend(call: Call, id: string, proposed?: Step[]): Promise<RunKey[]> {
  const { session } = call
  const { runtime, store, config } = session
  const caller = session.run()
  const workflow = runById(store, caller, id)
  const isOwnStep = caller.parent === workflow.key
  if (workflow.kind !== 'workflow' || !(isOwnStep || workflow.parent === caller.key))
    throw new Refusal(`${id} is not a workflow of yours.`)
  if (!proposed) throw new Malformed('Give the steps to add.')
  await authorize(call, { tool: 'workflow', kind: 'plain', subject: workflow.label })
  await checkSteps(
    runtime,
    workflow,
    proposed,
    store.steps.of(workflow.key).map(({ step }) => step),
  )
  const steps = await admitGrowth(
    call,
    workflow,
    isOwnStep ? await confineSteps(runtime, caller, workflow, proposed) : proposed,
  )
  return startOnce(call, (tx) => {
    addSteps(tx, config, session.run(), workflow.key, steps)
    // A step that waited for its own workflow would wait for itself.
    return isOwnStep ? [] : [workflow.key]
  })
}

export const workflow: Tool<Input> = {
  input,
  async define({ name, description, parameters }, config, { project }) {
    const saved = (await savedWorkflows(config, project)).flatMap((file) =>
      'workflow' in file
        ? `${file.name}${file.workflow.description ? ` (${oneLine(file.workflow.description, 80)})` : ''}`
        : [],
    )
    return {
      name,
      description: saved.length
        ? `${description}\nSaved: ${oneLine(saved.join('; '), SAVED_LIST_LENGTH)}`
        : description,
      parameters: { ...parameters, properties: { ...(parameters.properties as object), steps: STEPS_IN_BRIEF } },
    }
  },
  async run(given, call) {
    const keys = memoOf<RunKey[]>(call) ?? (await (given.id ? extend(call, given.id, given.steps) : start(call, given)))
    const edits = describeEdits(call)
    const answered = keys.length ? await waitAndCollect(call, keys, given) : { text: 'The steps were added.' }
    return (tx) => {
      const result = typeof answered === 'function' ? answered(tx) : answered
      return { ...result, text: edits + result.text }
    }
  },
  interrupted: waitInterrupted,
}
