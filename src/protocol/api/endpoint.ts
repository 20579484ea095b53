import type { z } from 'zod'

/**
 * Who may make a call. The desktop window, the CLI and a device paired as an owner may make all. Any other paired device may make:
 *
 * - `read`: it changes nothing, starts no program of the person's, and shows no secret.
 * - `stop`: it only ends work, so it is allowed in a conversation with full access too.
 * - `act`: it sends, answers or steers, and what follows stays under the conversation's mode. It must name a `run` or a `project`.
 *
 * All else is for an `owner`: settings, keys, grants, terminals, commands outside the sandbox, pushing, deleting for good, and any
 * path of the caller's choice. If in doubt, say `owner`. In the first three, the engine also checks the inputs that are named
 * `run`, `project`, `mode` and `file`, so use those names.
 */
export type Scope = 'read' | 'stop' | 'act' | 'owner'

/** One call that a front end can make. The engine checks every input against its schema. */
export interface Endpoint<Input extends z.ZodType, Output> {
  scope: Scope
  input: Input
  /** Only carries the type. */
  output?: Output
}

/** Declares a call: `returns<string>('read')(z.object({ run }))`. */
export function returns<Output = void>(scope: Scope) {
  return <Input extends z.ZodType>(input: Input): Endpoint<Input, Output> => ({ scope, input })
}

type Endpoints = Record<string, Endpoint<z.ZodType, unknown>>
export type OutputOf<E> = E extends Endpoint<z.ZodType, infer Output> ? Output : never

/** What serves a group of endpoints. */
export type Served<Group extends Endpoints> = {
  [N in keyof Group]: (input: z.output<Group[N]['input']>) => OutputOf<Group[N]> | Promise<OutputOf<Group[N]>>
}
