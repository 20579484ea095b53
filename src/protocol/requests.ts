import { z } from 'zod'
import type { RunKey } from './ids'
import type { Access, Grant } from './permissions'

export const answerSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('text'),
    text: z.string().trim().min(1).max(100_000),
  }),
  /** `remember` also stores the grants that the approval offered. */
  z.object({
    kind: z.literal('allow'),
    remember: z.enum(['conversation', 'always']).optional(),
  }),
  z.object({
    kind: z.literal('deny'),
    note: z.string().max(100_000).optional(),
  }),
  /** From a front end with nobody at it. */
  z.object({ kind: z.literal('unattended') }),
])
export type Answer = z.infer<typeof answerSchema>

export interface Question {
  kind: 'question'
  question: string
  options: string[]
}

export interface Approval {
  kind: 'approval'
  access: Access
  cwd: string
  /** Why it asks, in a sentence. */
  why: string
  /** For an edit, the unified diff. */
  diff?: string
  /** The stamp of the file that the diff was made from. */
  stamp?: string
  /** What "allow from now on" would store. Empty when only this once can be allowed. */
  grants: Grant[]
}

/** Settled by `setBudget`, or by stopping the tree. */
export interface BudgetPause {
  kind: 'budget'
  budget: number
  exceeded: 'usd' | 'tokens'
}

export type Ask = Question | Approval | BudgetPause

/** Something that waits for the person. */
export interface Request<A extends Ask = Ask> {
  id: number
  run: RunKey
  /** The asking run's label. */
  label: string
  /** Where it shows. */
  conversation: RunKey
  callId: string | null
  at: number
  ask: A
}
