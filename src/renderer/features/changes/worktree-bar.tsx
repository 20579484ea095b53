import { FolderOpen } from 'lucide-react'
import { useState } from 'react'
import type { RunKey } from '../../../protocol/ids'
import { isLive } from '../../../protocol/runs'
import { listPaths, showInvisible } from '../../../protocol/text'
import type { Worktree } from '../../../protocol/worktrees'
import { desktop, engine } from '../../client/engine'
import { useRun } from '../../state/tree'
import { Button, IconButton } from '../../ui/button'
import { ConfirmDialog } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { ErrorText } from '../../ui/page'
import { showFailure } from '../../ui/toast'

const STATES: Record<Worktree['state'], string> = {
  pending: 'Its worktree is not ready yet.',
  open: 'In a worktree, not applied yet.',
  applied: 'Applied, as uncommitted changes.',
  discarded: 'Its worktree was discarded.',
  empty: 'It changed nothing in its worktree.',
}

const CUT_OFF = 'Applying it was cut off, so your folder may hold only part of its work.'

/** Where an isolated run's work stands, and what can be done with it. Nothing for any other run. */
export function WorktreeBar({ run: key }: { run: RunKey }) {
  const run = useRun(key)
  const [discarding, setDiscarding] = useState(false)
  const [remark, setRemark] = useState('')
  const apply = useAction(async () => {
    setRemark('')
    const { conflicts } = await engine.call('applyWorktree', { run: key })
    if (conflicts.length && run?.worktree?.conflicts?.marked)
      setRemark(
        `Nothing was applied. Conflict markers may remain in: ${listPaths(conflicts)}. Send it a message to resolve them.`,
      )
  })
  const rollBack = useAction(async () => {
    const { leftAlone } = await engine.call('rollBackApply', { run: key })
    setRemark(leftAlone.map(({ path, why }) => `${showInvisible(path)} was left alone because ${why}.`).join('\n'))
  })
  const bringBack = useAction(() => engine.call('bringBackWorktree', { run: key }))
  const sendBack = useAction(() => engine.call('sendBack', { run: key }))
  if (!run?.worktree || (run.branch && !run.worktree.cutOff)) return null

  const { state, path, problem, conflicts, cutOff, canBringBack } = run.worktree
  const atWork = state === 'open' && isLive(run)
  const undecided = state === 'open' && !atWork && !cutOff
  // One that is kept for its ignored files has nothing to apply, but takes up the disk.
  const canDiscard = undecided || (Boolean(path || run.machine?.hasFolder) && state !== 'open' && !isLive(run))
  return (
    <fieldset aria-label={`Worktree of ${run.label}`} className="card flex min-w-0 flex-col gap-2 px-3 py-2 text-sm">
      <div className="flex flex-wrap items-center gap-1.5">
        <p role="status" className="mr-auto">
          {atWork
            ? 'At work in a worktree. You can apply it when it ends.'
            : cutOff && !apply.pending
              ? CUT_OFF
              : STATES[state]}
        </p>
        <span className="flex items-center gap-1.5">
          {path && (
            <IconButton
              icon={FolderOpen}
              label="Show the worktree"
              onClick={() => desktop.showInFolder(path).catch(showFailure)}
            />
          )}
          {canDiscard && (
            <Button disabled={apply.pending} onClick={() => setDiscarding(true)}>
              Discard
            </Button>
          )}
          {canBringBack && <Button onClick={bringBack.run}>Bring back</Button>}
          {cutOff && (
            <Button disabled={apply.pending} onClick={rollBack.run}>
              Roll back
            </Button>
          )}
          {(undecided || cutOff) && (
            <Button variant="primary" aria-busy={apply.pending} onClick={apply.run}>
              {cutOff ? 'Finish applying' : 'Apply'}
            </Button>
          )}
        </span>
      </div>
      {problem && <p className="wrap-anywhere whitespace-pre-wrap text-warn">{problem}</p>}
      {undecided && conflicts && !conflicts.marked && (
        <div role="alert" className="flex flex-col items-start gap-1.5 rounded-md bg-warn-soft p-2.5">
          <p className="font-medium text-warn">Nothing was applied, because these files conflict:</p>
          <ul className="wrap-anywhere font-mono">
            {conflicts.files.map((file) => (
              <li key={file}>{showInvisible(file)}</li>
            ))}
          </ul>
          <Button onClick={sendBack.run}>Send back to {run.parent ? 'the child' : 'the agent'}</Button>
        </div>
      )}
      {remark && (
        <p role="alert" className="wrap-anywhere whitespace-pre-wrap text-warn">
          {remark}
        </p>
      )}
      <ErrorText>{sendBack.error ?? apply.error ?? rollBack.error ?? bringBack.error}</ErrorText>
      {discarding && (
        <ConfirmDialog
          title={`Discard the work of ${run.label}?`}
          description="Its worktree is deleted. What was not applied can be brought back for 7 days."
          verb="Discard"
          onConfirm={() => engine.call('discardWorktree', { run: key })}
          onClose={() => setDiscarding(false)}
        />
      )}
    </fieldset>
  )
}
