import { FileDiff as FileDiffIcon } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import type { RunChanges as ChangesOfRun } from '../../../protocol/api/changes'
import type { RunKey } from '../../../protocol/ids'
import { plural } from '../../../protocol/text'
import { Button } from '../../ui/button'
import { FileCard } from '../../ui/file-card'
import { EmptyState, ErrorText } from '../../ui/page'
import { useChanges } from './use-changes'
import { WorktreeBar } from './worktree-bar'

const PAGE = 20

/** Shows a page of its children at first, and another for each press. */
function Paged({ noun, children }: { noun: string; children: ReactNode[] }) {
  const [limit, setLimit] = useState(PAGE)
  return (
    <>
      {children.slice(0, limit)}
      {children.length > limit && (
        <Button className="self-start" onClick={() => setLimit(limit + PAGE)}>
          Show more ({plural(children.length - limit, noun)} left)
        </Button>
      )}
    </>
  )
}

/** Says what a run's list of files leaves out. */
function Gaps({ changes: { more, problems } }: { changes: ChangesOfRun }) {
  return [...problems, ...(more > 0 ? [`${plural(more, 'more file is', 'more files are')} not listed.`] : [])].map(
    (gap) => (
      <p key={gap} className="wrap-anywhere text-sm text-warn">
        {gap}
      </p>
    ),
  )
}

function FileDiffs({ changes }: { changes: ChangesOfRun }) {
  return (
    <>
      <Paged noun="file">
        {changes.files.map((file) => (
          <FileCard key={file.path} file={file} />
        ))}
      </Paged>
      <Gaps changes={changes} />
    </>
  )
}

/** The files that one run changed. */
export function RunChanges({ run }: { run: RunKey }) {
  const { data, error } = useChanges(run)
  const changes = data?.[0]
  return (
    <div key={run} className="flex min-w-0 grow flex-col gap-2.5">
      <WorktreeBar run={run} />
      <ErrorText>{error}</ErrorText>
      {!data && !error && <p className="text-muted text-sm">Reading its changes…</p>}
      {changes && <FileDiffs changes={changes} />}
      {changes?.files.length === 0 && !changes.isolated && (
        <EmptyState icon={FileDiffIcon} title="It has changed no files" />
      )}
    </div>
  )
}
