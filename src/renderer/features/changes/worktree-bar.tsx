import { FolderOpen } from 'lucide-react'
import { useState } from 'react'
import type { RunKey } from '../../../protocol/ids'
import { isLive } from '../../../protocol/runs'
import { showInvisible } from '../../../protocol/text'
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

/** Where an isolated run's work stands, and what can be done with it. Nothing for any other run. */
export function WorktreeBar({ run: key }: { run: RunKey }) {
  const run = useRun(key)
  const [discarding, setDiscarding] = useState(false)
  const apply = useAction(() => engine.call('applyWorktree', { run: key }))
  const sendBack = useAction(() => engine.call('sendBack', { run: key }))
  if (!run?.worktree) return null

  const { state, path, problem, conflicts } = run.worktree
  const atWork = state === 'open' && isLive(run)
  const undecided = state === 'open' && !atWork
  return (
    <fieldset aria-label={`Worktree of ${run.label}`} className="card flex min-w-0 flex-col gap-2 px-3 py-2 text-sm">
      <div className="flex flex-wrap items-center gap-1.5">
        <p role="status" className="mr-auto">
          {atWork ? 'At work in a worktree. You can apply it when it ends.' : STATES[state]}
        </p>
        <span className="flex items-center gap-1.5">
          {path && (
            <IconButton
              icon={FolderOpen}
              label="Show the worktree"
              onClick={() => desktop.showInFolder(path).catch(showFailure)}
            />
          )}
          {undecided && (
            <>
              <Button disabled={apply.pending} onClick={() => setDiscarding(true)}>
                Discard
              </Button>
              <Button variant="primary" aria-busy={apply.pending} onClick={apply.run}>
                Apply
              </Button>
            </>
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
      <ErrorText>{sendBack.error ?? apply.error}</ErrorText>
      {discarding && (
        <ConfirmDialog
          title={`Discard the work of ${run.label}?`}
          description="Its worktree is deleted with all that was not applied. This cannot be undone."
          verb="Discard"
          onConfirm={() => engine.call('discardWorktree', { run: key })}
          onClose={() => setDiscarding(false)}
        />
      )}
    </fieldset>
  )
}
