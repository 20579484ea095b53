import { ChartGantt, FileDiff, type LucideIcon } from 'lucide-react'
import type { ComponentProps } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { TOUR } from '../../../protocol/models'
import { isLive } from '../../../protocol/runs'
import { engine } from '../../client/engine'
import { BudgetMeter } from '../../features/budget/budget'
import { loadReview } from '../../features/review/lazy-review'
import { WorktreeBadge } from '../../features/runs/badges'
import { HeaderCheckChips } from '../../features/runs/check'
import { BranchMenu } from '../../features/ship/branch-menu'
import { navigate, useNavigation } from '../../state/navigation'
import { useTree, workOf } from '../../state/tree'
import { Button } from '../../ui/button'
import { Chip } from '../../ui/chip'
import { Header } from '../../ui/page'
import { showFailure } from '../../ui/toast'

interface Props {
  run: RunView
  hasJobs: boolean
  timeline: boolean
  onToggleTimeline: () => void
}

export function ConversationHeader({ run, hasJobs, timeline, onToggleTimeline }: Props) {
  const working = useTree((tree) => workOf(tree, run.key).some(isLive))
  const reviewing = useNavigation(({ reviewing, child }) => reviewing && !child)
  return (
    <Header>
      <h1 className="min-w-12 flex-auto truncate font-semibold" title={run.label}>
        {run.label}
      </h1>
      {run.profile.model === TOUR && (
        <Chip
          tone="accent"
          className="@max-md:hidden"
          title="The model's choices are scripted. The tools, subagents and reports are real."
        >
          Scripted tour
        </Chip>
      )}
      {run.branch && <BranchMenu run={run} branch={run.branch} />}
      {run.worktree && !run.branch && <WorktreeBadge worktree={run.worktree} className="@max-lg:hidden" />}
      <HeaderCheckChips run={run} />
      <BudgetMeter conversation={run.key} />
      <ViewButton icon={ChartGantt} label="Timeline" aria-pressed={timeline} onClick={onToggleTimeline} />
      <ViewButton
        icon={FileDiff}
        label="Changes"
        data-opens-review
        aria-pressed={reviewing}
        onPointerEnter={loadReview}
        onClick={navigate.toggleReview}
      />
      <Button disabled={!working && !hasJobs} onClick={() => engine.call('stop', { run: run.key }).catch(showFailure)}>
        Stop all
      </Button>
    </Header>
  )
}

/** Its word, or where room is short its icon. */
function ViewButton({ icon: Icon, label, ...props }: { icon: LucideIcon; label: string } & ComponentProps<'button'>) {
  return (
    <Button
      title={label}
      className="@max-lg:px-1.5 aria-pressed:border-line-strong aria-pressed:bg-selected"
      {...props}
    >
      <Icon size={14} aria-hidden className="@lg:hidden" />
      <span className="@max-lg:sr-only">{label}</span>
    </Button>
  )
}
