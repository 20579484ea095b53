import { z } from 'zod'

/** A conversation's own branch. It is in the person's repository, and follows the one in the worktree. */
export interface Branch {
  name: string
  /** What it was started from, as the person would name it, and the latest commit of that which it holds. */
  base: string
  baseCommit: string
  /** All its work since the base, committed or not, when last looked at. */
  size: { files: number; added: number; removed: number }
  hasUncommitted: boolean
  /** How it stood at its start and at the end of each message, oldest first. A fork starts from one of these. */
  stages: Stage[]
}

export interface Stage {
  /** The conversation's newest message at the time. */
  at: number
  head: string
  baseCommit: string
  work: { base: string; result: string }
}

export type BranchView = Pick<Branch, 'name' | 'base' | 'size'>

export const toBranchView = (branch?: Branch): BranchView | undefined =>
  branch && { name: branch.name, base: branch.base, size: branch.size }

export const branchChoiceSchema = z.object({
  /** Default: one made from the message. */
  name: z.string().max(200).optional(),
  /** A branch, tag or commit. Default: the one that is checked out. */
  base: z.string().max(200).optional(),
  withUncommitted: z.boolean().optional(),
})
export type BranchChoice = z.output<typeof branchChoiceSchema>

export const pullRequestSchema = z.object({
  number: z.int(),
  url: z.string(),
  state: z.enum(['open', 'merged', 'closed']),
  checks: z.array(z.object({ name: z.string(), state: z.enum(['passed', 'failed', 'pending']), url: z.string() })),
  /** `place` is `PATH:LINE`, for a comment on the code. */
  comments: z.array(z.object({ id: z.string(), author: z.string(), text: z.string(), place: z.string().optional() })),
})
export type PullRequest = z.output<typeof pullRequestSchema>
export type PullRequestSummary = Pick<PullRequest, 'number' | 'url' | 'state'> & { failing?: boolean }

/** Nothing was done, because git would have run an agent's code as the person. Repeat the call with `approved: digest`. */
export const hookQuestionSchema = z.object({
  digest: z.string(),
  files: z.array(z.object({ path: z.string(), why: z.string(), text: z.string() })),
})
export type HookQuestion = z.output<typeof hookQuestionSchema>
export type UnlessAsked<Done> = Done | { ask: HookQuestion }
