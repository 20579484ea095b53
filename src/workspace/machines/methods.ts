// Carrying a worktree's files to another machine and back, as git trees and packs. The worktree here stays the original.
import { z } from 'zod'
import type { RunKey } from '../../protocol/ids'
import type { KeyDigest } from '../../system/key-digests'
import type { GitScope, Location } from '../snapshots/methods'

const objectId = z.string().regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/)
const absolute = z.string().regex(/^\/[^\0\n]*$/)

type InStore = GitScope & { repository: string }
type InWorktree = InStore & { location: Location }

/** Served here, by the local workspace. A pack is in base64. */
export const transferMethods = {
  /**
   * `whole` is the tree of the worktree as it is now, and `tree` is that without the `withheld` files, which hold secrets.
   * Null if `whole` is still `unless`.
   */
  treeToSend: {
    params: z.custom<InWorktree & { keys: KeyDigest[]; userHome: string; unless?: string }>(),
    result: z.object({ whole: objectId, tree: objectId, withheld: z.array(z.string()) }).nullable(),
  },
  /** The objects of `tree` that the `known` trees lack, in batches that each fit a frame. */
  objectsToSend: {
    params: z.custom<InStore & { tree: string; known: string[] }>(),
    result: z.array(z.array(objectId)),
  },
  packObjects: { params: z.custom<InStore & { ids: string[] }>(), result: z.string() },
  /** Makes in the worktree the changes that lead `from` one tree `to` another. Answers with its whole tree before and after. */
  landChanges: {
    params: z.custom<InWorktree & { from: string; to: string; pack: string }>(),
    result: z.object({ before: objectId, after: objectId }),
  },
}

/** `project` and `name` are the names of folders there. */
export interface CopyName {
  project: string
  name: string
}

export interface Setup {
  command: string
  env: Record<string, string>
  /** Where the sandbox works. */
  confined: boolean
}

/** Served there, beside the workspace's own methods. A copy is a folder with the files of one worktree. */
export const machineMethods = {
  /** `base` holds all that Offshoot keeps there. `lacks` are sentences. */
  describe: {
    params: z.null(),
    result: z.object({
      base: absolute,
      userHome: absolute,
      env: z.record(z.string(), z.string()),
      summary: z.string().max(200),
      lacks: z.array(z.string().max(500)).max(10),
    }),
  },
  /** The latest trees that were sent whole. */
  knownTrees: { params: z.custom<{ project: string; tree: string }>(), result: z.array(objectId).max(100) },
  takePack: { params: z.custom<{ project: string; pack: string }>(), result: z.null() },
  /** All the objects of this tree have been sent. */
  keepTree: { params: z.custom<{ project: string; tree: string }>(), result: z.null() },
  /** Makes a copy, or takes over one that a lost connection left and turns its files into `tree`. Progress says what it is doing. */
  openCopy: {
    params: z.custom<CopyName & { run: RunKey; tree: string; withheld: string[]; prefix: string; setup?: Setup }>(),
    progress: z.string().max(500),
    result: z.object({ port: z.int(), isNew: z.boolean(), problem: z.string().optional() }),
  },
  updateCopy: { params: z.custom<CopyName & { from: string; to: string; withheld: string[] }>(), result: z.null() },
  /** Its files as a tree, with the objects that `from` lacks. Null if nothing has changed. */
  collectCopy: {
    params: z.custom<CopyName & { from: string }>(),
    result: z.object({ tree: objectId, pack: z.string() }).nullable(),
  },
  leftInCopy: { params: z.custom<CopyName>(), result: z.array(z.string()) },
  /** False if it stays, because it holds files that are nowhere else. */
  removeCopy: { params: z.custom<CopyName>(), result: z.boolean() },
  /** Removes it in any case. Answers with the folder that now has the files which were written there, if there were any. */
  discardCopy: { params: z.custom<CopyName>(), result: absolute.nullable() },
}

/** Where things are under a machine's `base`. Both sides need to know. */
export const machineFolders = (base: string) => ({
  /** Stands for Offshoot's home: commands cannot see it, except for their long output. */
  home: `${base}/home`,
  repository: (project: string) => `${base}/projects/${project}`,
  copy: (name: string) => `${base}/copies/${name}/files`,
  discarded: `${base}/discarded`,
})

export type TransferMethod = keyof typeof transferMethods
export type TransferParams<Name extends TransferMethod> = z.output<(typeof transferMethods)[Name]['params']>
export type MachineParams<Name extends keyof typeof machineMethods> = z.output<(typeof machineMethods)[Name]['params']>
