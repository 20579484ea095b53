// The workspace's methods for a conversation's branch, and for committing, pushing and pull requests as the person.
import { z } from 'zod'
import { type BranchChoice, hookQuestionSchema, pullRequestSchema } from '../../protocol/branches'
import type { Checkout } from '../../protocol/worktrees'
import type { GitScope, Location } from '../snapshots/methods'

/** A checkout to ship from: the person's, or with `own` a worktree, which their repository lists as `entry`. */
export interface Site extends GitScope {
  project: string
  repository: string
  location: Location
  own?: { branch: string; entry: string; baseCommit: string; readyAt?: number }
}
export type OwnSite = Site & Required<Pick<Site, 'own'>>

/** What tells an agent's changes from the person's, and the question that the person has said yes to. */
export interface Guard {
  /** Absolute paths that the conversation is known to have changed. */
  written: string[]
  /** The times between which its runs were at work. */
  busy: [from: number, to: number][]
  hasJobs: boolean
  approved?: string
}

const method =
  <Params>() =>
  <Result extends z.ZodType>(result: Result) => ({ params: z.custom<GitScope & Params>(), result })
const id = z.string().regex(/^[0-9a-f]{40,64}$/)
const paths = z.array(z.string())
const unlessAsked = <Done extends z.ZodType>(done: Done) => z.union([z.object({ ask: hookQuestionSchema }), done])

export const branchMethods = {
  /** Makes the branch, and the snapshot that its worktree starts from. With `orSimilar`, a name in use gets a number. */
  createBranch: method<BranchChoice & { repository: string; location: Location; name: string; orSimilar: boolean }>()(
    z.object({ name: z.string(), base: z.string(), head: id, start: id }),
  ),
  /** Where a new worktree of the branch starts: its tip, with the work that `files` holds beyond `head`. */
  reopenBranch: method<{
    project: string
    repository: string
    name: string
    head: string
    start: string
    files?: string
  }>()(z.object({ head: id, start: id })),
  /** Brings the commits that were made in the worktree to the branch in the person's repository. */
  syncBranch: method<OwnSite>()(id),
  /** Merges the latest of `base` into the branch and its files, and moves the snapshot `start` along. */
  mergeBase: method<OwnSite & { base: string; start: string; markConflicts: boolean }>()(
    z.object({ commits: z.int(), conflicts: paths, moved: z.object({ baseCommit: id, start: id }).optional() }),
  ),
  /** The secret and ignored files that were made or changed in a worktree, less installed packages. */
  madeLeftOut: method<{ repository: string; checkout: Checkout }>()(paths),

  uncommitted: method<Site>()(
    z.object({
      branch: z.string().nullable(),
      files: z.array(z.object({ path: z.string(), status: z.enum(['added', 'modified', 'deleted']) })),
    }),
  ),
  commitFiles: method<Site & { guard: Guard; message: string; files: string[] }>()(
    unlessAsked(z.object({ commit: id })),
  ),
  /** Default: the branch that is checked out there. */
  pushBranch: method<Site & { guard: Guard; branch?: string; forPullRequest?: boolean }>()(
    unlessAsked(z.object({ branch: z.string(), remote: z.string() })),
  ),
  /** For a branch that has been pushed. With `problem`, `url` is only the forge's page for opening one. */
  createPullRequest: method<{
    project: string
    branch: string
    remote: string
    base?: string
    title: string
    body: string
    draft?: boolean
  }>()(z.object({ url: z.string(), problem: z.string().optional() })),
  readPullRequest: method<{ project: string; url: string }>()(pullRequestSchema),
  /** The end of a failed check's log. Empty unless it ran on GitHub Actions. */
  readCheckLog: method<{ project: string; url: string }>()(z.string()),
}

type Methods = typeof branchMethods
export type BranchMethod = keyof Methods
export type BranchParams<Name extends BranchMethod> = z.output<Methods[Name]['params']>
