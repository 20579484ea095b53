import { z } from 'zod'
import { type RunKey, runKeySchema as run } from '../ids'
import { returns } from './endpoint'

export interface FileDiff {
  /** Relative to the project (for a worktree, to the repository), or absolute if outside it. */
  path: string
  status: 'added' | 'modified' | 'deleted'
  /** Unified, from its first `@@` line. Empty with `omitted`, or if only the mode changed. A link's text is its target. */
  diff: string
  /** Such as `+2 −1`. Empty without a diff. */
  summary: string
  /** `unsaved`: no copy was kept, as of a secret or a very large file. `large`: past the size limit of a file or a reply. */
  omitted?: 'binary' | 'large' | 'unsaved'
  /** Octal, such as `644` and `755`, if they differ. `link` for a symbolic link. */
  modes?: [before: string, after: string]
}

/** What one run changed in its folder, less what was undone; or its worktree's latest work, applied or not. */
export interface RunChanges {
  run: RunKey
  /** The files are the work in its worktree, which `RunView.worktree` describes, and so include its subagents' work. */
  isolated: boolean
  /** By path; at most 500. */
  files: FileDiff[]
  /** How many more there are. */
  more: number
  /** Why the list may be incomplete, as sentences. */
  problems: string[]
}

/** What one message from the person changed in the conversation's folder, through any run. */
export interface MessageChanges {
  /** Matches `messageId` on the person's message. */
  messageId: number
  /** Files that `undo` would try to put back. */
  files: number
  /** Files that `redo` would try to change again. */
  undone: number
  /** Why commands went untracked, as sentences. Undo cannot cover those. */
  problems: string[]
}

export interface ChangeSummary {
  /** Changed files by run. A run with none is absent; so is an isolated one until it has ended. */
  runs: Record<RunKey, number>
  /** Oldest first. A message that changed nothing is absent. */
  messages: MessageChanges[]
}

export interface Applied {
  /** The files that changed. Empty after a conflict, and if there was nothing new. */
  files: string[]
  /** If there are any, nothing changed: offer `sendBack`. */
  conflicts: string[]
}

export interface Restored {
  files: string[]
  /** `why` completes "left alone because". */
  leftAlone: { path: string; why: string }[]
  /** An error, such as a full disk, stopped it short. Doing it again does the rest. */
  stopped?: boolean
  /** The folder with copies of the files that were undone though they may be someone else's. */
  setAside?: string
}

export type Direction = 'undo' | 'redo'

/** What an undo or redo would do now. */
export interface UndoPreview extends Pick<Restored, 'leftAlone'> {
  /** `unsure`: it changed while a command ran, or after a crash, and may be someone else's work. */
  files: { path: string; action: 'restore' | 'delete' | 'recreate'; unsure: boolean }[]
}

const message = z.object({ run, messageId: z.int() })
/** `keep` names files to leave out, as the preview does. */
const restore = message.extend({ keep: z.array(z.string()).default([]) })

/** Read these again when the run's tree changes. */
export const changesApi = {
  /** Counts for the conversation that `run` belongs to. It reads no files, so it suits tabs and messages. */
  changeSummary: returns<ChangeSummary>('read')(z.object({ run })),
  previewUndo: returns<UndoPreview>('read')(message.extend({ direction: z.enum(['undo', 'redo']).default('undo') })),
  /** Removes the copies and snapshots that no Undo, worktree or discarded work needs. */
  cleanUp: returns('owner')(z.object({})),
  /** Diffs of one run, or of each run of its conversation that has any, in launch order. */
  changes: returns<RunChanges[]>('read')(z.object({ run, scope: z.enum(['run', 'conversation']).default('run') })),
}

/** Each is refused while the runs that it concerns are at work. */
export const changesControlApi = {
  /** Merges a run's worktree into its parent's folder, or else the project, as uncommitted changes that can be undone. */
  applyWorktree: returns<Applied>('act')(z.object({ run })),
  /** Resumes a run whose apply met conflicts, with the conflicts marked in its worktree for it to resolve. */
  sendBack: returns('act')(z.object({ run })),
  /** Takes back an apply that was cut off. `applyWorktree` finishes it instead. */
  rollBackApply: returns<Restored>('act')(z.object({ run })),
  /** Deletes a run's worktree. For 7 days its work can be brought back, and its ignored files are in `setAside`. */
  discardWorktree: returns<{ setAside: string | null }>('owner')(z.object({ run })),
  bringBackWorktree: returns('act')(z.object({ run })),
  /** Puts back what a message of conversation `run` changed. A file that was also changed otherwise is left alone. */
  undo: returns<Restored>('act')(restore),
  redo: returns<Restored>('act')(restore),
}
