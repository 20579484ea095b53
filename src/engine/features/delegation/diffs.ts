import { relative, resolve } from 'node:path'
import type { FileDiff } from '../../../protocol/api/changes'
import { diffsAsText } from '../../../protocol/format'
import type { Run } from '../../../protocol/runs'
import { plural } from '../../../protocol/text'
import { judge } from '../../policy/judge'
import type { Session } from '../../runtime/session'
import { changesInFolder } from '../changes/changes'
import type { DiffReply } from '../changes/workspace'
import { changesInWorktree } from '../worktrees/settle'
import { isIsolated, type Work } from '../worktrees/worktree'

/** What a run changed, for a model that has the rights of `session`. The project's secrets are still to be redacted. */
export async function diffForModel(session: Session, run: Run, reply: DiffReply, known?: Work): Promise<string> {
  const { files, more, problems } = await (isIsolated(run)
    ? changesInWorktree(session.runtime, run, reply, known)
    : changesInFolder(session.runtime, run, reply))
  // A diff shows what a file holds, so it is held back where reading the file would be.
  const shown: FileDiff[] = []
  for (const file of files) {
    const path = resolve(session.run().root, relative(run.worktree?.prefix ?? '', ''), file.path)
    const { action } = await judge({ tool: 'read', kind: 'read', path }, session.policy())
    shown.push(action === 'allow' ? file : { ...file, diff: '(not shown: you may not read this file unasked)' })
  }
  return [`${run.id} changed ${plural(files.length + more, 'file')}.`, ...problems, diffsAsText(shown)].join('\n')
}
