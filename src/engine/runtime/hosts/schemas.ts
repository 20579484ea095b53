// What a host may send. This loads zod, which takes a while, so it is imported only once the first host is on its way.
import { z } from 'zod'
import {
  type ExternalAction,
  type ExternalEvent,
  FAILURE_KINDS,
  type HostCallbacks,
  type HostMethods,
} from '../../../protocol/host'
import type { Schemas } from '../../../protocol/peer'
import {
  type WorkspaceCallbacks,
  type WorkspaceMethods,
  workspaceCallbacks,
  workspaceMethods,
} from '../../../workspace/interface'

const text = z.string()
/** Providers and external agents put all sorts where they have no text, which is no fault of the host's. */
const optionalText = text.optional().catch(undefined)
const input = z.custom<Record<string, unknown>>((value) => typeof value === 'object' && value !== null)

const block = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text, signature: optionalText }),
  z.object({ type: z.literal('thinking'), text, signature: optionalText, redacted: z.boolean().optional() }),
  z.object({
    type: z.literal('call'),
    id: text,
    name: text,
    input,
    invalid: optionalText,
    signature: optionalText,
    itemId: optionalText,
  }),
])

const reply = z.object({
  blocks: z.array(block),
  stop: z.enum(['end', 'length', 'refusal', 'pause', 'interrupted']),
  usage: z.object({ input: z.number(), output: z.number(), cacheRead: z.number(), cacheWrite: z.number() }).nullable(),
  failure: z
    .object({ kind: z.enum(FAILURE_KINDS), message: text, retryAfterMs: z.number().optional().catch(undefined) })
    .optional(),
  strayCall: z.boolean().optional(),
})

const delta = z.object({ text: optionalText, thinking: optionalText, unseenBytes: z.number().optional() })

const action: z.ZodType<ExternalAction> = z.object({
  id: text,
  kind: text,
  title: text,
  input,
  command: optionalText,
  paths: z.array(text),
  changes: z.array(z.object({ path: text, diff: text, summary: text })),
  output: text,
})

const externalEvent: z.ZodType<ExternalEvent> = z.discriminatedUnion('type', [
  delta.extend({ type: z.literal('delta') }),
  z.object({ type: z.enum(['began', 'completed', 'failed']), action }),
  z.object({ type: z.literal('asks'), ask: z.int(), action }),
  z.object({ type: z.literal('withdrawn'), ask: z.int() }),
])

export const hostSchemas: Schemas<HostMethods & WorkspaceMethods, HostCallbacks & WorkspaceCallbacks> = {
  calls: {
    ...workspaceMethods,
    generate: { progress: delta, result: reply },
    externalOpen: {
      result: z.object({ session: text, fresh: z.boolean(), title: optionalText, version: optionalText }),
    },
    externalPrompt: { progress: externalEvent, result: text },
    externalAnswer: { result: z.null() },
    probe: { result: z.int() },
    preload: { result: z.null() },
  },
  callbacks: { ...workspaceCallbacks, heartbeat: { params: z.object({ rss: z.number(), load: z.number() }) } },
}
