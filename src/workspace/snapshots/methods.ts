// The workspace's methods for tracking changes and for worktrees. Each can be made again if its answer was lost, and none
// relies on what a process remembers: records and locks are the engine's.
import { z } from 'zod'
import type { FileDiff } from '../../protocol/api/changes'
import type { RunKey } from '../../protocol/ids'
import type { Version } from '../../protocol/snapshots'
import type { Checkout } from '../../protocol/worktrees'
import type { KeyDigest } from '../../system/key-digests'

/** Where copies of files are kept, and how to tell the files that must not be copied. */
export interface CopyScope {
  home: string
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

/** A version of a file, and the conversation whose archive holds its content. */
export type Archived = Version & { conversation: RunKey }

const method =
  <Params>() =>
  <Result extends z.ZodType>(result: Result) => ({ params: z.custom<Params>(), result })
const gitMethod = <Params>() => method<GitScope & Params>()
const storeMethod = <Params>() => gitMethod<{ repository: string } & Params>()

const paths = z.array(z.string())
const objectId = z.string().regex(/^[0-9a-f]{40,64}$/)
const digest = z.string().regex(/^[0-9a-f]{64}$/)
const location = z.object({ path: z.string(), gitDir: z.string() })

const version: z.ZodType<Version> = z.object({ id: digest, mode: z.int().or(z.literal('link')), saved: z.boolean() })
const seen = z.object({ signature: z.string(), inode: z.number().optional(), version })
/** A file as it was last seen. It is read again only if its `signature` differs. */
export type Seen = z.output<typeof seen>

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

/** The parents of a new snapshot. Those in `ifKept` count only if git still has them. */
export interface Ancestry {
  parents: string[]
  ifKept: string[]
}

export const snapshotMethods = {
  /** Those of the paths that exist. */
  existingPaths: method<{ paths: string[] }>()(paths),
  /** Each file as it is now, or null for none. Its content goes to the project's pool. */
  observeFiles: method<CopyScope & { project: string; paths: string[] }>()(z.array(seen.nullable())),
  /**
   * The unignored files of a root that differ from the engine's record of them. The workspace caches that record: `updates`
   * lead from the one called `base` (null: an empty one) to the one called `id`. The answer is null if it lacks `base`.
   * A file that `predates` the last scan, begun at `since`, has only come into view and is not new.
   */
  scanRoot: gitMethod<
    CopyScope & {
      project: string
      root: string
      since: number
      record: { base: string | null; id: string; updates: [string, Seen | null][] }
    }
  >()(
    z
      .object({
        startedAt: z.number(),
        files: z.array(z.object({ path: z.string(), seen: seen.nullable(), predates: z.boolean() })),
      })
      .nullable(),
  ),
  /** Makes contents outlast the pool. Answers with the ids of those for which that failed. */
  archiveVersions: method<{ home: string; project: string; conversation: RunKey; ids: string[] }>()(z.array(digest)),
  /** Turns each file from `expected` into `wanted`, in order. For each: null, or why it was left alone. */
  restoreFiles: method<
    CopyScope & { files: { path: string; root: string; expected: Version | null; wanted: Archived | null }[] }
  >()(z.array(z.string().nullable())),
  /** Removes a conversation's archive, and the pool of `project` if that is given. */
  removeCopies: method<{ home: string; conversation: RunKey; project?: string }>()(z.null()),
  diffVersions: method<{
    home: string
    files: { path: string; before: Archived | null; after: Archived | null }[]
    allowance: Allowance
  }>()(diffs),

  /** The checkout that holds a folder. `prefix` is the folder's path in it. */
  locateCheckout: gitMethod<{ folder: string }>()(location.extend({ repository: z.string(), prefix: z.string() })),
  isIgnored: gitMethod<{ location: Location; path: string }>()(z.boolean()),
  /** A snapshot of a checkout as it is now, and the commit that is checked out. It only adds objects to the store. */
  takeSnapshot: storeMethod<{ location: Location; ancestry: Ancestry }>()(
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
  baselineWorktree: storeMethod<{ location: Location; start: string; root: string; cwd: string; isIndexed: boolean }>()(
    z.object({ ignored: digest, prepared: objectId.optional(), hasSubmodules: z.boolean() }),
  ),
  /** A snapshot of the work in a worktree. `hasIgnored`: it has new or changed files that no snapshot holds. */
  inspectWorktree: storeMethod<{ checkout: Checkout; start: string; message: string }>()(
    z.object({ result: objectId, head: objectId, hasIgnored: z.boolean() }),
  ),
  /** Turns a checkout's files from one snapshot into another. It fails where they match neither. */
  switchSnapshot: storeMethod<{ location: Location; from: string; to: string }>()(z.null()),
  /** Those of the files that still have conflict markers. */
  filesWithMarkers: method<{ folder: string; files: string[] }>()(paths),

  /** What merging the snapshot `work` into a checkout would change. With conflicts there is no plan. */
  planApply: storeMethod<{ location: Location; ancestry: Ancestry; work: string }>()(
    z.object({ plan: plan.nullable(), conflicts: paths }),
  ),
  /** Carries out a plan, or what an interrupted call left of it. It refuses if a file has changed since the plan was made. */
  applyPlan: storeMethod<{ location: Location; plan: Plan }>()(z.null()),
}

type Methods = typeof snapshotMethods
export type SnapshotMethod = keyof Methods
export type Params<Name extends SnapshotMethod> = z.output<Methods[Name]['params']>
export type Result<Name extends SnapshotMethod> = z.output<Methods[Name]['result']>
