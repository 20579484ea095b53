import { join, resolve } from 'node:path'
import type { z } from 'zod'
import { Refusal } from '../../protocol/errors'
import type { ToolCall, ToolDefinition, ToolResult } from '../../protocol/messages'
import type { Core } from '../app/core'
import type { RunContext } from './prompt'
import type { Session } from './session'

/** Something a run does that may need the person. Its requests are stored under `id`. */
export interface Requester {
  session: Session
  id: string
  /** Ends the asking early. Default: the session's. */
  signal?: AbortSignal
}

/** A call under way. */
export interface Call extends ToolCall, Requester {
  /** The calls before it in the same reply. `done` never rejects. */
  earlier: { call: ToolCall; done: Promise<unknown> }[]
  /** The tail of a running command's output. */
  output?: string
  /** The real path that a search was allowed to look under. */
  searching?: string
  /** Set if nobody approved the call: the project's secrets, which its result must not show. */
  secrets?: string[]
}

/** A function runs inside the write that stores its result, so that what it consumes is consumed exactly once. */
export type Answered = ToolResult | (() => ToolResult)

export interface Tool<Input = unknown> {
  input: z.ZodType<Input>
  /** Amends the definition that is made from `input` and the tool's text in `resources/tools/`. */
  define?(definition: ToolDefinition, core: Core, context: RunContext): ToolDefinition | Promise<ToolDefinition>
  /** Must be safe to run again after a crash: see `startOnce`. A thrown error becomes an error result. */
  run(input: Input, call: Call): Promise<Answered>
  /** What to tell the model if the call had started and was cut short. */
  interrupted?(memo: never): string
}

/** The call itself was faulty, as opposed to refused or failed. */
export class Malformed extends Refusal {}

/** What the call recorded when it started; undefined if it has not. */
export function memoOf<Memo>({ session, id }: Call): Memo | undefined {
  return session.core.store.journal.memo(session.key, id)
}

/** Journals the call as started, in one write with `effect`. What that returns is the call's memo. */
export function startOnce<Memo>({ session, id }: Call, effect: () => Memo): Promise<Memo> {
  const { core, key, signal } = session
  return core.store.write(() => {
    signal.throwIfAborted()
    const memo = effect()
    core.store.journal.start(key, id, memo)
    return memo
  })
}

export const OUTCOME_UNKNOWN =
  'Outcome unknown: this call was under way when it was cut off, and may or may not have taken effect. Check before you repeat it.'

/** A path as a model writes it, made absolute. */
export function absolutePath(session: Session, path = '.'): string {
  return /^~(\/|$)/.test(path) ? join(session.core.userHome, path.slice(1)) : resolve(session.run().cwd, path)
}
