// The workspace's methods for tracking changes and for worktrees. Each can be made again if its answer was lost, and none
// relies on what a process remembers: records and locks are the engine's.
import { z } from 'zod'
import type { FileDiff } from '../../protocol/api/changes'
import type { HunkRange } from '../../protocol/api/review'
import { type Change, FOLDER, type Version } from '../../protocol/snapshots'
import type { Checkout } from '../../protocol/worktrees'
import type { KeyDigest } from '../../system/key-digests'

/** Where copies of files are kept, and how to tell the files that must not be copied. */
export interface CopyScope {
  home: string
  project: string
  userHome: string
  keys: KeyDigest[]
}

/** Git gets the environment of the person's commands. Offshoot's `home` is never listed or staged. */
export interface GitScope {
  home: string
  env: Record<string, string>
}

/** A checkout of a repository: the person's or one of ours. */
export type Location = Pick<Checkout, 'path' | 'gitDir'>

export interface Staging {
  /** Files under the repository's own filters are taken as they are on disk, and not as the index has them. */
  asOnDisk?: boolean
}

const method =
  <Params>() =>
  <Result extends z.ZodType>(result: Result) => ({ params: z.custom<Params>(), result })
const gitMethod = <Params>() => method<GitScope & Params>()
const storeMethod = <Params>() => gitMethod<{ repository: string } & Params>()
const stagingMethod = <Params>() => storeMethod<Staging & Params>()

const paths = z.array(z.string())
const objectId = z.string().regex(/^[0-9a-f]{40,64}$/)
const digest = z.string().regex(/^[0-9a-f]{64}$/)
const location = z.object({ path: z.string(), gitDir: z.string() })

const version: z.ZodType<Version> = z.object({
  id: objectId.or(z.literal(FOLDER)),
  mode: z.int().or(z.literal('link')),
  saved: z.boolean(),
})
const seen = z.object({ signature: z.string(), inode: z.number().optional(), version })
/** A file as it was last seen. It is read again only if its `signature` differs. */
export type Seen = z.output<typeof seen>

/**
 * `here`: it was written in the root, or moved within it. `unchanged`: it has only come into view. `elsewhere`: it was moved
 * in from a place that no scan sees, so it may be the only copy. `changedAt` is when the file was last touched.
 */
const found = z.object({
  path: z.string(),
  seen: seen.nullable(),
  changedAt: z.number().optional(),
  origin: z.enum(['here', 'unchanged', 'elsewhere']),
})

/** Turns one path from `before` into `after`. */
export interface WriteStep extends Change {
  /** A file with the new content, which otherwise comes from the store. */
  source?: string
  /** The new content has the old merged in, so the step may be taken without a copy. */
  isMerged?: boolean
  /** After a removal, the folders below this one that are left empty go too. */
  pruneTo?: string
  /** Where to leave a plain copy of the file that it replaces, if the disk has room. */
  setAsideAs?: string
}
const writeStep: z.ZodType<WriteStep> = z.object({
  path: z.string(),
  before: version.nullable(),
  after: version.nullable(),
  source: z.string().optional(),
  isMerged: z.boolean().optional(),
})
const outcome = z.object({
  now: version.nullable(),
  why: z.string().nullable(),
  /** An error ended the write before this step was taken. */
  stopped: z.boolean().optional(),
})
/** What a step made of its path. `why` is null if it was taken, and else completes "left alone because". */
export type Outcome = z.output<typeof outcome>

const blob = z.object({ mode: z.string(), id: objectId }).nullable()
const treeChange = z.object({ path: z.string(), before: blob, after: blob })
export type TreeChange = z.output<typeof treeChange>

/** What leads from the tree `from` to the tree `to`. `signatures` has one for each change, of the file that it replaces. */
const plan = z.object({ from: objectId, to: objectId, changes: z.array(treeChange), signatures: z.array(z.string()) })
export type Plan = z.output<typeof plan>

const allowance = z.object({ toRead: z.number(), toShow: z.number() })
/** How many bytes the diffs of one reply may still read and show. */
export type Allowance = z.output<typeof allowance>

const fileDiff: z.ZodType<FileDiff> = z.object({
  path: z.string(),
  status: z.enum(['added', 'modified', 'deleted']),
  diff: z.string(),
  summary: z.string(),
  omitted: z.enum(['binary', 'large', 'unsaved']).optional(),
  modes: z.tuple([z.string(), z.string()]).optional(),
})
/** They are not redacted, since a workspace knows no key. */
const diffs = z.object({ files: z.array(fileDiff), left: allowance })
export type Diffs = z.output<typeof diffs>

/** A file under review: its recorded changes, with others' between one span and the next, or its change between two snapshots. */
export type Reviewed = { path: string; location: string } & (
  | { spans: Change[] }
  | (TreeChange & { repository: string })
)

/** The parents of a new snapshot. Those in `ifKept` count only if git still has them. */
export interface Ancestry {
  parents: string[]
  ifKept: string[]
}

export const snapshotMethods = {
  /** Those of the paths that exist. */
  existingPaths: method<{ paths: string[] }>()(paths),
  /** Each path as it is now, or null for nothing. Its content goes to the store. */
  observeFiles: method<CopyScope & { paths: string[] }>()(z.array(seen.nullable())),
  /**
   * The unignored files and folders of a root that differ from the engine's record of them, as of the scan begun at `since`.
   * The workspace caches that record: `updates` lead from the one called `base` (null: an empty one) to the one called `id`.
   * The answer is null if it lacks `base`. What was seen is added to `log`.
   */
  scanRoot: gitMethod<
    CopyScope & {
      root: string
      since: number
      log: string
      record: { base: string | null; id: string; updates: [string, Seen | null][] }
    }
  >()(z.object({ startedAt: z.number(), logLength: z.int(), files: z.array(found) }).nullable()),
  /** After a crash: what differs from the scan that left its log at this length. */
  scanSinceLog: gitMethod<CopyScope & { root: string; since: number; log: string; logLength: number }>()(
    z.array(found.extend({ before: version.nullable() })),
  ),
  closeLog: method<{ home: string; project: string; log: string }>()(z.null()),
  missingCopies: method<CopyScope & { ids: string[] }>()(z.array(z.string())),
  /** Takes copies that store format 1 kept in `folder` into the store. Answers with their old and new ids. */
  importCopies: method<CopyScope & { folder: string; ids: string[] }>()(z.array(z.tuple([digest, objectId]))),
  diffVersions: gitMethod<CopyScope & { files: Change[]; allowance: Allowance }>()(diffs),

  listSnapshotChanges: storeMethod<{ from: string; to: string }>()(z.array(treeChange)),
  diffReviewed: gitMethod<CopyScope & { files: Reviewed[] }>()(
    z.array(z.object({ file: fileDiff, mixed: z.boolean() })),
  ),
  /** The text of the new side. */
  readReviewed: gitMethod<CopyScope & { file: Reviewed }>()(z.string()),
  /** The index of the last change that added or removed a line with this text, or -1. */
  changeOfLine: method<CopyScope & { changes: Change[]; text: string }>()(z.int()),
  /** The step that takes a diff, or one hunk of it, out of the file as it is now. It refuses if they conflict. */
  prepareRevert: gitMethod<CopyScope & { file: Reviewed; hunk?: HunkRange }>()(writeStep),

  /** Takes the steps in a safe order. With `allOrNothing`, it stops at the first file that it has to leave alone. */
  writeFiles: method<CopyScope & { steps: WriteStep[]; allOrNothing: boolean }>()(z.array(outcome)),
  /** For each step: null, or why it would be left alone. */
  previewWrite: method<CopyScope & { steps: WriteStep[] }>()(z.array(z.string().nullable())),
  /** How far a write got before it was cut off. Removes its drafts. */
  surveyWrite: method<CopyScope & { steps: WriteStep[] }>()(z.array(outcome)),
  clearStaging: method<{ home: string; project: string; id: string }>()(z.null()),

  /** Removes these copies, unless a snapshot or a command under way needs them. */
  dropCopies: gitMethod<{ project: string; ids: string[] }>()(z.null()),
  /** Removes from every store all but these copies and snapshots, and what is younger than `sparedMs`. */
  cleanStores: gitMethod<{ copies: string[]; snapshots: string[]; obsolete: string[]; sparedMs: number }>()(z.null()),
  /** Moves out of a worktree the files that no snapshot holds, or `everything`. Answers with their folder, if there were any. */
  setAsideLeftOut: storeMethod<{ checkout: Checkout; original: string; name: string; everything: boolean }>()(
    z.string().nullable(),
  ),
  /** A snapshot and all that it grew from. */
  pastOfSnapshot: storeMethod<{ snapshot: string }>()(z.array(objectId)),

  /** The checkout that holds a folder. `prefix` is the folder's path in it. */
  locateCheckout: gitMethod<{ folder: string }>()(location.extend({ repository: z.string(), prefix: z.string() })),
  isIgnored: gitMethod<{ location: Location; path: string }>()(z.boolean()),
  /** A snapshot of a checkout as it is now, and the commit that is checked out. It only adds objects to the store. */
  takeSnapshot: stagingMethod<{ location: Location; ancestry: Ancestry }>()(
    z.object({ snapshot: objectId, head: objectId }),
  ),
  /** Touches no file. Where there are conflicts, the snapshot holds their markers. */
  mergeSnapshots: storeMethod<{ location: Location; ours: string; theirs: string }>()(
    z.object({ snapshot: objectId, conflicts: paths }),
  ),
  summarizeSnapshots: gitMethod<{ repository: string; from: string; to: string }>()(
    z.object({ files: z.int(), added: z.int(), removed: z.int(), paths }),
  ),
  /** Diffs the first `maxFiles` changes, and counts the rest. */
  diffSnapshots: gitMethod<{ repository: string; from: string; to: string; maxFiles?: number; allowance: Allowance }>()(
    diffs.extend({ more: z.int() }),
  ),

  /** After its set-up: makes the run's `cwd`, and notes what is in the worktree that is not the run's work. `isIndexed`: git has seen it all. */
  baselineWorktree: stagingMethod<{
    location: Location
    start: string
    root: string
    cwd: string
    isIndexed: boolean
  }>()(z.object({ readyAt: z.number(), ignored: digest, prepared: objectId.optional(), hasSubmodules: z.boolean() })),
  /** A snapshot of the work in a worktree. `hasIgnored`: it has new or changed files that no snapshot holds. */
  inspectWorktree: stagingMethod<{ checkout: Checkout; start: string; message: string }>()(
    z.object({
      result: objectId,
      tree: objectId,
      head: objectId,
      hasIgnored: z.boolean(),
      changedPackage: z.string().optional(),
    }),
  ),
  /** Turns a checkout's files from one snapshot into another. It fails where they match neither. */
  switchSnapshot: stagingMethod<{ location: Location; from: string; to: string }>()(z.null()),
  /** Those of the files that still have conflict markers. */
  filesWithMarkers: method<{ folder: string; files: string[] }>()(paths),

  /** What merging the snapshot `work` into a checkout would change. With conflicts there is no plan. */
  planApply: storeMethod<{ location: Location; ancestry: Ancestry; work: string }>()(
    z.object({ plan: plan.nullable(), conflicts: paths }),
  ),
  /** The steps that carry out a plan, as the write `id`. It refuses if a file has changed since the plan was made. */
  prepareApply: storeMethod<CopyScope & { location: Location; plan: Plan; id: string; keepsCopies: boolean }>()(
    z.array(writeStep),
  ),
}

type Methods = typeof snapshotMethods
export type SnapshotMethod = keyof Methods
export type Params<Name extends SnapshotMethod> = z.output<Methods[Name]['params']>
export type Result<Name extends SnapshotMethod> = z.output<Methods[Name]['result']>
