import { z } from 'zod'
import { pickingSchema } from '../../../protocol/attempts'
import { runKeySchema } from '../../../protocol/ids'
import { type Message, SET_ASIDE } from '../../../protocol/messages'
import { THINKING_LEVELS } from '../../../protocol/models'
import { LIVE_STATUSES } from '../../../protocol/runs'
import { ruleSetSchema } from '../../../protocol/settings'
import { stepSchema } from '../../../protocol/workflows'

// An export is read as anybody's file: only the fields named here get into the store.

/** As `z.array`, but it stops at the first bad item: a complaint about each of millions would exhaust the memory. */
function list<Item extends z.ZodType>(item: Item) {
  return z.array(z.unknown()).transform((values, context) => {
    const items: z.output<Item>[] = []
    for (const [index, value] of values.entries()) {
      const { data, error } = item.safeParse(value)
      if (error) {
        const { message = '', path = [] } = error.issues[0] ?? {}
        context.addIssue({ code: 'custom', message, path: [index, ...path] })
        return z.NEVER
      }
      items.push(data)
    }
    return items
  })
}

const count = z.number().min(0)
const id = z.int()
const text = z.string()
const time = z.number().min(0).max(8e15)
const object = z.record(z.string(), z.unknown())
const thinking = z.enum(THINKING_LEVELS)
const sampling = { temperature: z.number().optional(), topP: z.number().optional() }
const usage = z.object({ input: count, output: count, cacheRead: count, cacheWrite: count })
const spend = usage.extend({
  costUsd: count,
  unpriced: count,
  subscribed: count.optional(),
  estimated: count.default(0),
})
const names = list(text).optional()
const runs = list(runKeySchema).optional()
const images = z
  .array(z.object({ mediaType: text.regex(/^image\/(png|jpeg|gif|webp)$/), data: text.regex(/^[\w+/=]*$/) }))
  .optional()
const ENDS = ['completed', 'incomplete', 'failed', 'cancelled'] as const

const signature = text.optional()
const block = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text, signature }),
  z.object({ type: z.literal('thinking'), text, signature, redacted: z.boolean().optional() }),
  z.object({
    type: z.literal('call'),
    id: text,
    name: text,
    input: object,
    invalid: text.optional(),
    signature,
    itemId: text.optional(),
  }),
])

const message: z.ZodType<Message> = z.discriminatedUnion('role', [
  z.object({
    role: z.literal('epoch'),
    reason: z.enum(['start', 'change', 'compaction', 'recovery']),
    setAside: z.enum(SET_ASIDE).optional(),
    ...{ prompt: text, instructions: text.optional(), agent: text, model: text, thinking, cacheKey: text, ...sampling },
  }),
  z.object({
    role: z.literal('user'),
    source: z.enum(['person', 'context', 'assignment', 'parent', 'report', 'fork', 'summary', 'notice', 'hook']),
    ...{ text, shown: text.optional(), images, runs },
  }),
  z.object({
    role: z.literal('assistant'),
    stop: z.enum(['end', 'length', 'refusal', 'pause', 'interrupted']),
    ...{ blocks: list(block), model: text, api: text, usage: usage.nullable(), costUsd: count.nullable() },
    estimated: z.boolean().optional(),
  }),
  z.object({
    role: z.literal('result'),
    ...{ callId: text, tool: text, text, isError: z.boolean().optional(), images },
    details: z
      .object({
        summary: text,
        path: text,
        diff: text,
        exitCode: z.number(),
        result: z.unknown(),
        runs,
        hooks: z.array(text),
      })
      .partial()
      .optional(),
  }),
])

/** Only the verdict travels. A command from anybody's file is never set to run. */
const check = z
  .object({
    ...{ command: text, tries: count, output: text, escalatedFrom: text.optional() },
    state: z.enum(['pending', 'running', 'passed', 'failed', 'outdated']),
    flags: list(z.object({ text, paths: list(text) })),
  })
  .optional()

const run = z.object({
  key: runKeySchema,
  id: text.regex(/^s\d{1,9}$/),
  kind: z.enum(['conversation', 'subagent', 'external', 'workflow', 'command', 'pick']),
  parent: runKeySchema.nullable(),
  ...{ label: text, badge: text, task: text, callId: text.nullable(), project: text },
  fork: z
    .object({
      source: runKeySchema,
      origin: runKeySchema,
      at: id,
      by: z.enum(['agent', 'person']),
      note: text,
      briefed: z.boolean().optional(),
    })
    .nullable(),
  check,
  workflow: z.object({ forksAt: id }).optional(),
  picking: pickingSchema.optional(),
  attemptOf: text.optional(),
  profile: z.object({
    ...{ agent: text, instructions: list(text), replacesPrompt: z.boolean(), model: text, thinking, ...sampling },
    ...{ tools: list(text), readOnly: z.boolean(), rules: ruleSetSchema, maxSteps: count.optional() },
    ...{
      outputSchema: object.optional(),
      plugins: names,
      skills: names,
      ceiling: names,
      external: z.boolean().optional(),
    },
  }),
  status: z.enum([...LIVE_STATUSES, ...ENDS]),
  ...{ reason: text.nullable(), activity: text, spend, turns: count, contextTokens: count, contextWindow: count },
  ...{ createdAt: time, startedAt: time, endedAt: time.nullable(), head: id },
  reports: list(
    z.object({
      status: z.enum(ENDS),
      check,
      ...{ reason: text.nullable(), answer: text, result: z.unknown().optional(), tools: z.record(text, count) },
      ...{ files: list(text), personSaid: list(text), durationMs: z.number(), turns: count, spend, model: text },
    }),
  ),
  steps: list(z.object({ step: stepSchema, added: z.boolean(), launched: runs, error: text.optional() })),
})

export const archivedMessageSchema = z.object({ id, prev: id.nullable(), run: runKeySchema, at: time, message })

export const archiveSchema = z.object({
  format: z.literal('offshoot-conversation'),
  version: z.literal(1, 'It comes from a newer Offshoot'),
  /** The conversation first; every run comes after its parent. */
  runs: list(run).refine((all) => all.length > 0, 'It has no runs'),
  /** Each once, oldest first, however many forks share it. */
  messages: list(archivedMessageSchema),
  /** By the hashes that epoch messages name. */
  prompts: z.record(
    text,
    z.object({ system: text, tools: list(z.object({ name: text, description: text, parameters: object })) }),
  ),
})

export type Archive = z.infer<typeof archiveSchema>
export type ArchivedRun = Archive['runs'][number]
