import type { RunKey } from '../../../protocol/ids'
import type { Run } from '../../../protocol/runs'
import { engine } from '../../client/client'
import { useTree } from '../../state/tree'
import { useChangeCount } from '../changes/use-change-count'
import { NoteDialog } from './note-dialog'

interface Props {
  run: Run
  onForked?: (fork: RunKey) => void
  onClose: () => void
}

/** Asks for the note on which a subagent or a workflow step is forked. */
export function ForkChildDialog({ run, onForked, onClose }: Props) {
  const hasEdited = useChangeCount(run.key) > 0
  const isStep = useTree(({ runs }) => run.parent !== null && runs.get(run.parent)?.kind === 'workflow')
  return (
    <NoteDialog
      title={`Fork ${run.label}`}
      description={
        isStep
          ? 'The fork starts with all that this step knows, and follows your note. Steps that need it and have not started read both answers.'
          : 'The fork starts with all that this subagent knows, follows your note, and reports to the same parent.'
      }
      isolatedByDefault={hasEdited || run.worktree !== null}
      onFork={(fork) => engine.call('fork', { run: run.key, ...fork }).then(onForked)}
      onClose={onClose}
    />
  )
}
