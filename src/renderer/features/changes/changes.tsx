import { FileDiff as FileDiffIcon } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import type { RunChanges as ChangesOfRun } from '../../../protocol/api/changes'
import type { RunKey } from '../../../protocol/ids'
import { plural } from '../../../protocol/text'
import { useRun } from '../../state/tree'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { FileCard } from '../../ui/file-card'
import { Segmented } from '../../ui/inputs'
import { EmptyState, ErrorText } from '../../ui/page'
import { RunLink } from '../runs/run-link'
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
  const { data, error } = useChanges(run, 'run')
  const changes = data?.[0]
  return (
    <div key={run} className="flex min-w-0 grow flex-col gap-2.5">
      <WorktreeBar run={run} />
      <ErrorText>{error}</ErrorText>
      {changes && <FileDiffs changes={changes} />}
      {changes?.files.length === 0 && !changes.isolated && (
        <EmptyState icon={FileDiffIcon} title="It has changed no files" />
      )}
    </div>
  )
}

const GROUPINGS = [
  { value: 'run', label: 'By run' },
  { value: 'file', label: 'By file' },
] as const

function Author({ run: key, withPlace }: { run: RunKey; withPlace?: boolean }) {
  const run = useRun(key)
  if (!run) return null
  return (
    <>
      {run.parent ? <RunLink run={run}>{run.label}</RunLink> : <span className="font-medium">This conversation</span>}
      {withPlace && run.worktree && <Chip>worktree{run.worktree.state !== 'open' && `, ${run.worktree.state}`}</Chip>}
    </>
  )
}

function ByRun({ all }: { all: ChangesOfRun[] }) {
  return (
    <Paged noun="run">
      {all.map((changes) => (
        <div key={changes.run} className="mt-1.5 flex flex-col gap-2">
          <h3 className="wrap-anywhere flex items-center gap-2">
            <Author run={changes.run} />
            <span className="shrink-0 text-muted text-sm">{plural(changes.files.length + changes.more, 'file')}</span>
          </h3>
          <WorktreeBar run={changes.run} />
          <FileDiffs changes={changes} />
        </div>
      ))}
    </Paged>
  )
}

function ByFile({ all }: { all: ChangesOfRun[] }) {
  const diffs = all
    .flatMap(({ run, files }) => files.map((file) => ({ run, file })))
    .sort((a, b) => a.file.path.localeCompare(b.file.path))
  return (
    <>
      <Paged noun="diff">
        {diffs.map(({ run, file }) => (
          <FileCard key={`${run} ${file.path}`} file={file} by={<Author run={run} withPlace />} />
        ))}
      </Paged>
      {all.map((changes) => (
        <Gaps key={changes.run} changes={changes} />
      ))}
    </>
  )
}

/** The files that a conversation and all its runs changed. */
export function ConversationChanges({ run }: { run: RunKey }) {
  const { data: all, error } = useChanges(run, 'conversation')
  const [grouping, setGrouping] = useState<'run' | 'file'>('run')
  if (!all) return error ? <ErrorText>{error}</ErrorText> : <p className="text-muted">Comparing files…</p>
  if (all.length === 0) {
    return (
      <EmptyState icon={FileDiffIcon} title="No files have changed">
        What the agent, its subagents and their commands change shows here.
      </EmptyState>
    )
  }
  const paths = new Set(all.flatMap(({ files }) => files.map(({ path }) => path)))
  return (
    <div className="flex min-w-0 flex-col gap-2.5">
      <div className="flex items-center justify-between gap-2 text-muted">
        {plural(paths.size, 'file')} changed by {plural(all.length, 'run')}
        <Segmented label="Group changes" value={grouping} choices={GROUPINGS} onChange={setGrouping} />
      </div>
      <ErrorText>{error}</ErrorText>
      {grouping === 'run' ? <ByRun all={all} /> : <ByFile all={all} />}
    </div>
  )
}
