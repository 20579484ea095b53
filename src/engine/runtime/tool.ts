import { join } from 'node:path'
import { z } from 'zod'
import { Refusal } from '../../protocol/errors'
import type { ToolCall, ToolDefinition, ToolResult } from '../../protocol/messages'
import type { Profile } from '../../protocol/runs'
import { resolveFrom, slashed } from '../../system/paths'
import type { Config } from '../config/config'
import { resource } from '../config/resources'
import type { NotAsync, Tx } from '../store/store'
import type { RunContext } from './prompt'
import type { Session } from './session'

/** Something a run does that may need the person. Its requests are stored under `id`. */
export interface Requester {
  session: Session
  id: string
  /** Ends the asking early. Default: the session's. */
  signal?: AbortSignal
  /** A hook's word on it, which counts as one more rule. */
  ruling?: { action: 'allow' | 'ask'; by: string }
  /** It is a job that asks, and the run goes on meanwhile. */
  inBackground?: boolean
}

/** A call under way. */
export interface Call extends ToolCall, Requester {
  /** The calls before it in the same reply. `done` never rejects. */
  earlier: { call: ToolCall; done: Promise<unknown> }[]
  /** The tool that the model named, if that only stood in for this one. */
  calledAs?: string
  /** The tail of a running command's output. */
  output?: string
  /** The real path that a search was allowed to look under. */
  searching?: string
  /** Set if nobody approved the call: the project's secrets, which its result must not show. */
  secrets?: string[]
  /** What hooks did around it: lines for the transcript, and text to add to its result. */
  hooks?: { shown: string[]; told: string[] }
}

/** A function runs inside the write that stores its result, so that what it consumes is consumed exactly once. */
export type Answered = ToolResult | ((tx: Tx) => ToolResult)

export interface Tool<Input = unknown> {
  input: z.ZodType<Input>
  /** Amends the definition that is made from `input` and the tool's text in `resources/tools/`. */
  define?(definition: ToolDefinition, config: Config, context: RunContext): ToolDefinition | Promise<ToolDefinition>
  /** Must be safe to run again after a crash: see `startOnce`. A thrown error becomes an error result. */
  run(input: Input, call: Call): Promise<Answered>
  /** What to tell the model if the call had started and was cut short. */
  interrupted?(memo: never): string
}

/** The call itself was faulty, as opposed to refused or failed. */
export class Malformed extends Refusal {}

/** What the call recorded when it started; undefined if it has not. */
export function memoOf<Memo>({ session, id }: Call): Memo | undefined {
  return session.store.journal.memo(session.key, id)
}

/** Journals the call as started, in one write with `effect`. What that returns is the call's memo. */
export function startOnce<Memo extends NotAsync>({ session, id }: Call, effect: (tx: Tx) => Memo): Promise<Memo> {
  const { store, key, signal } = session
  return store.write((tx) => {
    signal.throwIfAborted()
    const memo = effect(tx)
    tx.journal.start(key, id, memo)
    return memo
  })
}

/** For a call that acts outside the store. The journal is on the disk first, so that not even a power cut repeats it. */
export async function startSideEffect(call: Call): Promise<void> {
  await startOnce(call, () => null)
  await call.session.store.sync()
}

export const OUTCOME_UNKNOWN =
  'Outcome unknown: this call was under way when it was cut off, and may or may not have taken effect. Check before you repeat it.'

/** A path as a model writes it, made absolute. */
export function absolutePath(session: Session, path = '.'): string {
  const home = session.runtime.hosts.remoteOf(session.key)?.userHome() ?? session.config.userHome
  return /^~(\/|$)/.test(slashed(path)) ? join(home, path.slice(1)) : resolveFrom(session.run().cwd, path)
}

export function toolNames(profile: Profile): string[] {
  return profile.outputSchema ? [...profile.tools, 'submit'] : profile.tools
}

const definitions = new Map<string, ToolDefinition>()

/** For one of our own tools, before it is fitted to a run. */
export function plainDefinition(name: string, tool: Tool): ToolDefinition {
  const known = definitions.get(name)
  if (known) return known
  // Bounds are checked here, and would only swell every request.
  const override = ({ jsonSchema }: { jsonSchema: Record<string, unknown> }) => {
    for (const keyword of [
      'minimum',
      'maximum',
      'exclusiveMinimum',
      'minLength',
      'maxLength',
      'propertyNames',
      'format',
    ]) {
      delete jsonSchema[keyword]
    }
  }
  const { $schema, ...parameters } = z.toJSONSchema(tool.input, { io: 'input', override })
  const definition = { name, description: resource(`tools/${name}`), parameters }
  definitions.set(name, definition)
  return definition
}
