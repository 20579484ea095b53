import { FileDiff } from 'lucide-react'
import type { RunKey } from '../../../protocol/ids'
import { EmptyState, ErrorText } from '../../ui/page'
import { FileDiffs } from './file-diffs'
import { useChanges } from './use-changes'
import { WorktreeBar } from './worktree-bar'

/** The files that one run changed. */
export function RunChanges({ run }: { run: RunKey }) {
  const { data, error } = useChanges(run, 'run')
  const changes = data?.[0]
  return (
    <div key={run} className="flex min-w-0 grow flex-col gap-2.5">
      <WorktreeBar run={run} />
      <ErrorText>{error}</ErrorText>
      {changes && <FileDiffs changes={changes} />}
      {changes?.files.length === 0 && !changes.isolated && (
        <EmptyState icon={FileDiff} title="It has changed no files" />
      )}
    </div>
  )
}
