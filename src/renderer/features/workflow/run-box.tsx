import { GitBranch } from 'lucide-react'
import { memo } from 'react'
import type { RunView } from '../../../protocol/api/run-view'
import { checkNote } from '../../../protocol/checks'
import { formatCost } from '../../../protocol/format'
import type { RunKey } from '../../../protocol/ids'
import { oneLine } from '../../../protocol/text'
import { useNavigation } from '../../state/navigation'
import { useRun } from '../../state/tree'
import { IconButton } from '../../ui/button'
import { StatusIcon } from '../../ui/status-icon'
import { Elapsed } from '../runs/elapsed'
import { RunLink } from '../runs/run-link'
import { activityText } from '../runs/status'
import { COVERING, StepBox, StepName, type Tone } from './step-box'

const TONES: Partial<Record<RunView['status'], Tone>> = { blocked: 'warn', incomplete: 'warn', failed: 'danger' }

function Detail({ run, isFork }: { run: RunView; isFork: boolean }) {
  const summary = run.worktree?.summary
  if (isFork && ['running', 'completed'].includes(run.status)) return `fork · ${oneLine(run.fork?.note ?? '', 60)}`
  if (run.status !== 'completed') return oneLine(activityText(run), 60)
  if (run.check) return checkNote(run.check)
  if (summary?.files) return `${run.badge} · worktree · +${summary.added} −${summary.removed}`
  return (
    <>
      {run.badge} · <Elapsed runs={[run]} />
      {run.kind !== 'command' && ` · ${formatCost(run.spend)}`}
    </>
  )
}

interface Props {
  run: RunKey
  /** It is a fork of the box above it. */
  isFork: boolean
  onOpen: () => void
  onFork: (run: RunView) => void
}

/** One run of a step. It follows that run alone, so that its progress renders nothing else. */
export const RunBox = memo(({ run: key, isFork, onOpen, onFork }: Props) => {
  const run = useRun(key)
  const selected = useNavigation(({ child }) => child === key)
  if (!run) return null
  return (
    <StepBox
      tone={isFork ? 'fork' : TONES[run.status]}
      selected={selected}
      title={`${run.label}\n${oneLine(activityText(run), 300)}`}
      detail={<Detail run={run} isFork={isFork} />}
    >
      <StatusIcon status={run.status} />
      <RunLink
        run={run}
        aria-label={`Subagent ${run.label}`}
        aria-current={selected || undefined}
        onClick={onOpen}
        className={`flex-1 hover:no-underline! ${COVERING}`}
      >
        <StepName name={run.label} />
      </RunLink>
      {run.kind === 'subagent' && (
        <IconButton
          icon={GitBranch}
          label={`Fork step ${run.label}`}
          className="relative -ml-2 w-0! overflow-hidden group-focus-within/box:w-6! group-hover/box:w-6!"
          onClick={() => onFork(run)}
        />
      )}
    </StepBox>
  )
})
