import { GitBranch } from 'lucide-react'
import { useState } from 'react'
import type { RunKey } from '../../../protocol/ids'
import { oneLine } from '../../../protocol/text'
import { useRunOfAnyTree, useTree } from '../../state/tree'
import { type FoldId, useUnfolded } from '../../ui/fold'
import { Divider } from '../../ui/page'
import { StatusIcon } from '../../ui/status-icon'
import { RunLink } from '../runs/run-link'
import { CompareDialog } from './compare-dialog'
import type { Fork } from './use-forks'

export const inheritedKey = (run: RunKey): FoldId => `${run}:inherited`

const ACTION = 'shrink-0 rounded-sm underline decoration-line-strong underline-offset-2 hover:text-ink'

/** In a fork: where it branched off, with the history before that folded away. */
export function OriginLine({ run }: { run: RunKey }) {
  const fork = useTree(({ runs }) => ({ ...runs.get(run)?.fork }))
  const source = useRunOfAnyTree(fork.source)
  const [open, toggle] = useUnfolded(inheritedKey(run))
  return (
    <Divider>
      <GitBranch size={12} aria-hidden className="mr-1.5 inline align-[-1px]" />
      {fork.by === 'agent' ? 'The agent forked this from ' : 'You forked this from '}
      {source.error
        ? 'a deleted conversation'
        : source.data && <RunLink run={source.data}>{oneLine(source.data.label, 60)}</RunLink>}
      {' · '}
      <button type="button" aria-expanded={open} className={ACTION} onClick={toggle}>
        {open ? 'Hide' : 'Show'} inherited history
      </button>
    </Divider>
  )
}

/** In a source: where a fork left it. */
export function BranchLine({ source, fork }: { source: RunKey; fork: Fork }) {
  const [comparing, setComparing] = useState(false)
  const note = oneLine(fork.note, 200)
  return (
    <div className="flex h-[27px] items-center gap-2 text-muted text-sm">
      <StatusIcon status={fork.status} />
      <span className="min-w-0 truncate" title={note}>
        Forked as <RunLink run={fork}>{oneLine(fork.label, 60)}</RunLink>
        {note && note !== fork.label && `: ${note}`}
      </span>
      <button
        type="button"
        aria-expanded={comparing}
        className={`ml-auto ${ACTION}`}
        onClick={() => setComparing(true)}
      >
        Compare
      </button>
      {comparing && <CompareDialog source={source} onClose={() => setComparing(false)} />}
    </div>
  )
}
