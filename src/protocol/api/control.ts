import { z } from 'zod'
import { personAttemptsSchema } from '../attempts'
import { branchChoiceSchema } from '../branches'
import { type RunKey, runKeySchema as run } from '../ids'
import { isolationSchema } from '../jobs'
import type { Image } from '../messages'
import { MODES } from '../permissions'
import { answerSchema } from '../requests'
import { returns } from './endpoint'

const text = z
  .string()
  .max(2_000_000, 'A message can have at most 2,000,000 characters. Put the text in a file and name that.')
  .refine((value) => value.trim() !== '', 'The message is empty.')

const images = z
  .array(
    z.object({
      mediaType: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
      data: z.string().max(7_000_000, 'An image can be at most 5 MB.'),
    }),
  )
  .max(20, 'A message can have at most 20 images.')
  .optional()

/** Rivals work on the message, each in a worktree, in place of the conversation itself. */
const attempts = personAttemptsSchema.optional()

export const setupFields = {
  /** A command that must pass before the conversation completes. Empty takes it away. */
  check: z.string().trim().max(100_000).optional(),
  /** A reference or fragment, with an optional `:thinking` suffix. */
  model: z.string().optional(),
  agent: z.string().optional(),
  mode: z.enum(MODES).optional(),
  supervise: z.boolean().optional(),
}
const budgetUsd = z.number().min(0).optional()
const budgetTokens = z.int().min(0).optional()
/** New limits for the conversation, as `setBudget` sets them. */
export const budgetFields = { budgetUsd, budgetTokens }

/** Calls that begin a new tree. They refuse, storing nothing, if the folder, model, key or agent is wrong. */
export const startApi = {
  start: returns<RunKey>('act')(
    z.object({
      project: z.string().min(1),
      text,
      images,
      attempts,
      branch: branchChoiceSchema.optional(),
      ...budgetFields,
      ...setupFields,
    }),
  ),
}

/** Calls that act on one run's tree. If another engine drives that tree, they are carried out there. */
export const controlApi = {
  /** The person's message to a conversation or a child. A finished run resumes. */
  send: returns('act')(
    z.object({
      run,
      text,
      images,
      attempts,
      ...budgetFields,
      delivery: z.enum(['steer', 'followUp']).default('steer'),
      /** As `configure`, but only if the message is accepted. */
      setup: z.object(setupFields).optional(),
    }),
  ),
  /** Takes back one of the transcript's `undelivered` messages, and returns it. Refuses if it has been read meanwhile. */
  withdraw: returns<{ text: string; images?: Image[] }>('act')(z.object({ run, id: z.int() })),
  /** Refuses as `resume` would, so that a front end can find out before it changes the mode or the budget. */
  checkReady: returns('act')(z.object({ run })),
  /** Changes a conversation. The mode applies at once, the rest from its next request. */
  configure: returns('act')(z.object({ run, ...setupFields })),
  /** Ends a conversation's turn; its children carry on. On a child, which must outlast its own children, it is `stop`. */
  interrupt: returns('stop')(z.object({ run })),
  /** Cancels a run with all below it. On a conversation this is Stop all, which covers the agent's forks too. */
  stop: returns('stop')(z.object({ run })),
  /** Continues what a restart left paused, at and below this run; or continues this run if it ended unfinished. Workflows retry their failed steps. */
  resume: returns('act')(z.object({ run })),
  /** `run` is the request's. An answer to a request that is no longer open is ignored. */
  answer: returns('act')(z.object({ run, request: z.int(), answer: answerSchema })),
  /** Sets new totals (0 is unlimited) for the tree's present stretch of work and its later ones. Paused work goes on. */
  setBudget: returns('act')(z.object({ run, usd: budgetUsd, tokens: budgetTokens })),
  /** The note says what the summary should keep. */
  compact: returns('act')(z.object({ run, note: text.optional() })),
  /**
   * The person's fork. A conversation forks after message `at` (default: its newest), or just before it with `replace`,
   * and starts if there is a note. A child needs a note.
   */
  fork: returns<RunKey>('act')(
    z.object({
      run,
      at: z.int().optional(),
      replace: z.boolean().optional(),
      note: text.optional(),
      /** These go with a conversation's note. */
      images,
      isolation: isolationSchema.optional(),
    }),
  ),
  organize: returns('act')(
    z.object({
      run,
      label: z.string().trim().min(1).max(200).optional(),
      pinned: z.boolean().optional(),
      archived: z.boolean().optional(),
    }),
  ),
  /** Stops and deletes a conversation with its subagents. Its forks stay whole. */
  delete: returns('owner')(z.object({ run })),
}
