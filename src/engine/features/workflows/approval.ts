import { isDeepStrictEqual } from 'node:util'
import type { RunKey } from '../../../protocol/ids'
import type { WorkflowApproval } from '../../../protocol/requests'
import type { Run } from '../../../protocol/runs'
import type { Step } from '../../../protocol/workflows'
import { awaitAnswer, refusalFor } from '../../runtime/requests'
import { modeInForce } from '../../runtime/run-policy'
import type { Requester } from '../../runtime/tool'
import type { Tx } from '../../store/store'
import { assertRoom } from './check'
import { progressOf, sizeOf, updateWorkflow } from './progress'

const TOPIC = 'workflow'

/**
 * The steps as the person approved them, who may have edited them. Asks nobody where the settings or the mode say so. Once
 * a card is open only the person answers it, for it may hold their edits.
 */
export async function approve(requester: Requester, ask: WorkflowApproval): Promise<Step[]> {
  const { session, id } = requester
  const { store, config } = session
  const isWaived =
    !config.settings(session.run().project).workflows.approve || modeInForce(store, config, session.run()) === 'full'
  // One call may fork several steps.
  const topic = ask.forkOf ? `${TOPIC} ${ask.steps[0]?.id}` : TOPIC
  if (isWaived && !store.requests.find(session.key, id, topic)) return ask.steps
  const request = await store.write((tx) => tx.requests.open(session.run(), id, topic, ask))
  const answer = (await awaitAnswer(requester, request)) ?? { kind: 'deny' }
  if (answer.kind !== 'allow') throw refusalFor(answer)
  return answer.steps ?? ask.steps
}

/** Tells an agent how the person edited the steps of this call, so that it does not put them back. Empty if they did not. */
export function describeEdits({ session, id }: Requester): string {
  const { requests } = session.store
  const request = requests.find<WorkflowApproval>(session.key, id, TOPIC)
  const answer = request && requests.answerTo(request.id)
  if (!request || answer?.kind !== 'allow' || !answer.steps) return ''
  const [proposed, approved] = [request.ask.steps, answer.steps]
  const changed = approved.filter((step) => !proposed.some((other) => isDeepStrictEqual(other, step)))
  const dropped = proposed.filter((step) => !approved.some((other) => other.id === step.id))
  return Object.entries({ changed, dropped })
    .flatMap(([verb, steps]) =>
      steps.length ? `Of your steps, the person ${verb}: ${steps.map((step) => step.id).join(', ')}.\n` : [],
    )
    .join('')
}

/**
 * Lets an agent add steps to a workflow, or fork one. Up to `growthWithoutAsking` since the person last approved go unasked;
 * beyond that the person is asked again. Returns the steps to add.
 */
export async function admitGrowth(
  requester: Requester,
  workflow: Run,
  steps: Step[],
  forkOf?: string,
): Promise<Step[]> {
  const { store, config } = requester.session
  const progress = progressOf(store, workflow.key)
  assertRoom(config, workflow.project, sizeOf(progress) + steps.length)
  const { growthWithoutAsking } = config.settings(workflow.project).workflows
  const setGrown = (tx: Tx, grown: number) => updateWorkflow(tx, workflow.key, { grown })
  const isFree = await store.write((tx) => {
    const grown = tx.runs.ofKind('workflow', workflow.key).workflow.grown + steps.length
    return grown <= growthWithoutAsking && setGrown(tx, grown)
  })
  if (isFree) return steps
  const existing = progress.map(({ step }) => step)
  const approved = await approve(requester, { kind: 'workflow', name: workflow.label, steps, existing, forkOf })
  await store.write((tx) => setGrown(tx, 0))
  return approved
}

/** An agent's fork of a step makes its workflow grow. */
export async function admitStepFork(requester: Requester, source: Run, note: string): Promise<string> {
  const parent = requester.session.store.runs.get(source.parent as RunKey)
  const [step] = await admitGrowth(requester, parent, [{ id: `fork of ${source.id}`, task: note }], source.label)
  return step?.task ?? note
}
