import type { Branch } from './branches'

export interface DiffSummary {
  files: number
  /** Lines, of text files. */
  added: number
  removed: number
  /** The first few, relative to the repository. */
  paths: string[]
}

/** A worktree on disk. */
export interface Checkout {
  path: string
  /** The folder in it that matches the project. */
  root: string
  /** Its `.git`. For a linked worktree, as store format 1 has them, its folder inside the repository's. */
  gitDir: string
  /** The first of its ports. A linked worktree has none. */
  port?: number
  /** Its folders that a Python outside it would otherwise import from the person's checkout. */
  pythonPath?: string[]
  /** A digest of the names that git left out of it, as ignored, when it was new. */
  ignored: string
  /** If the set-up command changed files that git sees, the snapshot after it. These are not the run's work. */
  prepared?: string
  /** When it was ready. Installed packages that are younger were changed by the run. One from store format 1 has none. */
  readyAt?: number
}

/**
 * The place of an isolated run. A snapshot is a commit of Offshoot's own that holds a folder's files, uncommitted ones
 * included. Its parents are the snapshots that it grew from, so that git finds the base of every merge.
 */
export interface Worktree {
  /**
   * `pending`: not made yet. `open`: it may hold unapplied work, so Apply and Discard are on offer once the run has ended.
   * `empty`: the run changed nothing. A run that is resumed in one of the last three states gets an open worktree again.
   */
  state: 'pending' | 'open' | 'applied' | 'discarded' | 'empty'
  /** Null while there is none on disk. */
  checkout: Checkout | null
  /** Where a pending one is being made, or was when its run was stopped, and how far that has come. */
  unfinished?: Pick<Checkout, 'path' | 'root' | 'gitDir'> & { step: string }
  /** What could not be brought along. */
  lacks?: string
  /** What its run has yet to be told of how it was made. */
  news?: string
  /** Its work as of the run's latest end. Absent while it works, after a cancel, and when git failed. */
  summary?: DiffSummary
  /** One file of the installed packages that had been written by the run's latest end, if any had. */
  changedPackage?: string
  /** What the person should know, such as a failed set-up command or git check. */
  problem?: string
  /** The latest apply, into `root`, met these. They are `marked` in the worktree when the run gets its next message. */
  conflicts?: { root: string; files: string[]; marked: boolean }

  /** The repository's common git folder. */
  repository: string
  /** The project's path within the repository. */
  prefix: string
  /** The root that it was taken from, and the commit that was checked out there. */
  from: string
  head: string
  /** Common to the worktrees that were started together. */
  wave?: string
  /** The snapshot that its work goes on from. */
  start: string
  /** For each root that it descends from or was applied to, the latest snapshot that the two share. */
  shared: Record<string, string>
  /** Its work when last looked at, as two snapshots. */
  work?: { base: string; result: string }
  /** The tree of its files at the run's latest end, which is what a check's verdict is about. */
  endedWith?: string
  /** Says how the work that it started from has changed since. */
  outdatedStart?: string
  /** The write that was applying its work when it was cut off, until that is finished or rolled back. */
  cutOff?: string
  /** The work that it had when it was discarded. */
  discarded?: { at: number; work: { base: string; result: string }; summary: DiffSummary }
  /** Only a conversation's worktree can be on one. `head` then follows it. */
  branch?: Branch
  /** The roots that took its work. */
  appliedTo: string[]
}

export const KEEP_DISCARDED_MS = 7 * 86_400_000

export function canBringBack({ state, discarded }: Worktree): boolean {
  return state === 'discarded' && discarded !== undefined && Date.now() - discarded.at < KEEP_DISCARDED_MS
}

/** Given what `git version` prints. Merging without touching a file came with 2.38. */
export function oldGitProblem(printed: string): string | undefined {
  const [version, major, minor] = /(\d+)\.(\d+)/.exec(printed) ?? []
  const isOld = Number(major) * 1000 + Number(minor) < 2038
  return isOld ? `Worktrees need git 2.38 or newer, and this is ${version}.` : undefined
}
