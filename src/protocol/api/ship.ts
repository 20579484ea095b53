import { z } from 'zod'
import type { PullRequest, UnlessAsked } from '../branches'
import { runKeySchema as run } from '../ids'
import { returns } from './endpoint'

/** What a commit or a pull request of a conversation would be made of. */
export interface ShipDraft {
  /** Null on a detached HEAD. */
  branch: string | null
  /** Uncommitted, relative to the repository. In the person's checkout, only the conversation's own are `chosen`. */
  files: { path: string; status: 'added' | 'modified' | 'deleted'; chosen: boolean }[]
  title: string
  body: string
  /** For a commit: the title, and the opening of the body. */
  message: string
}

export interface Pushed {
  branch: string
  remote: string
}

/** With `problem`, no pull request was opened, and `url` is the forge's page for opening one. */
export interface Proposed extends Pushed {
  url: string
  problem?: string
}

const guarded = z.object({ run, approved: z.string().optional() })
const words = (what: string) =>
  z
    .string()
    .trim()
    .min(1, `The ${what} is empty.`)
    .max(60_000)
    .refine((text) => !text.includes('\0'), `The ${what} holds a null character.`)

export const shipApi = {
  shipDraft: returns<ShipDraft>('owner')(z.object({ run })),
  /** Asks `gh` how the conversation's pull request stands. Null if it has none. */
  pullRequest: returns<PullRequest | null>('owner')(z.object({ run })),
}

/** These act as the person. None forces anything. */
export const shipControlApi = {
  /** Without `files`, those that the draft chooses. */
  commit: returns<UnlessAsked<{ commit: string; files: string[] }>>('owner')(
    guarded.extend({ text: words('commit message'), files: z.array(z.string()).optional() }),
  ),
  push: returns<UnlessAsked<Pushed>>('owner')(guarded),
  /** Pushes first. `label` is the title, and `text` the description. */
  openPullRequest: returns<UnlessAsked<Proposed>>('owner')(
    guarded.extend({
      label: words('title').optional(),
      text: z.string().max(60_000).optional(),
      draft: z.boolean().optional(),
    }),
  ),
  /** Sends the agent one comment of the pull request, or else its failed checks, as quoted data. */
  sendFeedback: returns('owner')(z.object({ run, comment: z.string().optional() })),
  /** Merges the base into the branch. Conflicts change nothing, unless they are to go `toAgent`. */
  updateFromBase: returns<{ commits: number; conflicts: string[] }>('owner')(
    z.object({ run, toAgent: z.boolean().default(false) }),
  ),
  /** Removes a branch's folder. If files that no snapshot holds were made there, it only names them, unless `confirmed`. */
  freeFolder: returns<{ leftOut: string[] }>('owner')(z.object({ run, confirmed: z.boolean().default(false) })),
}
