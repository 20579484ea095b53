import { X } from 'lucide-react'
import { useState } from 'react'
import type { CutOffApply } from '../../../protocol/api/views'
import type { RunKey } from '../../../protocol/ids'
import { useOverview } from '../../state/overview'
import { IconButton } from '../../ui/button'
import { WorktreeBar } from './worktree-bar'

/** A conversation's applies that a crash cut off. Each stays until it is closed, since finishing it can meet a conflict. */
export function CutOffApplies({ conversation }: { conversation: RunKey }) {
  const all = useOverview(({ data }) => data?.cutOffApplies) ?? []
  const [shown, setShown] = useState<CutOffApply[]>([])
  const isIn = (list: CutOffApply[], run: RunKey) => list.some((apply) => apply.run === run)
  const fresh = all.filter((apply) => apply.conversation === conversation && !isIn(shown, apply.run))
  if (fresh.length) setShown([...shown, ...fresh])

  return shown.map(({ run, label }) => (
    <div key={run} className="mb-2">
      <div className="flex min-h-7 items-center gap-2 px-1 text-sm">
        <p className="mr-auto truncate font-medium">The work of {label}</p>
        {!isIn(all, run) && (
          <IconButton icon={X} label="Close" onClick={() => setShown(shown.filter((apply) => apply.run !== run))} />
        )}
      </div>
      <WorktreeBar run={run} />
    </div>
  ))
}
