import type { FileDiff } from '../../protocol/api/changes'
import { showInvisible } from '../../protocol/text'
import { Chip } from './chip'
import { DiffCard } from './diff'

export const OMITTED = {
  binary: 'Binary file',
  large: 'Too large to show',
  unsaved: 'No copy was kept',
}

export function FileCard({ file: { path, status, diff, omitted, modes } }: { file: FileDiff }) {
  const title = (
    <span className="flex flex-wrap items-center gap-x-2">
      <span className="wrap-anywhere font-mono">{showInvisible(path)}</span>
      {status !== 'modified' && <Chip tone={status === 'added' ? 'accent' : 'danger'}>{status}</Chip>}
      {modes && <Chip>mode {modes.join(' → ')}</Chip>}
      {omitted && <span className="ml-auto text-muted">{OMITTED[omitted]}</span>}
    </span>
  )
  return diff ? <DiffCard title={title} diffs={[diff]} /> : <div className="card px-3 py-1.5 text-sm">{title}</div>
}
