import { ChevronDown, ChevronRight, UnfoldVertical } from 'lucide-react'
import { memo } from 'react'
import type { RunKey } from '../../../protocol/ids'
import { plural, showInvisible } from '../../../protocol/text'
import { useRun } from '../../state/tree'
import { Button, IconButton } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { OMITTED } from '../../ui/file-card'
import { WorktreeBar } from '../changes/worktree-bar'
import { RunLink } from '../runs/run-link'
import { Lines } from './lines'
import { RemarkCard } from './remarks'
import type { Row, RowOf, ShownFile } from './rows'
import { type Selection, useActions } from './use-review'

const MAX_AUTHORS = 3

function Author({ run: key, isAlone }: { run: RunKey; isAlone: boolean }) {
  const run = useRun(key)
  if (!run) return null
  if (!run.parent) return isAlone ? null : <Chip>by this conversation</Chip>
  return (
    <Chip>
      <RunLink run={run} className="max-w-32 truncate">
        by {run.label}
      </RunLink>
    </Chip>
  )
}

function FileHead({ file }: { file: ShownFile }) {
  const actions = useActions()
  const { path, status, by, diff, isFolded, isViewed, canRevert } = file
  return (
    <div className="flex min-h-10 flex-wrap items-center gap-x-2 gap-y-1 rounded-t-card border border-b-0 bg-card py-1.5 pr-2 pl-1.5 text-sm">
      <IconButton
        icon={isFolded ? ChevronRight : ChevronDown}
        label={isFolded ? 'Show this file' : 'Fold this file'}
        data-repeats
        className="-mr-1"
        onClick={() => actions.fold(file)}
      />
      <h3 className="wrap-anywhere min-w-0 max-w-[calc(100%-3rem)] font-mono">{showInvisible(path)}</h3>
      {status === 'added' && <Chip tone="accent">new</Chip>}
      {status === 'deleted' && <Chip tone="danger">deleted</Chip>}
      {diff?.modes && <Chip>mode {diff.modes.join(' → ')}</Chip>}
      {diff?.mixed && <Chip tone="warn">includes others' edits</Chip>}
      {by.slice(-MAX_AUTHORS).map((run) => (
        <Author key={run} run={run} isAlone={by.length === 1} />
      ))}
      <span className="ml-auto flex items-center gap-2.5">
        <label className="flex items-center gap-1.5 text-muted">
          <input type="checkbox" checked={isViewed} onChange={() => actions.toggleViewed(file)} />
          Viewed
        </label>
        {canRevert && !isFolded && <Button onClick={() => actions.revert(file)}>Revert file</Button>}
      </span>
    </div>
  )
}

function Gap({ row: { file, index, hidden, range } }: { row: RowOf<'gap'> }) {
  const actions = useActions()
  const link = 'flex h-[26px] pointer-coarse:h-8 items-center gap-1.5 px-3 hover:text-ink'
  return (
    <div className="flex min-h-[26px] border-x bg-sidebar text-muted text-sm">
      {hidden !== 0 && (
        <button type="button" className={link} onClick={() => actions.unfold(file, [index])}>
          <UnfoldVertical size={12} aria-hidden />
          {hidden ? plural(hidden, 'unchanged line') : 'Rest of the file'}
        </button>
      )}
      {range && file.canRevert && (
        <button type="button" className={`${link} ml-auto`} onClick={() => actions.revert(file, range)}>
          Revert this hunk
        </button>
      )}
    </div>
  )
}

function FileEnd({ file: { diff, isFolded } }: { file: ShownFile }) {
  const note = !isFolded && (diff ? diff.omitted && OMITTED[diff.omitted] : 'Comparing…')
  return (
    <div className="pb-3">
      <div className={`min-h-2 rounded-b-card border border-t-0 bg-card ${diff || isFolded ? '' : 'h-[388px]'}`}>
        {note && <p className="px-3 pb-2 text-muted text-sm">{note}</p>}
      </div>
    </div>
  )
}

function Worktree({ run: key }: { run: RunKey }) {
  const run = useRun(key)
  return (
    <div className="flex flex-col items-start gap-1.5 pb-3 *:last:self-stretch">
      {run?.parent && <RunLink run={run}>{run.label}</RunLink>}
      <WorktreeBar run={key} />
    </div>
  )
}

export const RowView = memo(({ row, split, selection }: { row: Row; split: boolean; selection?: Selection }) => {
  switch (row.kind) {
    case 'worktree':
      return <Worktree run={row.run} />
    case 'head':
      return <FileHead file={row.file} />
    case 'gap':
      return <Gap row={row} />
    case 'end':
      return <FileEnd file={row.file} />
    case 'lines':
      return (
        <div className="border-x bg-card">
          <Lines row={row} split={split && row.file.status === 'modified'} selection={selection} />
        </div>
      )
    case 'remark':
      return (
        <div className={row.file ? 'border-x bg-card px-3 pb-2' : 'pb-3'}>
          <RemarkCard remark={row.remark} file={row.file} />
        </div>
      )
  }
})
