// How an attempt stands among its rivals, as the card and Compare both show it.
import type { RunView } from '../../../protocol/api/run-view'
import { PICKED_AS } from '../../../protocol/attempts'
import { Chip } from '../../ui/chip'

/** The judge's order, then launch order. */
export function inRankOrder(runs: RunView[], pick: RunView | undefined): RunView[] {
  const { picked, ranking = [] } = pick?.picking ?? {}
  const order = ranking.length ? ranking.map(({ id }) => id) : [picked?.id]
  const place = ({ id }: RunView) => (order.includes(id) ? order.indexOf(id) : order.length)
  return runs.toSorted((a, b) => place(a) - place(b))
}

export function reasonFor(run: RunView, pick: RunView | undefined): string | undefined {
  return pick?.picking?.ranking?.find(({ id }) => id === run.id)?.reason
}

export function PickChip({ run, pick }: { run: RunView; pick: RunView | undefined }) {
  const picked = pick?.picking?.picked
  if (picked?.id !== run.id || picked.by === 'apply') return null
  return <Chip tone="accent">{picked.by === 'person' ? 'your pick' : PICKED_AS[picked.by]}</Chip>
}

export function DiffSize({ run: { worktree } }: { run: RunView }) {
  const summary = worktree?.summary
  if (!summary)
    return <span className="text-muted @max-2xl:empty:hidden">{worktree?.state === 'discarded' && 'discarded'}</span>
  return (
    <span className="whitespace-nowrap tabular-nums">
      <span className="text-accent">+{summary.added}</span> <span className="text-danger">−{summary.removed}</span>
    </span>
  )
}
