import type { ReactNode } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import type { IsStale } from '../../../protocol/follow'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { addSpend } from '../../../protocol/models'
import { isLive } from '../../../protocol/runs'
import { useQuery } from '../../client/use-query'
import { descendants, TreeProvider, useTree } from '../../state/tree'
import { Chip } from '../../ui/chip'
import { Dialog } from '../../ui/dialog'
import { PlainText } from '../../ui/markdown/clipped'
import { Markdown } from '../../ui/markdown/markdown'
import { ErrorText } from '../../ui/page'
import { Section } from '../../ui/section'
import { StatusIcon } from '../../ui/status-icon'
import { RunChanges } from '../changes/changes'
import { RunLink } from '../runs/run-link'
import { statsText, statusText } from '../runs/status'
import { useForks } from './use-forks'

/** A run and its forks side by side. */
export function CompareDialog({ source, onClose }: { source: RunKey; onClose: () => void }) {
  const forks = useForks(source)
  return (
    <Dialog title="Compare forks" className="w-[1100px]" onClose={onClose}>
      <div className="grid min-h-0 auto-cols-[minmax(240px,1fr)] grid-flow-col grid-rows-[repeat(5,auto)] gap-x-3 overflow-auto">
        <Column run={source} note={null} onOpen={onClose} />
        {forks.map(({ key, note }) => (
          <Column key={key} run={key} note={note} onOpen={onClose} />
        ))}
      </div>
    </Dialog>
  )
}

interface ColumnProps {
  run: RunKey
  /** Null for the source. */
  note: string | null
  onOpen: () => void
}

function Column({ run: key, note, onOpen }: ColumnProps) {
  const isStale: IsStale = ({ trees }) => trees.includes(treeOf(key))
  const { data: run, error } = useQuery('find', { id: key }, isStale, { throttleMs: 250 })
  const reply = useQuery('reply', { run: key }, isStale, { throttleMs: 250 }).data
  if (!run)
    return (
      <div className="row-span-5">
        <ErrorText>{error}</ErrorText>
      </div>
    )
  return (
    <section aria-label={run.label} className="card row-span-5 grid min-w-0 grid-cols-1 grid-rows-subgrid divide-y">
      <div className="flex items-center gap-2 px-3 py-2">
        <StatusIcon status={run.status} />
        <RunLink run={run} onClick={onOpen} className="truncate font-medium text-accent">
          {run.label}
        </RunLink>
        <Chip>{note === null ? 'source' : 'fork'}</Chip>
      </div>
      <Part title={note === null ? 'Task' : 'Note'}>
        {(note ?? run.task) ? <PlainText text={note ?? run.task} /> : <None>None</None>}
      </Part>
      <Part title="Answer">
        {reply ? <Markdown text={reply} /> : <None>{isLive(run) ? statusText(run) : 'None'}</None>}
      </Part>
      <Part title="Cost">
        <TreeProvider conversation={run.conversation}>
          <Cost run={run} />
        </TreeProvider>
      </Part>
      <Part title="Changes">
        <TreeProvider conversation={run.conversation}>
          <RunChanges run={key} />
        </TreeProvider>
      </Part>
    </section>
  )
}

function Cost({ run }: { run: RunView }) {
  const below = useTree((tree) => descendants(tree, run.key))
  const spend = below.reduce((sum, child) => addSpend(sum, child.spend), run.spend)
  return (
    <p className="text-sm">
      {statsText({ ...run, spend })}
      {below.length > 0 && ', with its subagents'}
    </p>
  )
}

export function Part({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="px-3 py-2.5">
      <Section title={title}>{children}</Section>
    </div>
  )
}

export const None = ({ children }: { children: string }) => <p className="text-muted">{children}</p>
