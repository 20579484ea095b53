import { z } from 'zod'
import { type RunKey, runKeySchema as run } from '../ids'
import type { FileDiff } from './changes'
import { returns } from './endpoint'

export interface ReviewFile extends Pick<FileDiff, 'path' | 'status'> {
  /** Names it within a conversation. */
  key: string
  /** Changes whenever its diff may have. */
  version: string
  /** Its absolute path. */
  location: string
  /** The run whose folder or worktree holds it. */
  place: RunKey
  /** The runs that wrote it, the latest last. */
  by: RunKey[]
  /** False once its worktree is gone. */
  canRevert: boolean
}

export interface Review {
  /** By place, then by folder. */
  files: ReviewFile[]
  /** The runs whose worktrees have something to decide or to show. */
  worktrees: RunKey[]
  /** Why the list may be incomplete, as sentences. */
  problems: string[]
}

/** `mixed`: someone else changed the same lines in between, so the diff holds their work too. */
export type ReviewDiff = FileDiff & { mixed: boolean }

/** The lines that a hunk covers on one side: from the first, counted from 0, to just past the last. */
const lines = z.tuple([z.int().min(0), z.int().min(0)])
const hunk = z.object({ old: lines, new: lines })
export type HunkRange = z.output<typeof hunk>

/** `all` and `message` concern the run's conversation: all since its base, or its latest message. */
const subject = z.object({ run, scope: z.enum(['all', 'message', 'run']) })
export type ReviewSubject = z.output<typeof subject>
const file = z.object({ key: z.string(), version: z.string() })
export type FileVersion = z.output<typeof file>
const oneFile = subject.extend({ of: file })

export const reviewApi = {
  /** The list alone, so that it comes quickly however much has changed. */
  review: returns<Review>('read')(subject),
  /** Null for a file that has changed since it was listed. */
  reviewDiffs: returns<(ReviewDiff | null)[]>('read')(subject.extend({ files: z.array(file).max(50) })),
  /** The new side of a file's diff, whole. */
  reviewText: returns<string>('read')(oneFile),
  /** The run that added or removed a line with this text, or else the latest to write the file. */
  lineAuthor: returns<RunKey>('read')(oneFile.extend({ text: z.string() })),
}

export const reviewControlApi = {
  /** Takes back a file's diff, or one hunk, and keeps what others have changed since. Answers with the input of `undoRevert`. */
  revert: returns<{ run: RunKey; write: string }>('act')(oneFile.extend({ hunk: hunk.optional() })),
  undoRevert: returns('act')(z.object({ run, write: z.string() })),
}
