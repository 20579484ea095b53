import type { z } from 'zod'

/** One call that a front end can make. The engine checks every input against its schema. */
export interface Endpoint<Input extends z.ZodType, Output> {
  input: Input
  /** Only carries the type. */
  output?: Output
}

export function returns<Output = void>() {
  return <Input extends z.ZodType>(input: Input): Endpoint<Input, Output> => ({
    input,
  })
}

type Endpoints = Record<string, Endpoint<z.ZodType, unknown>>
export type OutputOf<E> = E extends Endpoint<z.ZodType, infer Output> ? Output : never

/** What serves a group of endpoints. */
export type Served<Group extends Endpoints> = {
  [N in keyof Group]: (input: z.output<Group[N]['input']>) => OutputOf<Group[N]> | Promise<OutputOf<Group[N]>>
}
