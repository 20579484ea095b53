import { randomUUID } from 'node:crypto'
import type { HunkRange } from '../../../protocol/api/review'
import { Refusal } from '../../../protocol/errors'
import type { Run } from '../../../protocol/runs'
import { isSameVersion } from '../../../protocol/snapshots'
import { listPaths } from '../../../protocol/text'
import { tellAgent } from '../../runtime/notices'
import { recoverChanges } from '../changes/recovery'
import { rollBackWrite } from '../changes/undo'
import { type ChangeParts, callGit, copyScope } from '../changes/workspace'
import { writeFolder } from '../changes/write-folder'
import { ownerOf } from '../worktrees/worktree'
import type { Entry } from './listing'

const REVERT = 'revert-'

/** Tells the conversation, and the subagent whose worktree it happened in. */
function tell(parts: ChangeParts, run: Run, root: string, news: string): Promise<void> {
  const [conversation, owner] = [parts.store.runs.get(run.conversation), ownerOf(parts, run, root)]
  return parts.store.write((tx) => {
    if (owner?.parent) tellAgent(tx, owner, news)
    tellAgent(tx, conversation, owner?.parent ? `In the worktree of ${owner.id}: ${news}` : news)
  })
}

/** It is recorded as a further change of the run and message that last wrote the file, so their diffs and Undo stay whole. */
export async function revert(parts: ChangeParts, { file, sides, changes, root }: Entry, hunk?: HunkRange) {
  if (!file.canRevert) throw new Refusal(`${file.path} was not reverted, because its worktree is no longer open.`)
  await recoverChanges(parts)
  const last = changes.at(-1)
  const run = parts.store.runs.get(last?.run ?? file.place)
  const step = await callGit(parts, 'prepareRevert', { ...copyScope(parts.config, run.project), file: sides, hunk })
  if (isSameVersion(step.before, step.after)) throw new Refusal(`${file.path} no longer has that change.`)
  const id = REVERT + randomUUID()
  const author = { ...run, root, messageId: last?.messageId ?? run.messageId }
  const [outcome] = await writeFolder(parts, { id, author, steps: [step], purpose: { type: 'change' } })
  if (outcome?.why) throw new Refusal(`Nothing was reverted: ${outcome.why}.`)
  const what = hunk ? `the change at line ${hunk.new[0] + 1} of` : 'the changes to'
  await tell(
    parts,
    run,
    root,
    `The person reverted ${what} ${listPaths([file.path])}. Read it again before you edit it.`,
  )
  return { run: run.key, write: id }
}

export async function undoRevert(parts: ChangeParts, run: Run, write: string): Promise<void> {
  const change = parts.store.fileChanges.ofRun(run.key).find((one) => one.write === write)
  if (!change || !write.startsWith(REVERT)) throw new Refusal('That revert has been undone already.')
  const { files, leftAlone } = await rollBackWrite(parts, run, write)
  if (leftAlone[0]) throw new Refusal(`${leftAlone[0].path} was left alone because ${leftAlone[0].why}.`)
  await tell(parts, run, change.root, `The person brought back what they had reverted in ${listPaths(files)}.`)
}
