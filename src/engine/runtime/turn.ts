import { isDeepStrictEqual } from 'node:util'
import { Refusal } from '../../protocol/errors'
import { callSubject } from '../../protocol/format'
import type { ModelReply } from '../../protocol/host'
import { type AssistantMessage, callsOf, textOf } from '../../protocol/messages'
import { NO_SPEND } from '../../protocol/models'
import { type Outcome, type Report, type Run, workedMs } from '../../protocol/runs'
import { oneLine } from '../../protocol/text'
import type { Config } from '../config/config'
import type { Tx } from '../store/store'
import { canCompact, compact, compactIfNearlyFull } from './compaction'
import { deliverQueued, hasDeliveries, preparePending } from './delivery'
import type { Feature } from './features'
import { append, openEpoch, renewEpoch } from './history'
import { pauseIfOverBudget, type Reply, requestReply } from './model-request'
import { escapeTags, notice } from './notices'
import { returnFromFallback } from './outages'
import { buildPrompt } from './prompt'
import { checkRepeats } from './repeats'
import { headline, submittedResult } from './reports'
import { CLOSING, type Session } from './session'

const SUM_UP = notice(
  'You have reached your step limit. Call no more tools. Write a summary of what you did and found, and of what is left.',
)

/** One request to the model, with all that must come before it, and its reply stored. */
async function takeTurn(session: Session): Promise<void> {
  if (!(await checkRepeats(session))) return
  // Mail is read last, so that it includes what came while the run was held up.
  await pauseIfOverBudget(session)
  await session.slot.acquire()
  await prepare(session)
  // The message that called for this turn was withdrawn meanwhile.
  if (session.run().pendingOutcome) return
  const reply = await requestAndRecover(session)
  const broken = reply.failure
  if (!broken || session.signal.reason !== CLOSING) await session.store.write((tx) => record(tx, session, reply))
  session.streaming = null
  if (broken) throw new Refusal(broken.message)
}

async function prepare(session: Session): Promise<void> {
  const { store, config, key } = session

  await returnFromFallback(session)
  while (session.run().profileChanged) {
    const { profile, project, root, cwd, parent } = session.run()
    const builtPrompt = await buildPrompt(session.runtime, { profile, project, root, cwd, child: parent !== null })
    // The person may have changed it again meanwhile.
    await store.write(
      (tx) => isDeepStrictEqual(session.run().profile, profile) && openEpoch(tx, session.run(), builtPrompt),
    )
  }
  if (hasDeliveries(store, session.run())) {
    await preparePending(session)
    await session.slot.acquire()
    await store.write((tx) => deliverQueued(tx, key))
  }
  const run = session.run()
  await compactIfNearlyFull(session)
  if (run.steps >= stepLimit(config, run)) await store.write((tx) => append(tx, key, SUM_UP))
}

/** What to set aside when a provider refuses part of a request: the least first, and more if that was not enough. */
const REFUSED = {
  image: [
    ['new-images', 'The provider refused an image, so the newest images are set aside.'],
    ['images', 'The provider refused an image, so all images so far are set aside.'],
  ],
  content: [
    ['new-results', 'The provider refused some content, so the newest results are set aside.'],
    ['new-messages', 'The provider refused some content, so the newest messages are set aside.'],
  ],
} as const

/** Some refusals have cures, each of which is tried once. */
async function requestAndRecover(session: Session): Promise<Reply> {
  const { store, config, key } = session
  const cured: string[] = []
  for (;;) {
    const reply = await requestReply(session)
    if (!reply.failure) return reply
    const { kind, message } = reply.failure
    const tries = cured.filter((earlier) => earlier === kind).length
    const aside = kind === 'image' || kind === 'content' ? REFUSED[kind][tries] : undefined
    if (aside) {
      await store.write((tx) => {
        renewEpoch(tx, session.run(), 'recovery', aside[0])
        append(tx, key, notice(`${aside[1]} The error: ${escapeTags(config.redact(message))}`))
      })
    } else if (tries) return reply
    else if (kind === 'overflow' && canCompact(store, session.run())) await compact(session)
    else if (kind === 'signature') await store.write((tx) => renewEpoch(tx, session.run(), 'recovery'))
    else return reply
    cured.push(kind)
  }
}

function record(tx: Tx, session: Session, reply: Reply): void {
  const { config, key } = session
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
    if (textOf(reply).trim()) append(tx, key, message)
    return
  }
  const run = session.run()
  const limit = stepLimit(config, run)
  const { pendingOutcome = null, reminder } = judgeReply(reply, {
    passedStepLimit: run.steps >= limit ? limit : undefined,
    result: callsOf(reply).length ? undefined : resultState(session, run),
    reminders: session.errorCounts.reminders,
  })
  append(tx, key, message, () => ({
    pendingOutcome,
    turns: run.turns + 1,
    steps: run.steps + 1,
    activity: activityOf(message),
    retrying: undefined,
    retryAt: undefined,
  }))
  if (reminder) append(tx, key, notice(reminder))
  tx.after(() => {
    if (reminder) session.errorCounts.reminders++
    else if (pendingOutcome) session.errorCounts.reminders = 0
  })
}

function resultState({ store }: Session, run: Run) {
  if (!run.profile.outputSchema) return undefined
  if (submittedResult(store, run) !== undefined) return 'submitted'
  // It may well answer in words while it waits for its children.
  return store.runs.hasLiveChildren(run.key) ? undefined : 'owed'
}

function activityOf(message: AssistantMessage): string {
  const call = callsOf(message).at(-1)
  if (call?.name === 'todo') return 'Updating its to-do list'
  if (call) return oneLine(`${call.name} ${callSubject(call)}`, 160)
  // The first paragraph that is more than a heading or a lead-in to a list, without its Markdown marks.
  const text = textOf(message).slice(0, 2000).trim()
  const opening = text.split(/\n\s*\n/).find((paragraph) => !/^#.*$|:$/.test(paragraph)) ?? text
  return oneLine(opening.replace(/^[#>*\s-]+|\*\*|`/g, ''), 160)
}

/** Counts the run's time, and has its row say how it ended. */
export function endAgentRun(tx: Tx, run: Run, report: Report | undefined): void {
  tx.usage.add(run, run.profile.model, NO_SPEND, workedMs(run))
  if (report) tx.runs.update(run.key, { activity: oneLine(headline(report) ?? (run.activity || report.answer), 160) })
}

/** The runs whose turns are requests to a model. The person never queues behind subagents. */
export const agentRuns: Feature = {
  kinds: {
    conversation: { needsSlot: false, turn: takeTurn, onEnd: endAgentRun },
    subagent: { needsSlot: true, turn: takeTurn, onEnd: endAgentRun },
  },
}

const MAX_REMINDERS = 2

export const COMPLETED: Outcome = { status: 'completed', reason: null }
export const incomplete = (reason: string): Outcome => ({ status: 'incomplete', reason })

interface Circumstances {
  /** The limit, if this was the turn for summing up after it. */
  passedStepLimit?: number
  /** `owed`: it has an output schema and has submitted nothing yet. */
  result?: 'owed' | 'submitted'
  /** How many it has had in a row. */
  reminders: number
}

/** What a reply means for its run: it would end so, or needs a reminder, or (neither) goes on to its calls. */
function judgeReply(
  reply: ModelReply,
  { passedStepLimit, result, reminders }: Circumstances,
): { pendingOutcome?: Outcome; reminder?: string } {
  const remind = (reminder: string, reason: string) =>
    reminders < MAX_REMINDERS ? { reminder } : { pendingOutcome: incomplete(reason) }
  if (passedStepLimit) return { pendingOutcome: incomplete(`It reached the step limit of ${passedStepLimit}.`) }
  if (reply.stop === 'length')
    return { pendingOutcome: incomplete("The reply was cut off at the model's output limit.") }
  if (reply.stop === 'refusal') return { pendingOutcome: incomplete('The model gave a refusal.') }
  if (callsOf(reply).length) return {}
  if (reply.stop === 'pause') return remind('Go on.', 'The provider kept pausing the reply.')
  if (reply.strayCall) {
    return remind(
      'Your reply holds a tool call written as text, so nothing was run. Make a real tool call, or answer in plain words.',
      'The model kept writing tool calls as text. It or its server may not support tools.',
    )
  }
  if (result === 'owed')
    return remind('You have not called `submit`. Call it now with your result.', 'It never submitted a result.')
  return { pendingOutcome: result || textOf(reply).trim() ? COMPLETED : incomplete('The model gave no answer.') }
}

/** How many turns a child may take on one message, before the one in which it sums up. A conversation has no limit. */
export function stepLimit(config: Config, run: Run): number {
  if (!run.parent) return Infinity
  return Math.min(run.profile.maxSteps || Infinity, config.settings(run.project).subagents.maxSteps || Infinity)
}
