import { memo } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import type { RunKey } from '../../../protocol/ids'
import { askersOf } from '../../../protocol/requests'
import { oneLine } from '../../../protocol/text'
import { formatProgress } from '../../../protocol/todos'
import { useNavigation } from '../../state/navigation'
import { useTree } from '../../state/tree'
import { Chevron, useUnfolded } from '../../ui/fold'
import { StatusIcon } from '../../ui/status-icon'
import { Badges } from '../runs/badges'
import { CheckChips } from '../runs/check'
import { Elapsed, useNow } from '../runs/elapsed'
import { RunLink } from '../runs/run-link'
import { activityText } from '../runs/status'
import { usePolled } from '../terminal/poll'
import { Exchanges } from './exchanges'
import type { Review } from './review'
import { useReviews, Verdict } from './review'

interface RowProps {
  /** The run whose transcript shows the row. */
  within: RunKey
  run: RunView
  level: number
  review: Review | undefined
}

export const ChildRow = memo(({ within, run, level, review }: RowProps) => {
  const selected = useNavigation(({ child }) => child === run.key)
  const below = useTree((tree) => tree.children.get(run.key)?.length ?? 0)
  const asks = useTree(
    (tree) => tree.requests.find((request) => askersOf(request).some((one) => one.run === run.key))?.ask.kind,
  )
  // While it is open at the right, its children are listed there.
  const [open, toggle] = useUnfolded(`${within}:${run.key}:children`, !selected)
  const [expanded, toggleExpanded] = useUnfolded(`${within}:${run.key}:exchanges`)
  const verdict = run.status === 'completed' ? review : undefined
  const now = useNow(run.retryAt !== undefined)
  const activity =
    asks === 'question'
      ? 'Waiting for your answer'
      : asks === 'approval' || asks === 'workflow'
        ? 'Waiting for approval'
        : (verdict?.summary ?? activityText(run, now))

  return (
    <li className="border-t first:border-t-0">
      <div
        className={`relative flex h-8 items-center gap-2 pr-1 text-sm ${selected ? 'bg-selected' : 'hover:bg-hover'}`}
        style={{ paddingLeft: 11 + level * 18 }}
      >
        <StatusIcon status={run.status} />
        <RunLink
          run={run}
          aria-current={selected || undefined}
          title={run.task}
          className="min-w-0 truncate font-medium text-accent text-base after:absolute after:inset-0"
        >
          <span className={run.check || verdict ? '@max-sm:sr-only' : undefined}>Subagent</span> {run.label}
        </RunLink>
        <Badges run={run} className="@max-md:hidden" />
        <CheckChips run={run} />
        {verdict && <Verdict verdict={verdict.verdict} />}
        <span className={`@container min-w-0 flex-1 ${run.status === 'failed' ? 'text-danger' : 'text-muted'}`}>
          {/* A letter or two and an ellipsis say nothing. */}
          <span className="@max-[3.5rem]:sr-only block truncate">
            {run.status === 'running' && activity.startsWith('bash ') ? (
              <CommandActivity run={run.key} activity={activity} />
            ) : (
              oneLine(activity, 200)
            )}
          </span>
        </span>
        {run.progress && (
          <span className="relative shrink-0 text-muted tabular-nums" title={run.progress.current ?? 'Its to-do list'}>
            {formatProgress(run.progress)} done
          </span>
        )}
        {below > 0 && (
          <button
            type="button"
            aria-expanded={open}
            aria-label={`${below} below ${run.label}`}
            onClick={toggle}
            className="relative flex h-6 shrink-0 items-center gap-0.5 rounded-md px-1.5 text-muted hover:bg-selected hover:text-ink"
          >
            <Chevron open={open} />
            {below} below
          </button>
        )}
        <span className="shrink-0 text-muted tabular-nums">
          <Elapsed runs={[run]} />
        </span>
        <button
          type="button"
          aria-expanded={expanded}
          aria-label={`Exchanges with ${run.label}`}
          title="Show what it was told and what it answered"
          onClick={toggleExpanded}
          className="relative -ml-1 flex size-6 shrink-0 items-center justify-center rounded-md hover:bg-selected"
        >
          <Chevron open={expanded} />
        </button>
      </div>
      {expanded && <Exchanges run={run} />}
      {open && below > 0 && <NestedRows within={within} parent={run.key} level={level + 1} />}
    </li>
  )
})

/** A command that seems to ask something says so in the row, since nobody may have its terminal open. */
function CommandActivity({ run, activity }: { run: RunKey; activity: string }) {
  const terminals = usePolled('terminals', run).data
  const prompt = terminals?.find(({ background, prompt = '' }) => !background && /[?:>\])]$/.test(prompt))?.prompt
  return prompt ? <span className="text-warn">Its command asks: {prompt}</span> : oneLine(activity, 200)
}

function NestedRows({ within, parent, level }: { within: RunKey; parent: RunKey; level: number }) {
  const runs = useTree((tree) => tree.children.get(parent) ?? [])
  const reviews = useReviews(runs)
  return (
    <ul className="border-t">
      {runs.map((run) => (
        <ChildRow key={run.key} within={within} run={run} level={level} review={reviews.get(run.key)} />
      ))}
    </ul>
  )
}
