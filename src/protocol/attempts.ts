import { z } from 'zod'
import type { RunView } from './api/run-view'
import { MAX_ATTEMPTS, PICKS } from './limits'

const COUNT = `attempts is a number from 1 to ${MAX_ATTEMPTS}, or a list of as many {label, model, instructions}`

const attemptCountSchema = z.int(COUNT).min(1, COUNT).max(MAX_ATTEMPTS, COUNT)

export type PickRule = (typeof PICKS)[number]
const pickSchema = z.enum(PICKS, 'pick is "first", "judge" or "person"')

const variant = z.strictObject({ label: z.string(), model: z.string(), instructions: z.string() }).partial()

/** Models, and people who write YAML, quote numbers. */
function unquoted(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value
  } catch {
    return value
  }
}

/** As a call or a step gives them. The descriptions are for the model. */
export const attemptFields = {
  attempts: z
    .preprocess(unquoted, z.union([attemptCountSchema, z.array(variant).min(1, COUNT).max(MAX_ATTEMPTS, COUNT)], COUNT))
    .optional()
    .describe('Rivals for this one task, each in a worktree. You apply one'),
  pick: pickSchema.optional().describe('Among attempts that pass. Default judge'),
}

/** The person's wish to have a message worked on by rivals. */
export const personAttemptsSchema = z.object({
  count: attemptCountSchema,
  check: z.string().trim().max(100_000).optional(),
  pick: pickSchema.optional(),
})
export type PersonAttempts = z.infer<typeof personAttemptsSchema>

const id = z.string().regex(/^s\d{1,9}$/)

/** What a run of the kind `pick` knows. It names runs by their ids, which an import keeps. */
export const pickingSchema = z.object({
  rule: pickSchema,
  attempts: z.array(id).max(MAX_ATTEMPTS),
  judge: id.optional(),
  /** The judge's, best first. */
  ranking: z.array(z.object({ id, reason: z.string() })).optional(),
  /** `alone`: no other passed. `apply`: it was applied before anything was picked. */
  picked: z.object({ id, by: z.enum([...PICKS, 'alone', 'apply']) }).optional(),
  /** It has ended with no pick, and has not been taken up since. */
  gaveUp: z.boolean().optional(),
  /** The applied attempts whose rivals have been discarded. */
  applied: z.array(id).optional(),
})
export type Picking = z.infer<typeof pickingSchema>

export const PICKED_AS: Record<NonNullable<Picking['picked']>['by'], string> = {
  judge: "judge's pick",
  first: 'first to pass',
  person: "person's pick",
  alone: 'the only one to pass',
  apply: 'applied',
}

/** How many subagents a job may come to. The judge counts from the start, so that there is room for it at the end. */
export function subagentsIn({
  attempts = 1,
  pick = 'judge',
}: {
  attempts?: number | unknown[]
  pick?: PickRule
}): number {
  const count = typeof attempts === 'number' ? attempts : attempts.length
  return count + (count > 1 && pick === 'judge' ? 1 : 0)
}

/** Whether an attempt can be picked. One with no check passes by completing. */
export function passes(run: Pick<RunView, 'status' | 'check'> & { worktree: { state: string } | null }): boolean {
  return (
    run.status === 'completed' && (run.check?.state ?? 'passed') === 'passed' && run.worktree?.state !== 'discarded'
  )
}
