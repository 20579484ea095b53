import { type ReactNode, useState } from 'react'
import type { FileDiff, RunChanges } from '../../../protocol/api/changes'
import { plural, showInvisible } from '../../../protocol/text'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { DiffCard } from '../../ui/diff'

const PAGE = 20
const OMITTED = {
  binary: 'Binary file',
  large: 'Too large to show',
  unsaved: 'No copy was kept',
}

export function FileCard({ file: { path, status, diff, omitted, modes }, by }: { file: FileDiff; by?: ReactNode }) {
  const title = (
    <span className="flex flex-wrap items-center gap-x-2">
      <span className="wrap-anywhere font-mono">{showInvisible(path)}</span>
      {status !== 'modified' && <Chip tone={status === 'added' ? 'accent' : 'danger'}>{status}</Chip>}
      {modes && <Chip>mode {modes.join(' → ')}</Chip>}
      {by}
      {omitted && <span className="ml-auto text-muted">{OMITTED[omitted]}</span>}
    </span>
  )
  return diff ? <DiffCard title={title} diffs={[diff]} /> : <div className="card px-3 py-1.5 text-sm">{title}</div>
}

/** Shows a page of its children at first, and another for each press. */
export function Paged({ noun, children }: { noun: string; children: ReactNode[] }) {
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
export function Gaps({ changes: { more, problems } }: { changes: RunChanges }) {
  return [...problems, ...(more > 0 ? [`${plural(more, 'more file is', 'more files are')} not listed.`] : [])].map(
    (gap) => (
      <p key={gap} className="wrap-anywhere text-sm text-warn">
        {gap}
      </p>
    ),
  )
}

export function FileDiffs({ changes }: { changes: RunChanges }) {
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
