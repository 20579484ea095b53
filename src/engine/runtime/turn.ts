import { isDeepStrictEqual } from 'node:util'
import { Refusal } from '../../protocol/errors'
import { callSubject } from '../../protocol/format'
import { type AssistantMessage, callsOf, textOf } from '../../protocol/messages'
import type { Run } from '../../protocol/runs'
import { oneLine } from '../../protocol/text'
import { pauseIfOverBudget } from './admission'
import { canCompact, compact, compactIfNearlyFull } from './compaction'
import { deliverQueued, hasDeliveries } from './delivery'
import { append, openEpoch, renewEpoch } from './history'
import { type Reply, requestReply } from './model-request'
import { notice } from './notes'
import { judgeReply } from './outcome'
import { buildPrompt } from './prompt'
import { checkRepeats } from './repeats'
import { submittedResult } from './reports'
import { CLOSING, type Session } from './session'
import { stepLimit } from './step-limit'

const SUM_UP = notice(
  'You have reached your step limit. Call no more tools. Write a summary of what you did and found, and of what is left.',
)

/** One request to the model, with all that must come before it, and its reply stored. */
export async function takeTurn(session: Session): Promise<void> {
  if (!(await checkRepeats(session))) return
  // Mail is read last, so that it includes what came while the run was held up.
  await pauseIfOverBudget(session)
  await session.slot.acquire()
  await prepare(session)
  // The message that called for this turn was withdrawn meanwhile.
  if (session.run().pendingOutcome) return
  const reply = await requestAndRecover(session)
  const broken = reply.failure
  if (!broken || session.signal.reason !== CLOSING) await session.core.store.write(() => record(session, reply))
  session.streaming = null
  if (broken) throw new Refusal(broken.message)
}

async function prepare(session: Session): Promise<void> {
  const { core, key } = session
  const { store } = core
  while (session.run().profileChanged) {
    const { profile, project, root, cwd, parent } = session.run()
    const builtPrompt = await buildPrompt(core, { profile, project, root, cwd, child: parent !== null })
    // The person may have changed it again meanwhile.
    await store.write(
      () => isDeepStrictEqual(session.run().profile, profile) && openEpoch(core, session.run(), builtPrompt),
    )
  }
  if (hasDeliveries(core, session.run())) await store.write(() => deliverQueued(core, key))
  const run = session.run()
  await compactIfNearlyFull(session)
  if (run.steps >= stepLimit(core, run)) await store.write(() => append(core, key, SUM_UP))
}

/** Two refusals have a cure, which is tried once. */
async function requestAndRecover(session: Session): Promise<Reply> {
  const { core } = session
  const reply = await requestReply(session)
  if (reply.failure?.kind === 'overflow' && canCompact(core, session.run())) await compact(session)
  else if (reply.failure?.kind === 'signature')
    await core.store.write(() => renewEpoch(core, session.run(), 'recovery'))
  else return reply
  return requestReply(session)
}

function record(session: Session, reply: Reply): void {
  const { core, key } = session
  const { model, spend, failure } = reply
  const { input, output, cacheRead, cacheWrite } = spend
  const message: AssistantMessage = {
    role: 'assistant',
    blocks: failure ? [{ type: 'text', text: textOf(reply) }] : reply.blocks,
    stop: failure ? 'interrupted' : reply.stop,
    model: model.ref,
    api: model.api,
    usage: { input, output, cacheRead, cacheWrite },
    costUsd: spend.unpriced ? null : spend.costUsd,
    ...(spend.estimated > 0 && { estimated: true }),
  }
  if (failure) {
    if (textOf(reply).trim()) append(core, key, message)
    return
  }
  const run = session.run()
  const limit = stepLimit(core, run)
  const { pendingOutcome = null, reminder } = judgeReply(reply, {
    passedStepLimit: run.steps >= limit ? limit : undefined,
    result: callsOf(reply).length ? undefined : resultState(session, run),
    reminders: session.errorCounts.reminders,
  })
  append(core, key, message, () => ({
    pendingOutcome,
    turns: run.turns + 1,
    steps: run.steps + 1,
    activity: activityOf(message),
    retrying: undefined,
  }))
  if (reminder) append(core, key, notice(reminder))
  core.store.after(() => {
    if (reminder) session.errorCounts.reminders++
    else if (pendingOutcome) session.errorCounts.reminders = 0
  })
}

function resultState({ core }: Session, run: Run) {
  if (!run.profile.outputSchema) return undefined
  if (submittedResult(core, run) !== undefined) return 'submitted'
  // It may well answer in words while it waits for its children.
  return core.store.runs.hasLiveChildren(run.key) ? undefined : 'owed'
}

function activityOf(message: AssistantMessage): string {
  const call = callsOf(message).at(-1)
  if (call) return oneLine(`${call.name} ${callSubject(call)}`, 160)
  // The first paragraph that is more than a heading or a lead-in to a list, without its Markdown marks.
  const text = textOf(message).slice(0, 2000).trim()
  const opening = text.split(/\n\s*\n/).find((paragraph) => !/^#.*$|:$/.test(paragraph)) ?? text
  return oneLine(opening.replace(/^[#>*\s-]+|\*\*|`/g, ''), 160)
}
