import { Refusal } from '../../protocol/errors'
import { callsOf, type Message, textOf, type UserMessage } from '../../protocol/messages'
import type { Run } from '../../protocol/runs'
import { plural } from '../../protocol/text'
import { clip } from '../../system/clip'
import { resource } from '../config/resources'
import type { Records } from '../store/store'
import { append, bytesIn, renewEpoch } from './history'
import { requestReply } from './model-request'
import { escapeTags, fromApp, notice } from './notices'
import type { Session } from './session'
import { gitStateOf, tellSituation } from './situation'

const FULL_AT = 0.85
const MAX_NEAR_FULL_TURNS = 8
/** Shares of the window to try for a history that is too long to be summed up as it stands. */
const SHORTENED_SHARES = [0.5, 0.15]

export async function compactIfNearlyFull(session: Session): Promise<void> {
  const run = session.run()
  session.nearFullTurns = run.contextTokens > run.contextWindow * FULL_AT ? session.nearFullTurns + 1 : 0
  if (session.nearFullTurns > MAX_NEAR_FULL_TURNS) {
    throw new Refusal(
      `The context window of ${plural(run.contextWindow, 'token')} is too small: it is full again after every summary. ` +
        'Give the model a larger one and set its contextWindow to match, or choose another model.',
    )
  }
  if (session.nearFullTurns && canCompact(session.store, run)) await compact(session)
}

/** False while there is nothing to sum up but the one message that the run has to answer. */
export function canCompact(store: Records, run: Run): boolean {
  const context = store.messages.context(run.head)
  return (
    context.filter(
      (message) =>
        message.role !== 'epoch' && !(message.role === 'user' && ['context', 'hook'].includes(message.source)),
    ).length > 1
  )
}

/** Replaces what the model sees by a summary. The history itself stays whole. */
export async function compact(session: Session): Promise<void> {
  const { store, key } = session
  for (const feature of session.features.all) {
    if ((await feature.beforeCompaction?.(session)) !== false || !session.run().compact) continue
    return void (await store.write((tx) => tx.runs.update(key, { compact: false })))
  }
  const context = store.messages.context(session.run().head)
  const summary = await summarize(session, context)
  const git = await gitStateOf(session.runtime, session.run().root)
  await store.write((tx) => {
    const run = session.run()
    renewEpoch(tx, run, 'compaction')
    tellSituation(tx, session.runtime, key, git)
    append(tx, key, handOver(tx, run, summary, unread(context)), () => ({ compact: false }))
  })
  session.streaming = null
}

async function summarize(session: Session, context: Message[]): Promise<string> {
  const run = session.run()
  const wish =
    run.compact && run.compactNote ? `\nThe person asks this of the summary: ${escapeTags(run.compactNote)}` : ''
  const ask = notice(resource('prompts/compact') + wish)
  const { model } = await session.config.models.resolve(session.store.messages.epoch(run.epoch).model)
  const words = Math.floor(Math.min(model.maxTokens, run.contextWindow / 4, 12_000) / 3)
  const shortened = (share: number) => ({
    instead: { system: 'You write the summary of a session between a requester and you, an agent.', tools: [] },
    extra: [
      {
        ...ask,
        text: `${asText(context, bytesIn(run, share))}\n\n${ask.text}\n${fromApp(`Use at most ${words} words.`)}`,
      },
    ],
  })
  // As it stands, the history is read from the cache.
  const attempts = [
    ...(run.contextTokens < run.contextWindow ? [{ extra: [ask] }] : []),
    ...SHORTENED_SHARES.map(shortened),
  ]
  for (const attempt of attempts) {
    session.streaming = null
    const reply = await requestReply(session, attempt)
    if (reply.failure && !['overflow', 'signature', 'image'].includes(reply.failure.kind))
      throw new Refusal(reply.failure.message)
    // A summary that was cut off has lost its end, where it says what is left to do.
    if (!reply.failure && reply.stop === 'end' && !callsOf(reply).length && textOf(reply).trim()) return textOf(reply)
  }
  throw new Refusal(
    'The context is full, and the model wrote no whole summary of it. Try again, or choose a model with a larger window.',
  )
}

/** The history as plain text, with long results cut first. */
function asText(context: Message[], bytes: number): string {
  const resultBytes = Math.max(300, Math.floor(bytes / context.length))
  const parts = context.flatMap((message) => {
    if (message.role === 'epoch') return []
    if (message.role === 'user') return `[${message.source}]\n${message.text}`
    if (message.role === 'result') return `[result of ${message.tool}]\n${clip(message.text, resultBytes)}`
    const calls = callsOf(message).map((call) => clip(`${call.name} ${JSON.stringify(call.input)}`, resultBytes))
    return ['[you]', textOf(message), ...calls].join('\n')
  })
  return clip(parts.join('\n\n'), bytes)
}

/** The messages that the model has not answered yet, which it must get word for word. */
function unread(context: Message[]): UserMessage[] {
  return context
    .slice(context.findLastIndex((message) => message.role === 'assistant') + 1)
    .filter((message) => message.role === 'user')
    .filter(({ source, text }) => source !== 'context' && source !== 'summary' && text !== '')
}

/** Beside the summary, the facts that must not depend on what the model chose to keep. */
function handOver(store: Records, run: Run, summary: string, waiting: UserMessage[]): UserMessage {
  const assignment =
    run.parent && store.messages.firstOf(run.key, 200).find(({ message }) => isAssignment(message))?.message
  const children = store.runs
    .yetToReport(run.key)
    .map((child) => escapeTags(`- ${child.id} [${child.label}] ${child.status}: ${child.task}`))
  const request = currentRequest(store, run).filter((text) => !waiting.some((message) => message.text === text))
  const sections = [
    fromApp('Your earlier context was replaced by this summary, which you wrote.'),
    escapeTags(summary),
    assignment &&
      isAssignment(assignment) &&
      `${fromApp('Your assignment was:')}\n${clip(assignment.text, bytesIn(run, 0.1))}`,
    request.length && `${fromApp("The person's current request, word for word:")}\n${request.join('\n\n')}`,
    children.length &&
      fromApp(`These subagents of yours have yet to report. Do not start them again.\n${children.join('\n')}`),
    run.todos && fromApp(`Your to-do list:\n${escapeTags(run.todos)}`),
    waiting.length && fromApp('You have not answered what follows.'),
    ...waiting.map(({ text }) => clip(text, bytesIn(run, 0.3 / waiting.length))),
  ]
  const images = waiting.flatMap((message) => message.images ?? [])
  return { role: 'user', source: 'summary', text: sections.filter(Boolean).join('\n\n'), shown: summary, images }
}

/**
 * What the person has said since the last answer that they replied to, from the whole history, so that it outlasts any number
 * of summaries. The first and the newest always stay, and are cut only if they would fill the window again.
 */
function currentRequest(store: Records, run: Run): string[] {
  let said: string[] = []
  let answered = false
  for (const { message } of store.messages.between(run.fork?.by === 'agent' ? run.fork.at : 0, run.head)) {
    if (message.role === 'assistant') answered = message.stop === 'end' && !callsOf(message).length
    if (message.role !== 'user' || message.source !== 'person') continue
    if (answered) said = []
    answered = false
    said.push(message.text)
  }
  const room = bytesIn(run, 0.4)
  while (said.length > 2 && Buffer.byteLength(said.join('')) > room) said.splice(1, 1)
  return said.map((text) => clip(text, Buffer.byteLength(said.join('')) > room ? room / said.length : room))
}

function isAssignment(message: Message): message is UserMessage {
  return message.role === 'user' && (message.source === 'assignment' || message.source === 'fork')
}
