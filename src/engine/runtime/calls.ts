// A tool call, from the reply that proposes it to its stored result. What each tool does is in features/.
import { z } from 'zod'
import { messageOf, Refusal } from '../../protocol/errors'
import type { RunKey } from '../../protocol/ids'
import { callsOf, type StoredMessage, type ToolCall, type ToolResult } from '../../protocol/messages'
import type { Run } from '../../protocol/runs'
import { clip } from '../../system/clip'
import { BUILT_IN_TOOLS, EDITING, NOT_FOR_ROLES } from '../config/agents/tool-choice'
import type { Config } from '../config/config'
import type { Records, Tx } from '../store/store'
import type { Features } from './features'
import { append, resultLimit } from './history'
import { fitResultImages } from './images'
import { fileLongOutput } from './long-output'
import { redactResult } from './redaction'
import type { Session } from './session'
import { type Answered, type Call, Malformed, OUTCOME_UNKNOWN, plainDefinition, type Tool, toolNames } from './tool'
import { incomplete, stepLimit } from './turn'

const MAX_MALFORMED_TURNS = 8

/** Runs the open calls of the latest reply side by side, and stores each result as it comes. */
export async function answerCalls(session: Session): Promise<void> {
  const { store, config, key, slot } = session
  const open = openCalls(session.sinceReply())
  if (!open.length) return
  await slot.acquire()
  for (const feature of session.features.all) await feature.beforeCalls?.(session)
  const started: Call['earlier'] = []
  let malformed = 0
  const answer = async (call: Call) => {
    session.calls.set(call.id, call)
    try {
      const answered = await perform(call).catch((error): Answered => {
        session.signal.throwIfAborted()
        if (error instanceof Malformed) malformed++
        return { text: messageOf(error), isError: true }
      })
      await store.write((tx) =>
        finishCall(tx, config, key, call, typeof answered === 'function' ? answered(tx) : answered),
      )
    } finally {
      session.calls.delete(call.id)
    }
  }
  await slot.parallel(
    open.map((call) => () => {
      const done = answer({ ...session.features.unwrap(call), session, earlier: [...started] })
      started.push({ call, done: done.catch(() => {}) })
      return done
    }),
  )
  if (malformed < open.length) session.errorCounts = { reminders: 0, malformed: 0 }
  else if (++session.errorCounts.malformed >= MAX_MALFORMED_TURNS) {
    await store.write((tx) =>
      tx.runs.update(key, { pendingOutcome: incomplete('The model kept making malformed tool calls.') }),
    )
  }
}

/** Validates a call and runs it. Its result is not redacted yet. */
export async function perform(call: Call): Promise<Answered> {
  const { config, features } = call.session
  const run = call.session.run()
  if (run.steps > stepLimit(config, run) && run.pendingOutcome && call.name !== 'submit')
    throw new Refusal('Not run: you are past your step limit.')
  if (call.invalid) throw new Malformed(`Not run: ${call.invalid}`)
  const tool = offeredTool(features, run, call.name)
  const checked = () => {
    const given = BUILT_IN_TOOLS.includes(call.name)
      ? tidyInput(call.input, plainDefinition(call.name, tool).parameters)
      : call.input
    const input = tool.input.safeParse(given)
    if (!input.success) throw new Malformed(`Invalid arguments for ${call.name}:\n${z.prettifyError(input.error)}`)
    return input.data
  }
  const [proposed, input] = [call.input, checked()]
  for (const feature of features.all) if (feature.beforeCall) await feature.beforeCall(call)
  let answered = await tool.run(call.input === proposed ? input : checked(), call)
  for (const feature of features.all) if (feature.afterCall) answered = await feature.afterCall(call, answered)
  return typeof answered === 'function' ? answered : fileLongOutput(call, await fitResultImages(answered))
}

function offeredTool(features: Features, { profile }: Run, name: string): Tool {
  const names = features.offered(toolNames(profile))
  const tool = (names.includes(name) || profile.tools.includes(name)) && features.tool(name)
  if (tool) return tool
  if (profile.readOnly && [...EDITING, ...NOT_FOR_ROLES].includes(name)) {
    throw new Refusal(
      `This session is read-only, and ${name} is not available in it. Say in your answer what you could not do.`,
    )
  }
  throw new Malformed(`You have no tool "${name}". Your tools are: ${names.join(', ') || 'none'}.`)
}

/**
 * Every result passes through here: it is cleared of keys, and of all secrets unless the call was approved, fitted to the run's
 * context, and closes its call.
 */
export function finishCall(
  tx: Tx,
  config: Config,
  key: RunKey,
  call: ToolCall & Pick<Call, 'hooks' | 'secrets' | 'calledAs'>,
  result: ToolResult,
): void {
  const { text: redacted, notice } = redactResult(config, call, result.text)
  const text =
    clip(redacted, resultLimit(tx.runs.get(key))) +
    notice +
    (call.hooks?.told.map((told) => `\n\n${told}`).join('') ?? '')
  const details = (result.details || call.hooks) && {
    ...result.details,
    ...(call.hooks && { hooks: call.hooks.shown }),
  }
  if (details?.diff) details.diff = redactResult(config, call, details.diff).text
  // An escape can split a key, so that it would not be found there.
  if (details && redacted !== result.text) details.styled = undefined
  append(tx, key, { ...result, text, details, role: 'result', callId: call.id, tool: call.calledAs ?? call.name })
  tx.journal.finish(key, call.id)
  tx.requests.withdrawAll(key, call.id)
  if (details?.path && details.stamp) tx.stamps.set(key, details.path, details.stamp)
}

/** The calls of the latest reply that have no result yet. */
function openCalls(sinceReply: readonly StoredMessage[]): ToolCall[] {
  const [reply, ...rest] = sinceReply.map(({ message }) => message)
  if (reply?.role !== 'assistant') return []
  const answered = new Set(rest.map((message) => message.role === 'result' && message.callId))
  return callsOf(reply).filter((call) => !answered.has(call.id))
}

export function closeOpenCalls(tx: Tx, config: Config, run: Run, resultOf: (call: ToolCall) => ToolResult): void {
  for (const call of tx.messages.openCalls(run.head)) finishCall(tx, config, run.key, call, resultOf(call))
}

/** The result of a call whose run was stopped before the call could finish. */
export function interruptedResult(store: Records, features: Features, run: RunKey, call: ToolCall): ToolResult {
  const memo = store.journal.memo<never>(run, call.id)
  if (memo === undefined) return { text: 'Interrupted: this call was not carried out.', isError: true }
  return { text: features.tool(call.name)?.interrupted?.(memo) ?? OUTCOME_UNKNOWN, isError: true }
}

/** The part of JSON Schema that our own tools use. */
interface Shape {
  type?: string
  items?: Shape
  properties?: Record<string, Shape>
  required?: string[]
}

export function parsedIfJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

/** These lists say something by being empty: that there are none. */
const MAY_BE_EMPTY = ['tools', 'needs']

function isBlank(name: string, value: unknown): boolean {
  return value === null || value === '' || (!MAY_BE_EMPTY.includes(name) && Array.isArray(value) && !value.length)
}

/**
 * Mends the slips of models whose meaning is certain: a blank in an optional field, a number or list written as a string,
 * and one item in place of a list. Whatever is still wrong is left for validation to name.
 */
function tidyInput(given: unknown, { type, items, properties, required = [] }: Shape): unknown {
  const value = typeof given === 'string' && type && type !== 'string' ? parsedIfJson(given) : given
  if (items) return (Array.isArray(value) ? value : [value]).map((item) => tidyInput(item, items))
  if (!properties || typeof value !== 'object' || value === null || Array.isArray(value)) return value
  const fields = Object.entries(value).filter(([name, field]) => required.includes(name) || !isBlank(name, field))
  return Object.fromEntries(fields.map(([name, field]) => [name, tidyInput(field, properties[name] ?? {})]))
}
